package state

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
)

// alarms holds the times at which jobs are to be reviewed, soonest first. One for no
// job is for the nodes under suspicion. One that has become needless does no harm.
type alarms []alarm

type alarm struct {
	at  time.Time
	job job.ID
}

func (a *alarms) set(at time.Time, id job.ID) {
	added := alarm{at, id}
	i, exists := slices.BinarySearchFunc(*a, added, func(x, y alarm) int { return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.job, y.job)) })
	if !exists {
		*a = slices.Insert(*a, i, added)
	}
}

func (a *alarms) next() time.Time {
	if len(*a) == 0 {
		return time.Time{}
	}
	return (*a)[0].at
}

func (s *State) ringAlarms() {
	for len(s.alarms) > 0 && !s.now.Before(s.alarms[0].at) {
		id := s.alarms[0].job
		if s.alarms = s.alarms[1:]; s.jobs[id] != nil {
			s.review(s.jobs[id])
		} else if id == 0 {
			s.reviewSuspicions()
		}
	}
}
