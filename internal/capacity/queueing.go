package capacity

import "math"

// DefaultTarget is the utilisation to plan for. Beyond it, waits climb steeply.
const DefaultTarget = 0.6

// rounding keeps a load that is exactly a server's worth from counting as a little less, or more.
const rounding = 1e-9

// Queue is jobs that arrive at some rate, and wait in one line for a server.
type Queue struct {
	Rate, Service float64
	Servers       int
	// Variability is the mean of the squared coefficients of variation of the gaps between
	// arrivals and of the service times: 1 for M/M/c, and 0 for clockwork.
	Variability float64
}

// Load returns how many servers the work keeps busy.
func (q Queue) Load() float64 { return q.Rate * q.Service }

// Utilisation returns rate x service / servers. There must be a server.
func (q Queue) Utilisation() float64 { return q.Load() / float64(q.Servers) }

// Stable reports whether the servers keep up. If not, no wait can be predicted.
func (q Queue) Stable() bool { return q.Servers > 0 && q.Utilisation() < 1-rounding }

// Growth returns how fast a queue that is not stable grows.
func (q Queue) Growth() float64 { return max(0, q.Rate-float64(q.Servers)/q.Service) }

// ServersFor returns the fewest servers that keep to a utilisation, with no spare.
func (q Queue) ServersFor(target float64) int {
	return max(1, int(math.Ceil(q.Load()/target*(1-rounding))))
}

// RateAt returns the rate that the servers take at a utilisation.
func (q Queue) RateAt(utilisation float64) float64 {
	return utilisation * float64(q.Servers) / q.Service
}

// Delayed returns the share of jobs that have to wait in a stable queue (Erlang C).
// It goes by way of Erlang B's recurrence, whose terms stay between 0 and 1, where powers and factorials would overflow.
func (q Queue) Delayed() float64 {
	blocked := 1.0
	for servers := 1; servers <= q.Servers && blocked > 0; servers++ {
		blocked = q.Load() * blocked / (float64(servers) + q.Load()*blocked)
	}
	return blocked / (1 - q.Utilisation()*(1-blocked))
}

// Wait returns the mean wait in a stable queue: M/M/c's, corrected for variability (Allen and Cunneen).
func (q Queue) Wait() float64 {
	return q.Delayed() * q.Service / (float64(q.Servers) - q.Load()) * q.Variability
}

// TimeInSystem returns the time within which a share of the jobs of a stable M/M/c queue have waited and been served.
func (q Queue) TimeInSystem(share float64) float64 {
	// In units of the service time, a job that waits does so for an exponential time of this rate.
	delayed, drain := q.Delayed(), float64(q.Servers)-q.Load()
	beyond := func(t float64) float64 {
		both := (1 + t) * math.Exp(-t) // the sum of two exponentials of one rate
		if math.Abs(drain-1) > 1e-6 {
			both = (drain*math.Exp(-t) - math.Exp(-drain*t)) / (drain - 1)
		}
		return (1-delayed)*math.Exp(-t) + delayed*both
	}
	low, high := 0.0, 1.0
	for beyond(high) > 1-share {
		low, high = high, 2*high
	}
	for range 60 {
		if middle := (low + high) / 2; beyond(middle) > 1-share {
			low = middle
		} else {
			high = middle
		}
	}
	return high * q.Service
}
