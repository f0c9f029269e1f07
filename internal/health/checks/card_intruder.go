package checks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/profile"
)

var cardIntruder = Check{
	Code: "card-intruder", Area: SwarmArea, Scope: OnNode, Grace: 5 * time.Second, evaluate: checkCardIntruder,
}

func checkCardIntruder(e *Evaluation) {
	if e.Sample == nil {
		return
	}
	for i, card := range e.Sample.GPUs {
		taken := slices.IndexFunc(e.Taken, func(t Taken) bool {
			return len(t.Cards) == 0 || slices.Contains(t.Cards, card.UUID)
		})
		if taken < 0 || card.Foreign == "" {
			continue
		}
		for _, p := range card.Processes {
			if booker := e.Taken[taken].Booker; !p.Own && (booker == "" || p.User != booker) {
				e.report(intrusion(i, p, e.Taken[taken]))
				break
			}
		}
	}
}

func intrusion(card int, p profile.GPUProcess, taken Taken) Symptom {
	s := Symptom{
		Severity: Warning, Subject: fmt.Sprint("card ", card),
		Summary:  fmt.Sprintf("a process of %s is on card %d, which is %s", cmp.Or(p.User, "an unknown user"), card, taken.By),
		Evidence: evidence("%s, pid %d, was not started by hecate", cmp.Or(p.Name, "it"), p.PID),
		Cause:    "somebody has started a program by hand, or a job uses a card that it was not given",
		Next:     "ask its owner to stop it, or to submit it through hecate",
		Command:  fmt.Sprintf("ps -o user,etime,args -p %d", p.PID), Remote: true,
	}
	if p.User == "root" && taken.Booker == "" {
		s.Severity, s.Cause = Info, "it is probably in a container that the job has started through a daemon"
	}
	return s
}
