package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/route"
)

// talliedRuns is how many outcomes of one kind of work are kept for a node.
const talliedRuns = 20

// tallies holds how arrays, and the jobs of each type, have lately fared on each node.
type tallies map[workKey]map[string]*tally

type workKey struct {
	array   job.ID
	jobType string
}

type tally struct {
	checks.Outcomes
	at time.Time
}

// tally takes the ending of an attempt. Untyped jobs are not alike, and a pinned one says nothing about its node.
func (s *State) tally(n *node, u unit, state job.State, how string) {
	key := workKey{jobType: u.Request.Type}
	if u.isArray() {
		key = workKey{array: u.ID}
	}
	if key.jobType == route.DefaultType || n.isCluster() && state == job.Done || u.Request.Options.Node != "" || state != job.Done && state != job.Failed && state != job.Timeout {
		return
	}
	if s.tallies[key] == nil {
		s.tallies[key] = map[string]*tally{}
	}
	t := cmp.Or(s.tallies[key][n.Name], &tally{})
	s.tallies[key][n.Name], t.at, t.Ended = t, s.now, stats.Push(t.Ended, state == job.Done, talliedRuns)
	if state == job.Done {
		t.Times = stats.Push(t.Times, u.Result.Work, talliedRuns)
	} else {
		t.Failed, t.How = u.ref(), how
	}
}

func (all tallies) forget(node string) {
	for _, byNode := range all {
		delete(byNode, node)
	}
}

// work returns the tallies that still say something, with the tasks that are running. Those of an array last as long as it does.
func (s *State) work() (all []checks.Work) {
	for key, byNode := range s.tallies {
		e := s.active[key.array]
		maps.DeleteFunc(byNode, func(_ string, t *tally) bool { return e == nil && s.now.Sub(t.at) > evidenceLasts })
		if len(byNode) == 0 {
			delete(s.tallies, key)
			continue
		}
		work := checks.Work{Array: key.array, Type: key.jobType, ByNode: map[string]checks.Outcomes{}}
		for name, t := range byNode {
			work.ByNode[name] = t.Outcomes
		}
		for _, u := range cmp.Or(e, &entry{}).liveTasks() {
			if outcomes := work.ByNode[u.Node]; u.State == job.Running {
				outcomes.Running = append(outcomes.Running, s.now.Sub(u.Started))
				work.ByNode[u.Node] = outcomes
			}
		}
		all = append(all, work)
	}
	slices.SortFunc(all, func(a, b checks.Work) int { return cmp.Or(cmp.Compare(a.Array, b.Array), cmp.Compare(a.Type, b.Type)) })
	return all
}
