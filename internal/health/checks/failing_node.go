package checks

import "slices"

var failingNode = Check{
	Code: "failing-node", Area: SwarmArea, Scope: OnNode, Fault: true,
	Hides:    []Code{"straggler"},
	evaluate: checkFailingNode,
}

func checkFailingNode(e *Evaluation) {
	s := Symptom{
		Severity: Warning,
		Summary:  "jobs fail here but succeed on other nodes",
		Cause:    "a missing program, library or mount, or a broken scratch directory",
		Next:     "read a failed job's output, fix the node, and resume it",
	}
	if e.SetAside != "" {
		s.Evidence = []string{e.SetAside, "the node gets no jobs for five minutes, and is then tried again"}
	}
	for _, work := range e.Swarm.Work {
		here := work.ByNode[e.Name]
		if !keepsFailing(here.Succeeded) {
			continue
		}
		failedElsewhere, endedElsewhere := work.failuresExcept(e.Name)
		if endedElsewhere < 3 || 10*failedElsewhere > endedElsewhere {
			continue
		}
		failed := countFailures(here.Succeeded)
		e.recordLevel(ratio(float64(failed), float64(len(here.Succeeded))))
		s.Command = "hecate logs " + here.LastFailed.String()
		s.addEvidence("%d of the last %d %s failed here (job %s: %s), against %d of %d elsewhere",
			failed, len(here.Succeeded), work.name(), here.LastFailed, here.FailureReason, failedElsewhere, endedElsewhere)
	}
	if s.Evidence != nil {
		e.report(s)
	}
}

// keepsFailing reports whether at least three jobs and at least half of all failed, including one of the last three.
func keepsFailing(succeeded []bool) bool {
	failed := countFailures(succeeded)
	return failed >= 3 && 2*failed >= len(succeeded) && slices.Contains(succeeded[len(succeeded)-3:], false)
}

func countFailures(succeeded []bool) (n int) {
	for _, ok := range succeeded {
		if !ok {
			n++
		}
	}
	return n
}

// failuresExcept counts the jobs that failed, and those that ended, on all nodes but one.
func (w Work) failuresExcept(node string) (failed, ended int) {
	for name, outcomes := range w.ByNode {
		if name != node {
			failed += countFailures(outcomes.Succeeded)
			ended += len(outcomes.Succeeded)
		}
	}
	return failed, ended
}

func (w Work) name() string {
	if w.Array != 0 {
		return "tasks of job " + w.Array.String()
	}
	return w.Type + " jobs"
}
