package checks

import "hecate/internal/health/counters"

// A link within its specification has an error now and then.
var ibErrors = Check{
	Code: "ib-errors", Area: Network, Fault: true, Hides: []Code{"ib-congestion"}, needs: counters.InfiniBandProbe,
	judge: func(e *Exam) {
		sum := 0.0
		paired(e.Now.Ports, e.Before.Ports, portName, func(now, before counters.Port) {
			if errors := rise(now.Errors, before.Errors); errors > 0 {
				sum, e.Track.subject = sum+errors, now.Name
			}
		})
		if errors, port := e.tally(sum), e.Track.subject; errors.count >= 30 {
			e.report(Symptom{
				Severity: Warning, Subject: port, Summary: "InfiniBand port " + port + " has errors", Since: errors.first, Latest: errors.last,
				Evidence: evidence("%.0f symbol errors, bad packets and link recoveries in the last 15m", errors.count),
				Cause:    "a damaged or dirty cable", Next: "reseat or replace the cable",
				Command: "grep . /sys/class/infiniband/*/ports/*/counters/*err*", Remote: true,
			})
		}
	},
}
