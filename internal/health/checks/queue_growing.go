package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/units"
)

var queueGrowing = Check{Code: "queue-growing", Area: SwarmArea, Scope: OnSwarm, evaluate: checkQueueGrowing}

// checkQueueGrowing requires the queue to have grown in each of the last six half minutes. That ignores a large batch
// of submissions, which makes the queue jump once and then shrink.
func checkQueueGrowing(e *Evaluation) {
	const (
		periods         = 6
		pointsPerPeriod = 6 // the trend gains a point every five seconds
		span            = 3 * time.Minute
	)
	queued := float64(e.Swarm.Queued)
	e.recordLevel(queued)
	trend := e.History.Trend
	if len(trend) <= periods*pointsPerPeriod {
		return
	}
	trend = trend[len(trend)-1-periods*pointsPerPeriod:]
	for i := range periods {
		if trend[(i+1)*pointsPerPeriod] <= trend[i*pointsPerPeriod] {
			return
		}
	}
	growth := queued - float64(trend[0])
	if growth < 10 {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  fmt.Sprintf("the queue keeps growing: %d jobs are waiting", e.Swarm.Queued),
		Evidence: evidence("the queue grew from %.0f to %.0f jobs in 3m, or by %s a minute",
			trend[0], queued, units.Number(growth/span.Minutes())),
		Cause:   "jobs arrive faster than the eligible nodes can finish them",
		Next:    "see which resource is short; add a node, or limit the wait with --max-wait",
		Command: "hecate capacity --window 5m",
		Since:   e.Swarm.Now.Add(-span),
	})
}
