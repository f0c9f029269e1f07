package checks

import (
	"fmt"

	"hecate/internal/render/units"
)

var cardIdle = Check{Code: "card-idle", Area: SwarmArea, Scope: OnNode, evaluate: checkCardIdle}

func checkCardIdle(e *Evaluation) {
	for _, j := range e.Jobs {
		if j.CardsIdle == 0 || j.CardsIdle < e.Swarm.StallAfter {
			continue
		}
		s := Symptom{
			Severity: Warning, Job: &j.Ref, Since: e.Swarm.Now.Add(-j.CardsIdle),
			Summary:  fmt.Sprintf("job %s holds a card that has been idle for %s", j.Ref, units.Age(j.CardsIdle)),
			Evidence: evidence("no sample in that time has found job %s (%s) computing on any of its cards", j.Ref, j.Name),
			Cause:    "the program computes on the CPU, or waits for something",
			Next:     "see what the job is doing, and run it without --gpus if it needs no card",
			Command:  "hecate triage " + j.Ref.String(),
		}
		if j.Interactive {
			s.Cause = "a shell or a notebook that has been forgotten"
			s.Next = "cancel it if nobody needs it; --idle ends such a job by itself"
			s.Command = "hecate show " + j.Ref.String()
		}
		e.report(s)
	}
}
