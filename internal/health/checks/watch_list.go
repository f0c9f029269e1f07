package checks

import (
	"fmt"
	"slices"

	"hecate/internal/render/text"
)

const (
	// watchListFaults is how many faults in a day put a node on the watch list.
	watchListFaults = 2
	// faultsShown is how many of the latest faults the evidence lists.
	faultsShown = 5
)

var watchList = Check{Code: "watch-list", Area: SwarmArea, Scope: OnNode, evaluate: checkWatchList}

func checkWatchList(e *Evaluation) {
	w := e.Watch
	e.recordLevel(float64(len(w.Faults)))
	if len(w.Faults) < watchListFaults && w.Drained.IsZero() {
		return
	}
	faults := text.Count(len(w.Faults), "fault")
	s := Symptom{
		Severity: Info,
		Subject:  e.Name,
		Summary:  "on the watch list, with " + faults + " in a day",
		Cause:    "repeated small faults, which often come before a larger failure",
		Next:     "look for a common cause of these faults",
		Command:  "hecate triage --since 24h " + e.Name,
	}
	if !w.Drained.IsZero() {
		s.Severity = Warning
		s.Summary = "drained by hecate after " + faults
		s.Next = fmt.Sprintf("hecate tests the node at %s and resumes it if it passes; `hecate resume %s` resumes it now",
			timeOfDay(w.ProbeAt), e.Name)
	}
	if w.Note != "" {
		s.Evidence = []string{w.Note}
	}
	for _, fault := range slices.Backward(w.Faults[max(0, len(w.Faults)-faultsShown):]) {
		s.addEvidence("%s %s: %s", timeOfDay(fault.At), fault.Code, fault.Summary)
	}
	e.report(s)
}
