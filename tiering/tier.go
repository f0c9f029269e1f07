package tiering

import "math"

// Tier is a class of general strength. The empty Tier is unknown.
type Tier string

// The tiers.
const (
	Low    Tier = "low"
	Medium Tier = "medium"
	High   Tier = "high"
)

// Rank orders tiers: 1 for Low up to 3 for High, and 0 for unknown.
func (t Tier) Rank() int {
	switch t {
	case Low:
		return 1
	case Medium:
		return 2
	case High:
		return 3
	}
	return 0
}

// Method is a way to turn scores into tiers.
type Method string

// The methods.
const (
	// Thresholds judges each machine alone.
	Thresholds Method = "thresholds"
	// Fleet judges machines against each other: the best group is High in any fleet.
	Fleet Method = "fleet"
)

const (
	highFrom   = 6.0
	mediumFrom = 1.8
	// margin is how far past a boundary a live score must go to change its tier.
	margin = 0.05
)

// Bounds are the lowest scores of the upper tiers. A tier with nothing below
// it begins at -Inf.
type Bounds struct{ High, Medium float64 }

// Bounds returns where the tiers begin for a fleet with these scores, in any order.
func (m Method) Bounds(scores []float64) Bounds {
	if m == Fleet {
		return fleetBounds(scores)
	}
	return Bounds{High: highFrom, Medium: mediumFrom}
}

// Tier returns the tier of a score.
func (b Bounds) Tier(score float64) Tier {
	// A sum that is a threshold on paper may fall just short of it in floating point.
	switch score += 1e-9; {
	case score >= b.High:
		return High
	case score >= b.Medium:
		return Medium
	}
	return Low
}

// Damped is Tier for a live score: a machine keeps the tier that it held until
// its score is 5% beyond it, so that a wobble on a boundary changes nothing.
func (b Bounds) Damped(score float64, held Tier) Tier {
	slack := margin * math.Abs(score)
	if b.Tier(score-slack).Rank() <= held.Rank() && held.Rank() <= b.Tier(score+slack).Rank() {
		return held
	}
	return b.Tier(score)
}

// Next returns the tier above t and the score at which it begins. ok is false for High.
func (b Bounds) Next(t Tier) (next Tier, from float64, ok bool) {
	if t == Low {
		return Medium, b.Medium, true
	}
	return High, b.High, t == Medium
}
