package bench

import (
	"runtime"
	"time"

	"hecate/internal/capacity/stats"
)

// Probe runs a fixed arithmetic load for about length, and returns the wall time
// that one unit of it took. Each step waits for the last, so its speed depends
// on getting a core and on that core's clock, and hardly on a sibling thread.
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

// ProbeBaseline returns Probe's result when nothing competes. Its rounds are
// brief enough for most to escape any load that there is.
func ProbeBaseline() time.Duration {
	var rounds []time.Duration
	for range 21 {
		rounds = append(rounds, Probe(500*time.Microsecond))
	}
	return stats.Quantile(rounds, 0.5)
}
