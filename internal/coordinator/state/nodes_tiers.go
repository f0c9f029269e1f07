package state

import (
	"slices"

	"hecate/tiering"
)

// tiers holds the scores at which each tier begins.
type tiers struct {
	bounds tiering.Bounds
	// stale is set when a score or the membership has changed.
	stale bool
}

// updateTiers brings every node's tier up to date with its score.
func (ns *Nodes) updateTiers() {
	if !ns.tiers.stale {
		return
	}
	var scored []*node
	var scores []float64
	for _, n := range ns.all() {
		score := n.score()
		if n.isCluster() {
			n.Tier = ""
		}
		if score == nil {
			continue
		}
		if ns.table.Tiers == tiering.Fleet {
			*score = tiering.Steady(*score, n.tierScore)
		}
		n.tierScore = *score
		scored, scores = append(scored, n), append(scores, *score)
	}
	ns.tiers = tiers{bounds: ns.table.Tiers.Bounds(scores)}
	for _, n := range scored {
		ns.updateTier(n)
	}
}

func (ns *Nodes) updateTier(n *node) {
	tier := ns.tiers.bounds.Tier(n.tierScore)
	if ns.table.Tiers == tiering.Thresholds {
		tier = ns.tiers.bounds.Damped(n.tierScore, n.Tier)
	}
	if tier == n.Tier {
		return
	}
	n.Tier = tier
	if !slices.Contains(n.Past.Tiers, tier) {
		n.Past.Tiers = append(slices.Clip(n.Past.Tiers), tier)
	}
	ns.effects.saveNode(n)
}

// forgetTiers is for a change of tiering method, after which the old tiers mean nothing.
func (ns *Nodes) forgetTiers() {
	for _, n := range ns.all() {
		n.Tier, n.Past.Tiers, n.tierScore = "", nil, 0
	}
}
