package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKnownValues(t *testing.T) {
	const service = 0.006
	at := func(utilisation float64) Queue {
		return Queue{Rate: utilisation / service, Service: service, Servers: 1, Variability: 1}
	}
	near(t, "time in the system at 50%", at(0.5).Wait()+service, 0.012, 1e-9)
	near(t, "time in the system at 90%", at(0.9).Wait()+service, 0.060, 1e-9)
	near(t, "the p99 at 90%", at(0.9).TimeInSystem(0.99), 0.276, 0.002)
	near(t, "the ratio of the waits", at(0.9).Wait()/at(0.5).Wait(), 9, 1e-9)
	for rate, want := range map[float64]int{750: 8, 100: 1, 700: 7, 700.1: 8, 0.001: 1} {
		if got := (Queue{Rate: rate, Service: service}).ServersFor(0.6); got != want {
			t.Errorf("%g a second needs %d servers, want %d", rate, got, want)
		}
	}
	if at(1).Stable() || !at(0.999).Stable() {
		t.Error("a queue must be stable below 100% utilisation, and only there")
	}
	near(t, "growth at 150%", at(1.5).Growth(), 0.5/service, 1e-9)
}

// simulate runs a first-come, first-served queue, and returns the mean wait and the p99 of the time in the system.
// service returns a service time with a mean of 1.
func simulate(q Queue, service func(*rand.Rand) float64) (wait, p99 float64) {
	const arrivals = 200000
	random := rand.New(rand.NewPCG(7, uint64(q.Servers)))
	freeAt := make([]float64, q.Servers)
	totals := make([]float64, arrivals)
	now := 0.0
	for i := range totals {
		now += random.ExpFloat64() / q.Rate
		server := slices.Index(freeAt, slices.Min(freeAt))
		start := max(now, freeAt[server])
		freeAt[server] = start + service(random)*q.Service
		wait += (start - now) / arrivals
		totals[i] = freeAt[server] - now
	}
	slices.Sort(totals)
	return wait, totals[arrivals*99/100]
}

func TestFormulasMatchASimulation(t *testing.T) {
	const service = 0.006
	for _, c := range []struct {
		servers     int
		utilisation float64
	}{
		{1, 0.5}, {1, 0.8}, {8, 0.7}, {32, 0.85},
		{2, 0.5}, {4, 0.75}, // exactly one spare server is the special case in TimeInSystem
	} {
		q := Queue{Rate: c.utilisation * float64(c.servers) / service, Service: service, Servers: c.servers, Variability: 1}
		wait, p99 := simulate(q, (*rand.Rand).ExpFloat64)
		near(t, "the wait", q.Wait(), wait, 0.08)
		near(t, "the p99", q.TimeInSystem(0.99), p99, 0.05)

		// The approximation is exact for one server, and a little low for more.
		q.Variability = 0.5
		wait, _ = simulate(q, func(*rand.Rand) float64 { return 1 })
		near(t, "the wait for a fixed service time", q.Wait(), wait, 0.2)
	}
}

// With a + b*sqrt(a) servers for a large load a, the probability of waiting tends to 1 / (1 + b*Phi(b)/phi(b)), where
// Phi and phi are the normal distribution and density (Halfin and Whitt).
func TestTenThousandServers(t *testing.T) {
	q := Queue{Rate: 9900, Service: 1, Servers: 10000, Variability: 1}
	b := 100 / math.Sqrt(9900)
	distribution := math.Erfc(-b/math.Sqrt2) / 2
	density := math.Exp(-b*b/2) / math.Sqrt(2*math.Pi)
	near(t, "the probability of waiting", q.Delayed(), 1/(1+b*distribution/density), 0.02)

	for _, rate := range []float64{1e-9, 1, 5000, 9999, 9999.9999} {
		q.Rate = rate
		wait, p99 := q.Wait(), q.TimeInSystem(0.99)
		plausible := wait >= 0 && wait < 1e5 && p99 >= 4.6 && p99 < 1e6
		if !plausible {
			t.Errorf("at %g a second, the wait is %g and the p99 %g", rate, wait, p99)
		}
	}
}
