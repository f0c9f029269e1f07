package checks

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var slowDNS = Check{Code: "slow-dns", Area: Network, Scope: OnNode, evaluate: checkSlowDNS}

// checkSlowDNS only ever fires for the coordinator's machine, because that is where node names are resolved.
func checkSlowDNS(e *Evaluation) {
	if e.Local && len(e.Lookups) == 0 {
		e.Unchecked = "no host name has been looked up"
		return
	}
	for _, name := range slices.Sorted(maps.Keys(e.Lookups)) {
		took := e.Lookups[name]
		e.recordLevel(took.Seconds())
		if took < time.Second {
			continue
		}
		e.report(Symptom{
			Severity: Warning,
			Summary:  "name lookups are slow",
			Evidence: evidence("looking up %s took %s, twice in a row", name, units.Duration(took)),
			Cause:    "a name server does not answer, so every lookup waits for a timeout",
			Next:     "test each server in /etc/resolv.conf, and remove any that does not answer",
			Command:  "cat /etc/resolv.conf; getent hosts " + text.Quote(name),
			Remote:   true,
		})
	}
}
