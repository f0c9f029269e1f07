package state

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
)

// alarms holds the times at which jobs must be reviewed, soonest first. An alarm that is no longer needed only
// causes a needless review.
type alarms []alarm

type alarm struct {
	at  time.Time
	job job.ID
}

func (a *alarms) set(at time.Time, id job.ID) {
	added := alarm{at, id}
	i, exists := slices.BinarySearchFunc(*a, added, func(x, y alarm) int {
		return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.job, y.job))
	})
	if !exists {
		*a = slices.Insert(*a, i, added)
	}
}

// next returns the zero time if there is no alarm.
func (a *alarms) next() time.Time {
	if len(*a) == 0 {
		return time.Time{}
	}
	return (*a)[0].at
}

// ring removes each alarm that is due, and calls review for its job. review may set alarms.
func (a *alarms) ring(now time.Time, review func(job.ID)) {
	for len(*a) > 0 && !now.Before((*a)[0].at) {
		id := (*a)[0].job
		*a = (*a)[1:]
		review(id)
	}
}
