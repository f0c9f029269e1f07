package checks

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/units"
)

// A tick's length differs between adapters, so waiting is set against the data that was sent.
var ibCongestion = Check{
	Code: "ib-congestion", Area: Network, Grace: 30 * time.Second, Hides: []Code{"straggler"}, needs: counters.InfiniBandProbe,
	unit: func(level float64) string { return units.Number(level) + " ticks a word" },
	judge: func(e *Exam) {
		paired(e.Now.Ports, e.Before.Ports, portName, func(now, before counters.Port) {
			waited, sent, discards := e.rate(now.Waited, before.Waited), e.rate(now.Sent, before.Sent), e.rate(now.Discards, before.Discards)
			if level := e.measure(waited / max(sent, 1e6)); discards >= 1 || e.standsOut(level, 0.2, 1) {
				e.report(Symptom{
					Severity: Warning, Subject: now.Name, Summary: "InfiniBand port " + now.Name + " is held up",
					Evidence: evidence("%s waits %s ticks and discards %s packets, while it sends %s", now.Name, perSecond(waited), perSecond(discards), bytesPerSecond(4*sent)),
					Cause:    "a congested fabric, or one slow receiver that many nodes send to", Next: "look for the port that the others wait for",
					Command: "grep . /sys/class/infiniband/*/ports/*/counters/port_xmit_*", Remote: true,
				})
			}
		})
	},
}
