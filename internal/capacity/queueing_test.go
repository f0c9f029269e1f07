package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKnownValues(t *testing.T) {
	at := func(utilisation float64) Queue {
		return Queue{Rate: utilisation / 0.006, Service: 0.006, Servers: 1, Variability: 1}
	}
	near(t, "time in the system at 50%", at(0.5).Wait()+0.006, 0.012, 1e-9)
	near(t, "time in the system at 90%", at(0.9).Wait()+0.006, 0.060, 1e-9)
	near(t, "its p99", at(0.9).TimeInSystem(0.99), 0.276, 0.002)
	near(t, "the ratio of the waits", at(0.9).Wait()/at(0.5).Wait(), 9, 1e-9)
	for rate, want := range map[float64]int{750: 8, 100: 1, 700: 7, 700.1: 8, 0.001: 1} {
		if got := (Queue{Rate: rate, Service: 0.006}).ServersFor(0.6); got != want {
			t.Errorf("%g a second needs %d servers, want %d", rate, got, want)
		}
	}
	if at(1).Stable() || !at(0.999).Stable() {
		t.Error("a queue is stable below 100%, and only there")
	}
	near(t, "growth at 150%", at(1.5).Growth(), 0.5/0.006, 1e-9)
}

// simulate returns the mean wait and the p99 of the time in the system, first come first served.
func simulate(q Queue, service func(*rand.Rand) float64) (wait, p99 float64) {
	const arrivals = 200000
	random, free := rand.New(rand.NewPCG(7, uint64(q.Servers))), make([]float64, q.Servers)
	now, totals := 0.0, make([]float64, arrivals)
	for i := range totals {
		now += random.ExpFloat64() / q.Rate
		server := slices.Index(free, slices.Min(free))
		start := max(now, free[server])
		free[server] = start + service(random)*q.Service
		wait, totals[i] = wait+(start-now)/arrivals, free[server]-now
	}
	slices.Sort(totals)
	return wait, totals[arrivals*99/100]
}

func TestTheFormulasMatchASimulation(t *testing.T) {
	for _, c := range []struct {
		servers     int
		utilisation float64
	}{{1, 0.5}, {1, 0.8}, {2, 0.5}, {4, 0.75}, {8, 0.7}, {32, 0.85}} { // two of them drain at the rate of service, which is the formula's special case
		q := Queue{Rate: c.utilisation * float64(c.servers) / 0.006, Service: 0.006, Servers: c.servers, Variability: 1}
		wait, p99 := simulate(q, (*rand.Rand).ExpFloat64)
		near(t, "the wait", q.Wait(), wait, 0.08)
		near(t, "the p99", q.TimeInSystem(0.99), p99, 0.05)

		q.Variability = 0.5
		wait, _ = simulate(q, func(*rand.Rand) float64 { return 1 })
		near(t, "the wait for a fixed service time", q.Wait(), wait, 0.2) // exact for one server, and otherwise a little low
	}
}

// With c = a + b*sqrt(a) servers for a large load a, the share that waits tends to 1 / (1 + b*Phi(b)/phi(b)) (Halfin and Whitt).
func TestTenThousandServers(t *testing.T) {
	q := Queue{Rate: 9900, Service: 1, Servers: 10000, Variability: 1}
	b := 100 / math.Sqrt(9900)
	near(t, "the share that waits", q.Delayed(), 1/(1+b*math.Erfc(-b/math.Sqrt2)/2*math.Sqrt(2*math.Pi)*math.Exp(b*b/2)), 0.02)
	for _, q.Rate = range []float64{1e-9, 1, 5000, 9999, 9999.9999} {
		if wait, p99 := q.Wait(), q.TimeInSystem(0.99); !(wait >= 0 && wait < 1e5 && p99 >= 4.6 && p99 < 1e6) {
			t.Errorf("at %g a second, the wait is %g and the p99 %g", q.Rate, wait, p99)
		}
	}
}
