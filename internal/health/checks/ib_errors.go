package checks

import "hecate/internal/health/counters"

var ibErrors = Check{
	Code: "ib-errors", Area: Network, Fault: true,
	Hides:    []Code{"ib-congestion"},
	needs:    counters.InfiniBandProbe,
	evaluate: checkIBErrors,
}

func checkIBErrors(e *Evaluation) {
	total := 0.0
	e.eachPort(func(now, before counters.Port) {
		if added := increase(now.Errors, before.Errors); added > 0 {
			total += added
			e.History.lastSubject = now.Name
		}
	})
	recent := e.countEvents(total)
	if recent.count < 30 { // even a link within its specification has occasional errors
		return
	}
	port := e.History.lastSubject
	e.report(Symptom{
		Severity: Warning,
		Subject:  port,
		Summary:  "InfiniBand port " + port + " has errors",
		Evidence: evidence("%.0f symbol errors, bad packets and link recoveries in the last 15m", recent.count),
		Cause:    "a damaged or dirty cable",
		Next:     "reseat or replace the cable",
		Command:  "grep . /sys/class/infiniband/*/ports/*/counters/*err*",
		Remote:   true,
		Since:    recent.first,
		Latest:   recent.last,
	})
}
