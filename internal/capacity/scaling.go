package capacity

import "time"

// worthwhile is the least share of more cores that must turn into speed: twice the cores for 1.3 times the speed.
const worthwhile = 0.3

// Scaling is how a type's work time follows its cpus. It has no sizes unless there are two to compare.
type Scaling struct {
	Sizes []Size `cbor:"Sizes"`
	// Enough is the size beyond which more cores stop paying, or zero if they paid all the way.
	Enough int `cbor:"Enough"`
}

// Size is the runs with one number of cpus. Speedup and Efficiency are against the smallest.
type Size struct {
	CPUs       int           `cbor:"CPUs"`
	Runs       int64         `cbor:"Runs"`
	Median     time.Duration `cbor:"Median"`
	Speedup    float64       `cbor:"Speedup"`
	Efficiency float64       `cbor:"Efficiency"`
}

func scalingOf(sizes map[int]*Histogram) (s Scaling) {
	if len(sizes) < 2 {
		return s
	}
	for i, cpus := range sortedKeys(sizes) {
		s.Sizes = append(s.Sizes, Size{CPUs: cpus, Runs: sizes[cpus].Count, Median: max(sizes[cpus].at(0.5), time.Microsecond)})
		base, size := s.Sizes[0], &s.Sizes[i]
		size.Speedup = base.Median.Seconds() / size.Median.Seconds()
		size.Efficiency = size.Speedup * float64(base.CPUs) / float64(cpus)
		if before := s.Sizes[max(0, i-1)]; i > 0 && s.Enough == 0 && size.Speedup/before.Speedup-1 < worthwhile*(float64(cpus)/float64(before.CPUs)-1) {
			s.Enough = before.CPUs
		}
	}
	return s
}
