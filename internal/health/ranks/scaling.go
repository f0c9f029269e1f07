package ranks

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
)

// Run is a job that has succeeded.
type Run struct {
	// Units counts its cards on all its nodes, or else its cpus.
	Nodes, Units int
	Work         time.Duration
}

// Size sums up the runs of one size. Speedup and Efficiency compare it with the smallest.
type Size struct {
	Nodes      int           `cbor:"Nodes"`
	Units      int           `cbor:"Units"`
	Runs       int           `cbor:"Runs"`
	Median     time.Duration `cbor:"Median"`
	Speedup    float64       `cbor:"Speedup"`
	Efficiency float64       `cbor:"Efficiency"`
	// Pays is set if the step from the size before brought at least half of the gain that it could have.
	Pays bool `cbor:"Pays"`
}

// Scaling groups runs of the same work by their size, the smallest first. It returns nil if they have only one.
func Scaling(runs []Run) (sizes []Size) {
	times := map[Size][]time.Duration{}
	for _, run := range runs {
		size := Size{Nodes: run.Nodes, Units: run.Units}
		times[size] = append(times[size], max(1, run.Work))
	}
	if len(times) < 2 {
		return nil
	}
	sizes = slices.SortedFunc(maps.Keys(times), func(a, b Size) int { return cmp.Or(a.Units-b.Units, a.Nodes-b.Nodes) })
	for i := range sizes {
		s := &sizes[i]
		s.Runs, s.Median = len(times[*s]), stats.Quantile(times[*s], 0.5)
		first, before := sizes[0], sizes[max(0, i-1)]
		s.Speedup = first.Median.Seconds() / s.Median.Seconds()
		s.Efficiency = s.Speedup * float64(first.Units) / float64(s.Units)
		s.Pays = before.Median.Seconds()/s.Median.Seconds()-1 >= (float64(s.Units)/float64(before.Units)-1)/2
	}
	return sizes
}
