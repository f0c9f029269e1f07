package capacity

import "time"

// minGain is the smallest ratio of added speed to added cores that is worth having. With 0.3, twice the cores must
// give 1.3 times the speed.
const minGain = 0.3

// Scaling describes how a type's work time depends on its number of cpus.
type Scaling struct {
	// Sizes has the fewest cpus first. It is empty unless there are at least two sizes to compare.
	Sizes []Size `cbor:"Sizes"`
	// Enough is the number of cpus above which more cores give too little speed, or zero if every step up was worth it.
	Enough int `cbor:"Enough"`
}

// Size summarises the successful runs with one number of cpus.
type Size struct {
	CPUs   int           `cbor:"CPUs"`
	Runs   int64         `cbor:"Runs"`
	Median time.Duration `cbor:"Median"`
	// Speedup and Efficiency are relative to the smallest size.
	Speedup    float64 `cbor:"Speedup"`
	Efficiency float64 `cbor:"Efficiency"`
}

func scalingOf(workTimes map[int]*Histogram) (s Scaling) {
	if len(workTimes) < 2 {
		return s
	}
	for _, cpus := range sortedKeys(workTimes) {
		h := workTimes[cpus]
		s.Sizes = append(s.Sizes, Size{CPUs: cpus, Runs: h.Count, Median: max(h.valueAt(0.5), time.Microsecond)})
	}
	base := s.Sizes[0]
	for i := range s.Sizes {
		size := &s.Sizes[i]
		size.Speedup = base.Median.Seconds() / size.Median.Seconds()
		size.Efficiency = size.Speedup * float64(base.CPUs) / float64(size.CPUs)
	}
	s.Enough = enoughCPUs(s.Sizes)
	return s
}

// enoughCPUs returns the first size from which the step to the next gains less than minGain, or zero.
func enoughCPUs(sizes []Size) int {
	for i, larger := range sizes[1:] {
		smaller := sizes[i]
		addedSpeed := larger.Speedup/smaller.Speedup - 1
		addedCores := float64(larger.CPUs)/float64(smaller.CPUs) - 1
		if addedSpeed < minGain*addedCores {
			return smaller.CPUs
		}
	}
	return 0
}
