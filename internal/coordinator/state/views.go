package state

import (
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/route"
)

// Views answers clients' questions. It changes nothing but caches.
type Views struct {
	*shared
	nodes   *Nodes
	jobs    *Jobs
	results resultsReader
	queue   queueReader
	planner planner
}

// resultsReader is what Views needs of Files.
type resultsReader interface {
	nextPlace(*entry) (job.Place, *node, bool)
	windingDown(*entry) bool
}

// queueReader is what Views needs of the Queue.
type queueReader interface {
	decision(job.ID) *route.Decision
	waitReason(unit) (reason, cause string)
}

// planner is the Dispatcher's picture of the swarm, and of when jobs will start.
type planner interface {
	world() scheduler.World
	currentStandings(all bool) standings
	planCards(scheduler.World) *scheduler.CardPlan
}

// clock gives a time of day, with the date if it is over 20 hours ago.
func clock(t, now time.Time) string {
	if now.Sub(t) > 20*time.Hour {
		return t.Local().Format("Jan 2 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}
