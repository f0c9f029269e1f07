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

// tallies holds how each array, and the jobs of each type, have recently fared on each node. The checks compare
// nodes by them.
type tallies map[workKey]map[string]*tally

// workKey has one of its fields set.
type workKey struct {
	array   job.ID
	jobType string
}

type tally struct {
	checks.Outcomes
	at time.Time
}

func (all tallies) add(end ending, now time.Time) {
	e, n, succeeded := end.unit.job, end.attempt.node, end.state == job.Done
	key := workKey{jobType: e.Request.Type}
	if e.isArray() {
		key = workKey{array: e.ID}
	}
	switch {
	case key.jobType == route.DefaultType, e.Request.Options.Node != "": // these cannot be compared across nodes
		return
	case succeeded && n.isCluster(), !succeeded && end.state != job.Failed && end.state != job.Timeout:
		return
	}
	if all[key] == nil {
		all[key] = map[string]*tally{}
	}
	t := cmp.Or(all[key][n.Name], &tally{})
	all[key][n.Name] = t
	t.at = now
	t.Succeeded = stats.Push(t.Succeeded, succeeded, talliedRuns)
	if succeeded {
		t.Times = stats.Push(t.Times, end.unit.run.Result.Work, talliedRuns)
	} else {
		t.LastFailed, t.FailureReason = end.unit.ref(), end.how
	}
}

func (all tallies) forget(node string) {
	for _, byNode := range all {
		delete(byNode, node)
	}
}

// work drops old tallies, and returns the rest with the tasks that are running. An active array's never grow old.
func (all tallies) work(jobs *Jobs, now time.Time) (works []checks.Work) {
	for key, byNode := range all {
		array := jobs.active[key.array]
		maps.DeleteFunc(byNode, func(_ string, t *tally) bool { return array == nil && now.Sub(t.at) > evidenceLasts })
		if len(byNode) == 0 {
			delete(all, key)
			continue
		}
		work := checks.Work{Array: key.array, Type: key.jobType, ByNode: map[string]checks.Outcomes{}}
		for name, t := range byNode {
			work.ByNode[name] = t.Outcomes
		}
		if array != nil {
			addRunning(work.ByNode, array, now)
		}
		works = append(works, work)
	}
	slices.SortFunc(works, func(a, b checks.Work) int {
		return cmp.Or(cmp.Compare(a.Array, b.Array), cmp.Compare(a.Type, b.Type))
	})
	return works
}

func addRunning(byNode map[string]checks.Outcomes, array *entry, now time.Time) {
	for _, u := range array.activeTasks() {
		if u.run.State == job.Running {
			outcomes := byNode[u.run.Node]
			outcomes.Running = append(outcomes.Running, now.Sub(u.run.Started))
			byNode[u.run.Node] = outcomes
		}
	}
}
