package tiering

import "math"

// Tier is a class of general performance. The empty Tier means unknown.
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
	// Thresholds compares each score with fixed bounds.
	Thresholds Method = "thresholds"
	// Fleet compares the machines with each other. The best group is High in any fleet.
	Fleet Method = "fleet"
)

const (
	highThreshold   = 6.0
	mediumThreshold = 1.8
	// margin is how far past a bound a live score must move to change its tier, as a fraction of the score.
	margin = 0.05
)

// Bounds holds the lowest score of each upper tier. A bound is -Inf if no lower tier is in use.
type Bounds struct{ High, Medium float64 }

// Bounds returns the bounds for a fleet with these scores. The order of the scores does not matter.
func (m Method) Bounds(scores []float64) Bounds {
	if m == Fleet {
		return fleetBounds(scores)
	}
	return Bounds{High: highThreshold, Medium: mediumThreshold}
}

// Tier returns the tier of a score.
func (b Bounds) Tier(score float64) Tier {
	score += 1e-9 // rounding may leave a sum just below the threshold that it equals
	switch {
	case score >= b.High:
		return High
	case score >= b.Medium:
		return Medium
	}
	return Low
}

// Damped returns the tier of a live score, with hysteresis. A machine keeps held, its previous tier, until its score
// is 5% outside that tier, so that noise near a bound changes nothing.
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
