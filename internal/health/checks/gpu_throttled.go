package checks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/profile"
)

// A card at its power cap is only working hard.
var gpuThrottled = Check{
	Code: "gpu-throttled", Area: Compute, Scope: OnNode, Grace: 20 * time.Second, Hides: []Code{"straggler"},
	judge: func(e *Exam) {
		for i, card := range e.cards() {
			reasons := slices.DeleteFunc(slices.Clone(card.Throttles), func(reason string) bool { return reason == "power cap" })
			if card.Celsius != nil {
				e.measure(*card.Celsius)
			}
			if len(reasons) == 0 {
				continue
			}
			s := Symptom{
				Severity: Warning, Summary: fmt.Sprintf("GPU %d is slowed: %s", i, strings.Join(reasons, ", ")), Evidence: evidence("GPU %d is a %s", i, card.Name),
				Cause: "poor cooling, or a power supply that cannot keep up", Next: "check the card's fans and its power leads",
				Command: "nvidia-smi -q -d TEMPERATURE,PERFORMANCE,POWER", Remote: true,
			}
			if card.Celsius != nil {
				s.Evidence[0] += fmt.Sprintf(" at %.0f C", *card.Celsius)
			}
			e.report(s)
		}
	},
}

// cards returns the node's GPUs that have a live reading. With none, the exam is unchecked.
func (e *Exam) cards() []profile.GPU {
	switch {
	case e.Profile == nil || len(e.Profile.Host.GPUs) == 0:
		e.Unchecked = "it has no GPU"
	case e.Sample == nil || !slices.ContainsFunc(e.Sample.GPUs, func(card profile.GPU) bool { return card.Live }):
		e.Unchecked = "its GPUs give no reading"
	default:
		return e.Sample.GPUs
	}
	return nil
}
