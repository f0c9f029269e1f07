package state

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
)

const (
	// longestSweep is the longest time between two sweeps of a coordinator that was awake all the while.
	longestSweep = 10 * time.Second
	// together is how close in time the losses of two nodes must be, to suggest one cause.
	together = 5 * time.Second
	// rejoinTime is how long the coordinator's network may take to work again once it is awake and has a link.
	rejoinTime = 30 * time.Second
)

// countSilence adds the time since the last sweep to the silence of each node that does not answer. Silence starts
// again from zero if the coordinator was asleep or seems cut off, since it then says nothing about the node.
func (ns *Nodes) countSilence(sinceSweep time.Duration) {
	atFault := sinceSweep > longestSweep || ns.cutOff()
	if atFault {
		ns.troubleAt = ns.now
	}
	for _, n := range ns.all() {
		switch {
		case n.connected || n.Local || atFault:
			n.silence = 0
		case n.unreachable() && n.triedSince(ns.troubleAt):
			n.silence += max(0, sinceSweep)
		}
	}
}

// triedSince reports whether a node that is down has had a fair chance to answer since the coordinator's own trouble.
// Either it did answer, or a dial failed after the network had had time to come back.
func (n *node) triedSince(trouble time.Time) bool {
	return !n.LastHeard.Before(trouble) || n.dialledSince.Sub(trouble) >= rejoinTime
}

// cutOff reports whether the coordinator seems to have lost the network. It reaches no other machine, and either one
// of its own interfaces is down, or its last two peers fell silent together.
func (ns *Nodes) cutOff() bool {
	var lastHeard []time.Time
	unplugged := false
	for _, n := range ns.all() {
		switch {
		case n.Local:
			unplugged = n.unplugged
		case n.connected && n.loadAge < staleAfter:
			return false
		case !n.LastHeard.IsZero():
			lastHeard = append(lastHeard, n.LastHeard)
		}
	}
	slices.SortFunc(lastHeard, func(a, b time.Time) int { return b.Compare(a) })
	return unplugged || len(lastHeard) > 1 && lastHeard[0].Sub(lastHeard[1]) < together
}

func (n *node) noteInterfaces(interfaces []counters.Interface) {
	n.unplugged = slices.ContainsFunc(interfaces, func(i counters.Interface) bool { return i.Down })
}
