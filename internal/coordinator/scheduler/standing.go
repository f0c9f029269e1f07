package scheduler

import (
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
	"hecate/route"
)

const (
	// horizon is the number of waiting attempts, from the front of the queue, whose start is estimated.
	horizon = 1000
	// minRuns is the fewest runs whose median is used as an estimate.
	minRuns = 3
)

// Standing is a waiting job's position and estimated start.
type Standing struct {
	// Place is the position in the queue, counting from 1.
	Place int
	// Start is the estimated wait. It is zero if the wait depends on something unknown: a job with neither history
	// nor a time limit, a node that is down, or load from outside hecate.
	Start time.Duration
	// NotBefore is the estimated minimum wait. It may be known even when Start is not.
	NotBefore time.Duration
}

// Standings returns the standing of every waiting job if all is set, or else of the jobs within the horizon.
func (q *Queue) Standings(w World, all bool) map[job.ID]Standing {
	return q.standings(w, q.runPass(w), all)
}

// Duration estimates how long a job takes on a node. It uses the type's median on that node, or else on the other
// nodes, capped by the job's time limit. Without history it returns the time limit, which may be zero.
func Duration(s route.Swarm, j route.Job, node string) time.Duration {
	typical := s.History[j.Type][node].Median
	if s.History[j.Type][node].Count < minRuns {
		var medians []time.Duration
		for _, runs := range s.History[j.Type] {
			if runs.Count >= minRuns {
				medians = append(medians, runs.Median)
			}
		}
		typical = stats.Quantile(medians, 0.5)
	}
	if typical == 0 || j.Time > 0 && j.Time < typical {
		return j.Time
	}
	return typical
}

// standings simulates the rest of the queue, starting from the state in which a pass ended.
func (q *Queue) standings(w World, p *pass, all bool) map[job.ID]Standing {
	standings := map[job.ID]Standing{}
	started := map[job.ID]int{} // attempts that the pass has placed or rejected
	for _, outcome := range p.outcomes {
		started[outcome.ID]++
	}
	f := forecast{pass: p, slots: map[string][]time.Duration{}, ready: map[*lane]map[string]time.Duration{}}
	order := q.order(w.Now)
	simulated := 0
	for c := order.next(); c != nil && (all || simulated < horizon); c = order.next() {
		id := c.id()
		if started[id] > 0 || p.blocked[c.lane] == nil {
			started[id]--
			c.take(1)
			continue
		}
		standing := Standing{Place: len(standings) + 1}
		attempts := c.waiting[c.index].count - c.taken // past the horizon, skip all of the job's attempts at once
		simulated++
		if simulated <= horizon {
			attempts = 1
			standing.NotBefore = f.earliest(c.lane)
			standing.Start = f.schedule(c.lane)
			standing.NotBefore = max(standing.NotBefore, standing.Start)
		}
		if _, seen := standings[id]; !seen {
			standings[id] = standing
		}
		c.take(attempts)
	}
	return standings
}
