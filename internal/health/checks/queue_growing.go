package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/units"
)

// A batch that is submitted at once is one step up, and then falls. This is a rise in every half minute of three.
var queueGrowing = Check{
	Code: "queue-growing", Area: Fleet, Scope: OnSwarm,
	judge: func(e *Exam) {
		const steps, step, span = 6, 6, 3 * time.Minute // in points of the trend, which the coordinator adds every five seconds
		trend, now := e.Track.Trend, e.measure(float64(e.Swarm.Queued))
		if len(trend) <= steps*step {
			return
		}
		trend = trend[len(trend)-1-steps*step:]
		for i := range steps {
			if trend[(i+1)*step] <= trend[i*step] {
				return
			}
		}
		if growth := now - float64(trend[0]); growth >= 10 {
			e.report(Symptom{
				Severity: Warning, Summary: fmt.Sprintf("the queue only grows: %d jobs wait", e.Swarm.Queued), Since: e.Swarm.Now.Add(-span),
				Evidence: evidence("it rose from %.0f to %.0f in 3m, or %s a minute", trend[0], now, units.Number(growth/span.Minutes())),
				Cause:    "jobs come faster than the nodes that can run them finish", Next: "see what they wait for; add a node, or bound the wait with --max-wait",
				Command: "hecate capacity --window 5m",
			})
		}
	},
}
