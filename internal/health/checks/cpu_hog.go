package checks

import (
	"cmp"
	"time"

	"hecate/internal/render/text"
)

var cpuHog = Check{
	Code: "cpu-hog", Area: Compute, Scope: OnNode, Grace: 15 * time.Second,
	Hides:       []Code{"run-queue", "system-time", "straggler"},
	formatLevel: percent,
	evaluate:    checkCPUHog,
}

// checkCPUHog fires only if it can name a process. On the local machine it is only informational while no job runs
// there or waits.
func checkCPUHog(e *Evaluation) {
	if e.Sample == nil || e.Sample.Foreign == nil || e.Profile == nil {
		e.Unchecked = "no load samples received"
		return
	}
	foreign := *e.Sample.Foreign
	e.recordLevel(foreign)
	limit := 0.85
	if len(e.Jobs) > 0 { // hecate's jobs take part of the cores, so a hog gets less
		limit = 0.5
	}
	if foreign < limit || e.Sample.CPU == nil || *e.Sample.CPU < 0.85 {
		return
	}
	s := Symptom{
		Severity: Info,
		Evidence: evidence("processes outside hecate use %s of %s",
			percent(foreign), text.Count(e.Profile.Host.Cores, "core")),
		Cause:   "a program that was started outside hecate",
		Next:    "ask the program's owner, or stop it",
		Command: topCPUCommand,
		Remote:  true,
	}
	for _, p := range e.Sample.Heaviest {
		if !p.Own && p.Cores >= 0.2 && len(s.Evidence) <= 3 {
			s.addEvidence("%s (pid %d) uses %s of a core", p.Name, p.PID, percent(p.Cores))
			s.Subject = cmp.Or(s.Subject, p.Name)
		}
	}
	if s.Subject == "" {
		return
	}
	s.Summary = s.Subject + " is hogging the CPU"
	if len(e.Jobs) > 0 || e.Swarm.Queued > 0 || !e.Local {
		s.Severity = Warning
	}
	e.report(s)
}
