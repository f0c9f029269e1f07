package checks

import (
	"time"

	"hecate/internal/render/units"
)

// A reading is as old as its way here, so a round trip is allowed for.
var clockSkew = Check{
	Code: "clock-skew", Area: Host, Grace: 10 * time.Second, Shared: "check this machine's own clock",
	judge: func(e *Exam) {
		skew, way := e.Now.Clock.Sub(e.Arrived), "ahead of"
		if skew < 0 {
			skew, way = max(0, -skew-e.Trip), "behind"
		}
		if e.measure(skew.Seconds()); skew >= 2*time.Second && !e.Local {
			e.report(Symptom{
				Severity: severity(skew >= 5*time.Minute), Subject: way, Summary: "its clock is " + units.Duration(skew) + " " + way + " this machine's",
				Evidence: evidence("it said %s at %s; that misleads make, logs and Kerberos", e.Now.Clock.Local().Format(time.TimeOnly), e.Arrived.Local().Format(time.TimeOnly)),
				Cause:    "one of the two machines does not keep time by NTP", Next: "turn time synchronisation on", Command: "timedatectl", Remote: true,
			})
		}
	},
}
