package checks

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
)

var ibLink = Check{
	Code: "ib-link", Area: Network, Grace: 10 * time.Second, Fault: true,
	Hides:    []Code{"ib-errors", "ib-congestion", "mount-hung", "fs-retransmits"},
	needs:    counters.InfiniBandProbe,
	evaluate: checkIBLink,
}

func checkIBLink(e *Evaluation) {
	anyActive := slices.ContainsFunc(e.Now.Ports, func(p counters.Port) bool { return p.State == "ACTIVE" })
	for _, p := range e.Now.Ports {
		spare := p.State == "DOWN" && !p.WasActive && anyActive // a second port that was never plugged in
		if p.State == "ACTIVE" || spare {
			continue
		}
		s := Symptom{
			Severity: criticalIf(p.WasActive),
			Subject:  p.Name,
			Summary:  "InfiniBand port " + p.Name + " is " + p.State,
			Evidence: evidence("%s is %s, and its physical state is %s", p.Name, p.State, p.Physical),
			Cause:    "a loose or failed cable, or a switch port that is off",
			Next:     "reseat the cable, and check the switch",
			Command:  "ibstat",
			Remote:   true,
		}
		if p.State != "DOWN" {
			s.Cause = "the link is up, but no subnet manager has configured it"
			s.Next = "start opensm on the fabric"
		}
		e.report(s)
	}
}
