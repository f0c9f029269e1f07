package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/text"
)

// It blames only processes that can be seen, and is mere news while no job of hecate's suffers.
var cpuHog = Check{
	Code: "cpu-hog", Area: Compute, Scope: OnNode, Grace: 15 * time.Second, Hides: []Code{"run-queue", "system-time", "straggler"}, unit: percent,
	judge: func(e *Exam) {
		if e.Sample == nil || e.Sample.Foreign == nil || e.Profile == nil {
			e.Unchecked = "it sends no samples"
			return
		}
		foreign, limit := e.measure(*e.Sample.Foreign), 0.85
		if len(e.Jobs) > 0 { // which take their share of the cores
			limit = 0.5
		}
		s := Symptom{
			Evidence: evidence("work that is not hecate's takes %s of %s", percent(foreign), text.Count(e.Profile.Host.Cores, "core")),
			Cause:    "a program that was started outside hecate", Next: "ask its owner, or stop it", Command: topCPU, Remote: true,
		}
		for _, p := range e.Sample.Heaviest {
			if !p.Own && p.Cores >= 0.2 && len(s.Evidence) <= 3 {
				if s.Evidence = append(s.Evidence, fmt.Sprintf("%s (pid %d) uses %s of a core", p.Name, p.PID, percent(p.Cores))); s.Subject == "" {
					s.Subject = p.Name
				}
			}
		}
		if foreign < limit || s.Subject == "" || e.Sample.CPU == nil || *e.Sample.CPU < 0.85 {
			return
		}
		if s.Summary = s.Subject + " hogs its cores"; len(e.Jobs) > 0 || e.Swarm.Queued > 0 || !e.Local {
			s.Severity = Warning
		}
		e.report(s)
	},
}
