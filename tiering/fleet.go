package tiering

import (
	"math"
	"slices"
)

const maxIterations = 100

// fleetBounds clusters the scores by k-means, where k is 3, or the number of distinct scores if that is smaller. Each
// bound lies halfway between two neighbouring centres. The result is deterministic.
func fleetBounds(scores []float64) Bounds {
	sorted := slices.Sorted(slices.Values(scores))
	centres := initialCentres(sorted)
	for range maxIterations {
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

// initialCentres returns up to three distinct centres in ascending order: the lowest score, the score that is
// farthest from both ends, and the highest score.
func initialCentres(sorted []float64) []float64 {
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

// Steady returns the score by which to cluster a live machine: held, its previous score, unless the new score differs
// by over 10%. Fleet bounds move with every score, so with Damped alone two similar machines could keep swapping
// tiers.
func Steady(score, held float64) float64 {
	if math.Abs(score-held) <= 2*margin*math.Abs(held) {
		return held
	}
	return score
}
