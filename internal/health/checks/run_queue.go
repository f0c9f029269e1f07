package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// A small machine gets some slack: a few threads more are not a queue.
var runQueue = Check{
	Code: "run-queue", Area: Compute, Grace: 20 * time.Second, Hides: []Code{"straggler"}, needs: counters.CPUProbe,
	unit: func(level float64) string { return units.Number(level) + " a core" },
	judge: func(e *Exam) {
		c := e.Now.CPU
		if e.measure(ratio(float64(c.Runnable), float64(c.Cores))); c.Runnable < 2*c.Cores+8 {
			return
		}
		s := Symptom{
			Severity: Warning, Summary: fmt.Sprintf("%d threads want its %s", c.Runnable, text.Count(c.Cores, "core")),
			Evidence: evidence("%s runnable threads a core", units.Number(e.Track.Level)),
			Cause:    "more slots than cores, or programs that each start a thread for every core",
			Next:     "lower its slots in the table, or give such jobs --cpus", Command: topCPU, Remote: true,
		}
		if e.Now.Lacks(counters.StallProbe) == "" {
			s.Evidence = append(s.Evidence, "something waited for a core "+percent(e.share(e.Now.Stalls.CPU, e.Before.Stalls.CPU))+" of the time")
		}
		e.report(s)
	},
}
