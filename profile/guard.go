package profile

import "hecate/internal/render/units"

const (
	// sustained is how many samples in a row flip a signal.
	sustained      = 3
	contentionHigh = 0.4
	contentionLow  = 0.2
	// culprit is the least that a process must use, in cores, to be blamed.
	culprit = 0.1
)

// Guard decides whether a machine is busy with load that hecate did not cause.
// The zero Guard is open.
type Guard struct {
	cpu, contention signal
	cause           string
}

// signal is a reading with hysteresis.
type signal struct {
	tripped bool
	streak  int
}

func (s *signal) observe(value *float64, high, low float64) {
	against := value != nil && (!s.tripped && *value > high || s.tripped && *value < low)
	if s.streak++; !against {
		s.streak = 0
	}
	if s.streak >= sustained {
		*s = signal{tripped: !s.tripped}
	}
}

// Observe takes the next sample. Foreign CPU use that stays above high makes the
// machine busy until it stays below low. So does contention, but only while
// hecate runs nothing, since its own jobs cause contention too.
func (g *Guard) Observe(s Sample, high, low float64) {
	g.cpu.observe(s.Foreign, high, low)
	if s.OwnWork {
		g.contention = signal{}
	} else {
		g.contention.observe(s.Contention, contentionHigh, contentionLow)
	}
	switch {
	case !g.cpu.tripped && !g.contention.tripped:
		g.cause = ""
	case g.cause == "" || above(s.Foreign, high) || !s.OwnWork && above(s.Contention, contentionHigh):
		g.cause = blame(s, g.cpu.tripped)
	}
}

func blame(s Sample, cpu bool) string {
	for _, p := range s.Heaviest {
		if !p.Own && p.Cores >= culprit {
			return "yielding to " + p.Name
		}
	}
	if cpu || s.Contention == nil {
		return "yielding to processes that it cannot see"
	}
	return "running " + units.Percent(*s.Contention) + " slower than when profiled"
}

// Busy says why the machine should get no new job, or returns "".
func (g *Guard) Busy() string { return g.cause }
