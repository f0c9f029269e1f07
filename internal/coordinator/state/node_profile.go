package state

import (
	"hecate/profile"
	"hecate/route"
)

// profile returns the agent's baseline, completed by completeProfile. It is nil if nothing is known.
func (n *node) profile() *profile.Profile {
	switch {
	case n.isCluster():
		return new(n.completeProfile(n.clusterProfile()))
	case n.Facts != nil && n.Facts.Profile != nil:
		return new(n.completeProfile(*n.Facts.Profile))
	case n.section.RAMGB+n.section.VRAMGB+n.section.NPUTOPS > 0:
		return new(n.completeProfile(profile.Profile{}))
	}
	return nil
}

// completeProfile adds the link as measured from here, and the table's figures where nothing was detected.
func (n *node) completeProfile(p profile.Profile) profile.Profile {
	declare(&p.RAMGB, n.section.RAMGB)
	declare(&p.VRAMGB, n.section.VRAMGB)
	declare(&p.NPUTOPS, n.section.NPUTOPS)
	if n.Latency.Value > p.LatencyMS.Value { // the node's own loopback is the floor
		p.LatencyMS = n.Latency
	}
	if !n.Local {
		p.NetworkMBps = n.Bandwidth
	}
	return p
}

func declare(figure *profile.Figure, value float64) {
	if !figure.Known() && value > 0 {
		*figure = profile.Figure{Value: value, Source: profile.Declared, Note: "from the table"}
	}
}

// score returns nil for a node that has never been measured.
func (n *node) score() *float64 {
	if n.Facts == nil || n.Facts.Profile == nil || n.isCluster() {
		return nil
	}
	return new(n.strength().score)
}

// understated reports whether the node's score comes from a profile that was taken under load.
func (n *node) understated() bool {
	return n.Facts != nil && n.Facts.Profile != nil && !n.isCluster() && n.Facts.Profile.UnderLoad()
}

// strength is what routing takes from a node's profile.
type strength struct {
	ram, vram route.Quantity
	score     float64
}

func (n *node) strength() *strength {
	if n.strengthCache == nil {
		n.strengthCache = &strength{}
		if p := n.profile(); p != nil {
			*n.strengthCache = strength{quantity(p.RAMGB), quantity(p.VRAMGB), p.Inputs().Score()}
		}
	}
	return n.strengthCache
}

func quantity(f profile.Figure) route.Quantity {
	return route.Quantity{Value: f.Value, Known: f.Known(), Declared: f.Source == profile.Declared}
}
