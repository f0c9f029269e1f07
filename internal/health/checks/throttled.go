package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var throttled = Check{
	Code: "throttled", Area: Compute, Grace: 20 * time.Second,
	Hides:    []Code{"slow-benchmark", "straggler"},
	needs:    counters.ClockProbe,
	evaluate: checkThrottled,
}

func checkThrottled(e *Evaluation) {
	clocks := e.Now.Clocks
	throttles := e.rate(clocks.Throttles, e.Before.Clocks.Throttles)
	e.recordLevel(throttles)
	busy := e.cpuShare(e.Now.CPU.User+e.Now.CPU.System, e.Before.CPU.User+e.Before.CPU.System)
	speed := ratio(float64(clocks.MHz), float64(clocks.MaxMHz))
	s := Symptom{
		Severity: Warning,
		Command:  "grep . /sys/class/thermal/*/temp /sys/devices/system/cpu/cpu0/cpufreq/scaling_*",
		Remote:   true,
	}
	switch {
	case throttles >= 1:
		s.Summary = "the CPU is throttled because it is too hot"
		s.addEvidence("%s throttle events", perSecond(throttles))
		s.Cause = "poor cooling: dust, a failed fan or a hot room"
		s.Next = "check the fans and airflow; drain the node if jobs must not run slowly"
	case busy >= 0.8 && speed > 0 && speed < 0.5: // idle cores are clocked down anyway
		s.Summary = "busy cores run at " + percent(speed) + " of their top speed"
		s.addEvidence("the cores are %s busy", percent(busy))
		s.Cause = "a power cap, a failed power supply or a power-saving governor"
		s.Next = "check the CPU frequency governor and the power supply"
	default:
		return
	}
	if clocks.MaxMHz > 0 {
		s.addEvidence("the fastest core is at %d of %d MHz", clocks.MHz, clocks.MaxMHz)
	}
	e.report(s)
}
