package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
)

// An idle core is clocked down too, so its frequency counts only on a busy machine.
var throttled = Check{
	Code: "throttled", Area: Compute, Grace: 20 * time.Second, Hides: []Code{"slow-benchmark", "straggler"}, needs: counters.ClockProbe,
	judge: func(e *Exam) {
		c := e.Now.Clocks
		events := e.measure(e.rate(c.Throttles, e.Before.Clocks.Throttles))
		busy, speed := e.cpu(func(c counters.CPU) float64 { return c.User + c.System }), ratio(float64(c.MHz), float64(c.MaxMHz))
		s := Symptom{Severity: Warning, Command: "grep . /sys/class/thermal/*/temp /sys/devices/system/cpu/cpu0/cpufreq/scaling_*", Remote: true}
		switch {
		case events >= 1:
			s.Summary, s.Evidence = "its processor is slowed by heat", evidence("%s throttle events", perSecond(events))
			s.Cause, s.Next = "poor cooling: dust, a failed fan or a hot room", "check its fans and airflow; drain it if jobs must not be slow"
		case busy >= 0.8 && speed > 0 && speed < 0.5:
			s.Summary, s.Evidence = "its busy cores run at "+percent(speed)+" of their top speed", evidence("its cores are %s busy", percent(busy))
			s.Cause, s.Next = "a power cap, a failed power supply or a power-saving governor", "check its governor and its power"
		default:
			return
		}
		if c.MaxMHz > 0 {
			s.Evidence = append(s.Evidence, fmt.Sprintf("the fastest core is at %d of %d MHz", c.MHz, c.MaxMHz))
		}
		e.report(s)
	},
}
