package state

import (
	"slices"

	"hecate/tiering"
)

type tierState struct {
	stale  bool
	bounds tiering.Bounds
}

// retier brings every node's tier up to date with its score.
func (s *State) retier() {
	if !s.tiersAt.stale {
		return
	}
	var scored []*node
	var scores []float64
	for _, n := range s.allNodes() {
		if score := n.score(); score != nil {
			if s.table.Tiers == tiering.Fleet {
				*score = tiering.Steady(*score, n.clusterBy)
			}
			n.clusterBy, scored, scores = *score, append(scored, n), append(scores, *score)
		} else if n.isCluster() {
			n.Tier = ""
		}
	}
	s.tiersAt = tierState{bounds: s.table.Tiers.Bounds(scores)}
	for _, n := range scored {
		tier := s.tiersAt.bounds.Tier(n.clusterBy)
		if s.table.Tiers == tiering.Thresholds {
			tier = s.tiersAt.bounds.Damped(n.clusterBy, n.Tier)
		}
		if tier == n.Tier {
			continue
		}
		if n.Tier = tier; !slices.Contains(n.Past.Tiers, tier) {
			n.Past.Tiers = append(slices.Clip(n.Past.Tiers), tier)
		}
		s.saveNode(n)
	}
}

// forgetTiers is for a change of method: what held under the old one says nothing.
func (s *State) forgetTiers() {
	for _, n := range s.nodes {
		n.Tier, n.Past.Tiers, n.clusterBy = "", nil, 0
	}
}
