// Package stats has helpers for small samples.
package stats

import (
	"slices"
	"time"
)

// Quantile returns the q-quantile of values, interpolated between neighbours, or zero if there are no values.
func Quantile[T float64 | time.Duration](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	position := q * float64(len(sorted)-1)
	low := int(position)
	high := min(low+1, len(sorted)-1)
	return sorted[low] + T((position-float64(low))*float64(sorted[high]-sorted[low]))
}

// Push appends a value to a sliding window, and drops the oldest values beyond limit. It never overwrites the
// elements of window, so earlier results stay valid.
func Push[T any](window []T, value T, limit int) []T {
	return append(window[max(0, len(window)-limit+1):], value)
}
