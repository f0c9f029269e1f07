package checks

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/render/text"
)

// Recurring is how many faults in a day put a node on the watch list.
const Recurring = 2

var watchList = Check{
	Code: "watch-list", Area: Fleet, Scope: OnNode,
	judge: func(e *Exam) {
		w := e.Watch
		if e.measure(float64(len(w.Faults))); len(w.Faults) < Recurring && w.Drained.IsZero() {
			return
		}
		s := Symptom{
			Severity: Info, Subject: e.Name, Summary: "it is on the watch list, with " + text.Count(len(w.Faults), "fault") + " in a day",
			Cause: "small faults that recur often come before a large one", Next: "look for what they have in common", Command: "hecate triage --since 24h " + e.Name,
		}
		if !w.Drained.IsZero() {
			s.Severity, s.Summary = Warning, "hecate has drained it, after "+text.Count(len(w.Faults), "fault")
			s.Next = "it is probed at " + w.ProbeAt.Local().Format(time.TimeOnly) + ", and resumed if it is well; `hecate resume " + e.Name + "` does that now"
		}
		if w.Note != "" {
			s.Evidence = []string{w.Note}
		}
		for _, fault := range slices.Backward(w.Faults[max(0, len(w.Faults)-5):]) {
			s.Evidence = append(s.Evidence, fmt.Sprintf("%s %s: %s", fault.At.Local().Format(time.TimeOnly), fault.Code, fault.Summary))
		}
		e.report(s)
	},
}
