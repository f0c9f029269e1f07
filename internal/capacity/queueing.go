package capacity

import "math"

// DefaultTarget is the utilisation to plan for. Above it, waits climb steeply.
const DefaultTarget = 0.6

// epsilon absorbs rounding errors when a load is exactly a whole number of servers.
const epsilon = 1e-9

// Queue models jobs that wait in a single line for any of several identical servers. All times are in seconds.
type Queue struct {
	// Rate is the number of arrivals per second, and Service is the mean time for which a job holds a server.
	Rate, Service float64
	Servers       int
	// Variability is the mean of two squared coefficients of variation: that of the gaps between arrivals, and that of
	// the service times. It is 1 for M/M/c, and 0 if both are constant.
	Variability float64
	// Batch is how many jobs arrive together, averaged over the jobs. Up to 1, they arrive one by one.
	Batch float64
}

// Load returns the offered load: how many servers the work keeps busy.
func (q Queue) Load() float64 { return q.Rate * q.Service }

// Utilisation returns rate x service / servers. Servers must be positive.
func (q Queue) Utilisation() float64 { return q.Load() / float64(q.Servers) }

// Stable reports whether the servers keep up with the arrivals. If they do not, no wait can be predicted.
func (q Queue) Stable() bool { return q.Servers > 0 && q.Utilisation() < 1-epsilon }

// Growth returns how fast an unstable queue grows, in jobs per second.
func (q Queue) Growth() float64 { return max(0, q.Rate-float64(q.Servers)/q.Service) }

// ServersFor returns the smallest number of servers that keeps utilisation within target. It includes no spare.
func (q Queue) ServersFor(target float64) int {
	return max(1, int(math.Ceil(q.Load()/target*(1-epsilon))))
}

// RateAt returns the arrival rate at which the servers reach the given utilisation.
func (q Queue) RateAt(utilisation float64) float64 {
	return utilisation * float64(q.Servers) / q.Service
}

// Delayed returns the probability that a job has to wait in a stable queue (Erlang C).
func (q Queue) Delayed() float64 {
	// Use the Erlang B recurrence, whose terms stay between 0 and 1. The closed form overflows with many servers.
	load, blocked := q.Load(), 1.0
	for servers := 1; servers <= q.Servers && blocked > 0; servers++ {
		blocked = load * blocked / (float64(servers) + load*blocked)
	}
	return blocked / (1 - q.Utilisation()*(1-blocked))
}

// Wait returns the mean wait in a stable queue: the M/M/c wait, scaled by Variability (Allen-Cunneen approximation), and
// the wait behind the jobs of a batch that find no server. For one server, that second term is exact.
func (q Queue) Wait() float64 {
	behindBatch := max(0, q.Batch-float64(q.Servers)) / 2
	return (q.Delayed()*q.Variability + behindBatch) * q.Service / (float64(q.Servers) - q.Load())
}

// TimeInSystem returns a quantile of the wait plus the service time in a stable M/M/c queue.
func (q Queue) TimeInSystem(quantile float64) float64 {
	// Here the unit of time is the mean service time. The wait of a delayed job is exponential, with the rate waitRate.
	delayed := q.Delayed()
	waitRate := float64(q.Servers) - q.Load()
	// tail returns the probability that a job spends more than t in the system.
	tail := func(t float64) float64 {
		ifDelayed := (1 + t) * math.Exp(-t) // the limit of the next formula when the two rates are equal
		if math.Abs(waitRate-1) > 1e-6 {
			ifDelayed = (waitRate*math.Exp(-t) - math.Exp(-waitRate*t)) / (waitRate - 1)
		}
		return (1-delayed)*math.Exp(-t) + delayed*ifDelayed
	}
	return solveDecreasing(tail, 1-quantile) * q.Service
}

// solveDecreasing uses bisection to find the x >= 0 at which a decreasing function falls to y.
func solveDecreasing(f func(float64) float64, y float64) float64 {
	low, high := 0.0, 1.0
	for f(high) > y {
		low, high = high, 2*high
	}
	for range 60 {
		middle := (low + high) / 2
		if f(middle) > y {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}
