package tiering

import (
	"math"
	"slices"
)

// fleetBounds clusters the scores by k-means, with k the smaller of 3 and the
// number of different scores. Tiers meet half way between neighbouring centres.
// It starts from the best score and then from the farthest, so it is repeatable.
func fleetBounds(scores []float64) Bounds {
	sorted := slices.Sorted(slices.Values(scores))
	centres := seed(sorted)
	for range 100 {
		moved := recentre(sorted, centres)
		if slices.Equal(moved, centres) {
			break
		}
		centres = moved
	}
	bounds := Bounds{High: math.Inf(-1), Medium: math.Inf(-1)}
	if k := len(centres); k >= 2 {
		bounds.High = (centres[k-1] + centres[k-2]) / 2
	}
	if len(centres) == 3 {
		bounds.Medium = (centres[1] + centres[0]) / 2
	}
	return bounds
}

// seed returns up to three centres, rising.
func seed(sorted []float64) []float64 {
	if len(sorted) == 0 {
		return nil
	}
	low, high := sorted[0], sorted[len(sorted)-1]
	middle, farthest := low, 0.0
	for _, score := range sorted {
		if distance := min(score-low, high-score); distance > farthest {
			middle, farthest = score, distance
		}
	}
	return slices.Compact([]float64{low, middle, high})
}

// recentre moves each centre to the mean of the scores that are nearest to it.
func recentre(sorted, centres []float64) []float64 {
	sums, counts := make([]float64, len(centres)), make([]float64, len(centres))
	nearest := 0
	for _, score := range sorted {
		for nearest+1 < len(centres) && score >= (centres[nearest]+centres[nearest+1])/2 {
			nearest++
		}
		sums[nearest] += score
		counts[nearest]++
	}
	moved := slices.Clone(centres)
	for i, count := range counts {
		if count > 0 {
			moved[i] = sums[i] / count
		}
	}
	return moved
}

// Steady returns the score to cluster a live machine by: the one that it held,
// unless the new one is over 10% away. Bounds move with every score in a fleet,
// so Damped alone would not keep two near-equal machines from trading tiers.
func Steady(score, held float64) float64 {
	if math.Abs(score-held) <= 2*margin*math.Abs(held) {
		return held
	}
	return score
}
