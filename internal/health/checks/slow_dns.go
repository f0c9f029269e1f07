package checks

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Names are looked up where they are dialled, so this is about the coordinator's machine.
var slowDNS = Check{
	Code: "slow-dns", Area: Network, Scope: OnNode,
	judge: func(e *Exam) {
		if e.Local && len(e.Lookups) == 0 {
			e.Unchecked = "it has dialled no node by name"
		}
		for _, name := range slices.Sorted(maps.Keys(e.Lookups)) {
			if took := e.Lookups[name]; e.measure(took.Seconds()) >= time.Second.Seconds() {
				e.report(Symptom{
					Severity: Warning, Summary: "name lookups are slow", Evidence: evidence("looking up %s took %s, twice running", name, units.Duration(took)),
					Cause: "a name server that does not answer, so that every lookup waits for it", Next: "try the servers in /etc/resolv.conf",
					Command: "cat /etc/resolv.conf; getent hosts " + text.Quote(name), Remote: true,
				})
			}
		}
	},
}
