package checks

import "hecate/internal/health/counters"

var oomKills = Check{
	Code: "oom-kills", Area: Memory, Hides: []Code{"failing-node"}, needs: counters.OOMProbe,
	judge: func(e *Exam) {
		kills := e.tally(rise(e.Now.Memory.OOMKills, e.Before.Memory.OOMKills))
		if kills.count == 0 {
			return
		}
		s := Symptom{
			Severity: Warning, Summary: "the kernel killed for lack of memory", Since: kills.first, Latest: kills.last,
			Evidence: evidence("%s in the last 15m", count(kills.count, "OOM kill")),
			Cause:    "a process outgrew the machine or its cgroup", Next: "look for jobs that were killed by SIGKILL, and run them again with --mem",
			Command: "hecate jobs --state failed",
		}
		if last := e.Now.Log[counters.OOMTrouble].Last; last != "" {
			s.Evidence = append(s.Evidence, "the kernel said: "+last)
		}
		e.report(s)
	},
}
