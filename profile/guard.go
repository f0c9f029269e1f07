package profile

import "hecate/internal/render/units"

const (
	// samplesToFlip is how many consecutive samples it takes to trip or clear a signal.
	samplesToFlip  = 3
	contentionHigh = 0.4
	contentionLow  = 0.2
	// saturated is the CPU use from which processes are taken to wait for each other.
	saturated = 0.9
	// minBlamedCores is the least CPU use for which a process is named as the cause.
	minBlamedCores = 0.1
)

// Guard decides whether a machine is busy with load that hecate did not cause. The zero Guard is not busy.
type Guard struct {
	cpu, contention signal
	cause           string
	// crowded is tripped while others would make the machine busy, if hecate's jobs left them the processors.
	crowded   signal
	crowdedBy string
}

// signal is a threshold with hysteresis.
type signal struct {
	tripped bool
	streak  int // consecutive samples beyond the threshold that would flip tripped
}

func (s *signal) observe(value *float64, high, low float64) {
	crossed := value != nil && (!s.tripped && *value > high || s.tripped && *value < low)
	if !crossed {
		s.streak = 0
		return
	}
	s.streak++
	if s.streak >= samplesToFlip {
		*s = signal{tripped: !s.tripped}
	}
}

// Observe takes the next sample. Foreign CPU use that stays above high makes the machine busy until it stays below
// low. Contention works the same way with fixed thresholds, but counts only while hecate runs nothing, because
// hecate's own jobs cause contention too.
func (g *Guard) Observe(s Sample, high, low float64) {
	g.cpu.observe(s.Foreign, high, low)
	g.observeCrowding(s, high, low)
	if s.OwnWork {
		g.contention = signal{}
	} else {
		g.contention.observe(s.Contention, contentionHigh, contentionLow)
	}
	stillHigh := above(s.Foreign, high) || !s.OwnWork && above(s.Contention, contentionHigh)
	switch {
	case !g.cpu.tripped && !g.contention.tripped:
		g.cause = ""
	case g.cause == "" || stillHigh: // while the load falls, keep naming the process that caused it
		g.cause = explainBusy(s, g.cpu.tripped)
	}
}

func explainBusy(s Sample, cpuTripped bool) string {
	for _, p := range s.Heaviest {
		if !p.Own && p.Cores >= minBlamedCores {
			return "yielding to " + p.Name
		}
	}
	if cpuTripped || s.Contention == nil {
		return "yielding to processes that it cannot see"
	}
	return "running " + units.Percent(*s.Contention) + " slower than when profiled"
}

// Busy says why the machine should get no new job, or returns "".
func (g *Guard) Busy() string { return g.cause }

// observeCrowding allows for the kernel's sharing: on a saturated machine, others get only about half of what they
// would take.
func (g *Guard) observeCrowding(s Sample, high, low float64) {
	if s.OwnWork && above(s.CPU, saturated) {
		g.crowded.observe(s.Foreign, high/2, min(low, high/2))
	} else {
		g.crowded.observe(s.Foreign, high, min(low, high/2))
	}
	if !g.crowded.tripped {
		g.crowdedBy = ""
	} else if g.crowdedBy == "" {
		g.crowdedBy = explainBusy(s, true)
	}
}

// Reclaimed says why preemptible jobs should leave the machine and stay off it, or returns "".
func (g *Guard) Reclaimed() string { return g.crowdedBy }
