package bench

import (
	"runtime"
	"time"

	"hecate/internal/capacity/stats"
)

// Probe repeats a fixed unit of arithmetic for about length, and returns the wall time of one unit. Each step depends
// on the previous one, so the result reflects CPU contention and clock speed, but hardly the load on a sibling
// hardware thread.
func Probe(length time.Duration) time.Duration {
	x, units := uint64(1), time.Duration(0)
	begin := time.Now()
	for ; units == 0 || time.Since(begin) < length; units++ {
		for range 50000 {
			x = (x ^ x>>29) * 0x9e3779b97f4a7c15
		}
	}
	runtime.KeepAlive(x)
	return time.Since(begin) / units
}

// ProbeBaseline estimates Probe's result on an idle machine. Its rounds are so short that most run without being
// preempted, even under load.
func ProbeBaseline() time.Duration {
	var rounds []time.Duration
	for range 21 {
		rounds = append(rounds, Probe(500*time.Microsecond))
	}
	return stats.Quantile(rounds, 0.5)
}
