package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
)

var gpuErrors = Check{
	Code: "gpu-errors", Area: Compute, Grace: 10 * time.Second, Fault: true, Hides: []Code{"failing-node", "gpu-throttled"},
	judge: func(e *Exam) {
		s := Symptom{Severity: Warning, Command: "nvidia-smi -q -d ECC,PAGE_RETIREMENT,ROW_REMAPPER", Remote: true}
		if e.Profile != nil && e.Profile.Host.GPUError != "" {
			s.Severity, s.Summary, s.Evidence = Critical, "its GPU driver fails", []string{e.Profile.Host.GPUError}
			s.Cause, s.Next = "a card that has hung or left the bus, or a driver upgraded without a reboot", "drain it and reboot it"
			e.report(s)
			return
		}
		cards := e.cards()
		if cards == nil {
			return
		}
		var uncorrected uint64
		for _, card := range cards {
			uncorrected += card.Uncorrected
		}
		logged, fresh := e.Now.Log[counters.GPUTrouble], 0.0
		if e.Track.Trend != nil { // the first exam only sets the mark
			fresh = rise(uncorrected, e.Track.counter)
		}
		e.Track.counter = uncorrected
		errors := e.tally(fresh + rise(logged.Count, e.Before.Log[counters.GPUTrouble].Count))
		if errors.count == 0 {
			return
		}
		s.Summary, s.Since, s.Latest = count(errors.count, "GPU error")+" in the last 15m", errors.first, errors.last
		s.Evidence = []string{fmt.Sprintf("%d uncorrected memory errors since the driver was loaded", uncorrected)}
		if logged.Last != "" {
			s.Evidence = append(s.Evidence, "the kernel said: "+logged.Last)
		}
		s.Cause, s.Next = "failing video memory, or a program that crashed on the card", "look the Xid up; if other programs cause it too, drain the node"
		e.report(s)
	},
}
