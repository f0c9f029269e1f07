package checks

import (
	"fmt"

	"hecate/internal/health/counters"
)

var kernelErrors = Check{
	Code: "kernel-errors", Area: Host, Fault: true,
	needs:    counters.LogProbe,
	evaluate: checkKernelErrors,
}

// kernelErrorCategories is in rising priority: the finding names the last category that has new lines.
var kernelErrorCategories = []counters.LogCategory{
	counters.LogNetwork, counters.LogHang, counters.LogDisk, counters.LogHardware,
}

func checkKernelErrors(e *Evaluation) {
	lines := 0.0
	for _, category := range kernelErrorCategories {
		if added := increase(e.Now.Log[category].Count, e.Before.Log[category].Count); added > 0 {
			lines += added
			e.History.lastSubject = string(category)
		}
	}
	recent := e.countEvents(lines)
	if recent.bursts < 3 { // one incident can log many lines, so count readings rather than lines
		return
	}
	category := e.History.lastSubject
	e.report(Symptom{
		Severity: Warning,
		Subject:  category,
		Summary:  "the kernel keeps logging " + category + " errors",
		Evidence: []string{
			fmt.Sprintf("%s on %d separate occasions in the last 15m", count(recent.count, "line"), recent.bursts),
			"most recent: " + e.Now.Log[counters.LogCategory(category)].Last,
		},
		Cause:   "a hardware component may be starting to fail",
		Next:    "read the kernel log around these errors",
		Command: "journalctl -k -p warning -n 40 --no-pager",
		Remote:  true,
		Since:   recent.first,
		Latest:  recent.last,
	})
}
