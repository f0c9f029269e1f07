package checks

import (
	"fmt"
	"slices"
)

var failingNode = Check{
	Code: "failing-node", Area: Fleet, Scope: OnNode, Fault: true, Hides: []Code{"straggler"},
	judge: func(e *Exam) {
		s := Symptom{
			Severity: Warning, Summary: "it fails what succeeds elsewhere",
			Cause: "a missing program, library or mount, or a broken scratch directory", Next: "read a failed job's output, mend the node, and resume it",
		}
		if e.SetAside != "" {
			s.Evidence = []string{e.SetAside, "it gets no jobs for five minutes, and is then tried again"}
		}
		for _, work := range e.Swarm.Work {
			own := work.ByNode[e.Name]
			failed := failures(own.Ended)
			if failed < 3 || 2*failed < len(own.Ended) || !slices.Contains(own.Ended[len(own.Ended)-3:], false) {
				continue
			}
			var others []bool
			for name, outcomes := range work.ByNode {
				if name != e.Name {
					others = append(others, outcomes.Ended...)
				}
			}
			if len(others) >= 3 && 10*failures(others) <= len(others) {
				e.measure(ratio(float64(failed), float64(len(own.Ended))))
				s.Command = "hecate logs " + own.Failed.String()
				s.Evidence = append(s.Evidence, fmt.Sprintf("%d of its last %d %s failed (job %s: %s), against %d of %d elsewhere",
					failed, len(own.Ended), work.name(), own.Failed, own.How, failures(others), len(others)))
			}
		}
		if s.Evidence != nil {
			e.report(s)
		}
	},
}

func failures(ended []bool) (n int) {
	for _, succeeded := range ended {
		if !succeeded {
			n++
		}
	}
	return n
}

func (w Work) name() string {
	if w.Array != 0 {
		return "tasks of job " + w.Array.String()
	}
	return w.Type + " jobs"
}
