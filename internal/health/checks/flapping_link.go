package checks

import "hecate/internal/health/counters"

// A carrier changes twice for each time that it is lost.
var flappingLink = Check{
	Code: "flapping-link", Area: Network, Fault: true, Hides: []Code{"tcp-retransmits", "slow-link", "nic-drops"},
	Shared: "check this machine's own link, and then the switch",
	judge: func(e *Exam) {
		losses := rise(e.Drops, e.Track.counter)
		e.Track.counter = e.Drops
		paired(e.Now.Interfaces, e.Before.Interfaces, interfaceName, func(now, before counters.Interface) {
			losses = max(losses, rise(now.Changes, before.Changes)/2)
		})
		if lost := e.tally(losses); lost.count >= 3 {
			e.report(Symptom{
				Severity: Warning, Summary: "its link keeps dropping", Since: lost.first, Latest: lost.last,
				Evidence: evidence("its carrier or its connection was lost %s in the last 15m", count(lost.count, "time")),
				Cause:    "a loose cable, weak Wi-Fi, or an interface that saves power", Next: "reseat the cable, or turn power saving off",
				Command: "grep . /sys/class/net/*/carrier_changes", Remote: true,
			})
		}
	},
}
