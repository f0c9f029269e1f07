package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/ranks"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
)

var slowRank = Check{Code: "slow-rank", Area: SwarmArea, Scope: OnNode, Fault: true, evaluate: checkSlowRank}

// slowRankLasts is how long one sample of a job's ranks keeps the finding open.
const slowRankLasts = 10 * time.Minute

// SlowRank is a verdict that blames a rank, and the time of its sample.
type SlowRank struct {
	ranks.Verdict
	At time.Time
}

// rankAdvice holds the cause and the next step for each state in which a slow rank may lose its time.
var rankAdvice = map[sampler.State]struct{ cause, next string }{
	sampler.Computing: {"it has more work than the others, or a slower node", "compare the nodes, and then the ranks' work"},
	sampler.Runnable:  {"it is starved of a core by other work on its node", "find that work, or ask for --exclusive"},
	sampler.OnData:    {"its input or its disk is slow", "look at the node's storage, or stage the input with --data"},
	sampler.Asleep:    {"it waits for a timer, or for something outside the job", "read the job's log"},
	sampler.Stopped:   {"a signal or a debugger has stopped it", "send it SIGCONT, or cancel the job"},
}

// SlowRankSymptom words a verdict that blames a rank of a job.
func SlowRankSymptom(ref job.Ref, v ranks.Verdict, at time.Time) Symptom {
	advice := rankAdvice[v.Why]
	return Symptom{
		Severity: Warning, Job: &ref, Since: at, Cause: advice.cause, Next: advice.next,
		Summary:  fmt.Sprintf("rank %d on %s holds up the others of job %s: it is %s", v.Slow.Number, v.Slow.Node, ref, v.Why),
		Evidence: []string{v.Evidence}, Command: "hecate triage " + v.Slow.Node,
		Blameless: v.Why == sampler.Asleep,
	}
}

func checkSlowRank(e *Evaluation) {
	for _, j := range e.Jobs {
		if j.Slow != nil && e.Swarm.Now.Sub(j.Slow.At) < slowRankLasts {
			e.report(SlowRankSymptom(j.Ref, j.Slow.Verdict, j.Slow.At))
		}
	}
}
