package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/units"
)

var clockSkew = Check{
	Code: "clock-skew", Area: Host, Grace: 10 * time.Second,
	SharedNext: "check the queue machine's own clock",
	evaluate:   checkClockSkew,
}

func checkClockSkew(e *Evaluation) {
	skew, direction := e.Now.Clock.Sub(e.Arrived), "ahead of"
	if skew < 0 {
		// A reading ages in transit, which makes the node's clock look slow. Allow one round trip for that.
		skew, direction = max(0, -skew-e.RoundTrip), "behind"
	}
	e.recordLevel(skew.Seconds())
	if skew < 2*time.Second || e.Local {
		return
	}
	e.report(Symptom{
		Severity: criticalIf(skew >= 5*time.Minute),
		Subject:  direction,
		Summary:  fmt.Sprintf("the clock is %s %s the queue machine's", units.Duration(skew), direction),
		Evidence: evidence("the node's clock showed %s at %s; a wrong clock confuses make, logs and Kerberos",
			timeOfDay(e.Now.Clock), timeOfDay(e.Arrived)),
		Cause:   "the node or the queue machine is not synchronised by NTP",
		Next:    "turn on time synchronisation",
		Command: "timedatectl",
		Remote:  true,
	})
}
