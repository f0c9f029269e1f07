package checks

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
)

// A second port that was never plugged in is no fault.
var ibLink = Check{
	Code: "ib-link", Area: Network, Grace: 10 * time.Second, Fault: true, needs: counters.InfiniBandProbe,
	Hides: []Code{"ib-errors", "ib-congestion", "mount-hung", "fs-retransmits"},
	judge: func(e *Exam) {
		anyActive := slices.ContainsFunc(e.Now.Ports, func(p counters.Port) bool { return p.State == "ACTIVE" })
		for _, p := range e.Now.Ports {
			if p.State == "ACTIVE" || p.State == "DOWN" && !p.WasActive && anyActive {
				continue
			}
			s := Symptom{
				Severity: severity(p.WasActive), Subject: p.Name, Summary: "InfiniBand port " + p.Name + " is " + p.State,
				Evidence: evidence("%s is %s, and its physical state is %s", p.Name, p.State, p.Physical),
				Cause:    "a loose or failed cable, or a switch port that is off", Next: "reseat the cable, and check the switch", Command: "ibstat", Remote: true,
			}
			if p.State != "DOWN" {
				s.Cause, s.Next = "the link is up, but no subnet manager has configured it", "start opensm on the fabric"
			}
			e.report(s)
		}
	},
}
