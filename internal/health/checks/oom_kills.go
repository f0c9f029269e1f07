package checks

import "hecate/internal/health/counters"

var oomKills = Check{
	Code: "oom-kills", Area: Memory,
	Hides:    []Code{"failing-node"},
	needs:    counters.OOMProbe,
	evaluate: checkOOMKills,
}

func checkOOMKills(e *Evaluation) {
	recent := e.countEvents(increase(e.Now.Memory.OOMKills, e.Before.Memory.OOMKills))
	if recent.count == 0 {
		return
	}
	s := Symptom{
		Severity: Warning,
		Summary:  "out of memory: the kernel killed a process",
		Evidence: evidence("%s in the last 15m", count(recent.count, "OOM kill")),
		Cause:    "a process needed more memory than the machine or its cgroup allows",
		Next:     "look for jobs that were killed by SIGKILL, and run them again with --mem",
		Command:  "hecate jobs --state failed",
		Since:    recent.first,
		Latest:   recent.last,
	}
	s.addKernelLine(e.Now.Log[counters.LogOOM])
	e.report(s)
}
