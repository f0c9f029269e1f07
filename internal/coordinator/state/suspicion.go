package state

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// A node is suspect after this many failures in a row, each within quickFailure.
	failuresInARow = 3
	quickFailure   = 10 * time.Second
	// outlived is the least that the same work must have run elsewhere to be doing better.
	outlived = 100 * time.Millisecond
	// coolOff is how long a node is set aside before it gets another chance.
	coolOff = 5 * time.Minute
	// evidenceLasts is how long an outcome on one node says something about another.
	evidenceLasts = 10 * time.Minute
)

// suspicion keeps a node that fails everything quickly from eating the queue. Its
// failures count against it only if the same work does better elsewhere.
type suspicion struct {
	failures []failure // in a row
	// evidence says why the node is set aside, or is empty.
	evidence string
	until    time.Time
}

type failure struct {
	work     string
	ref      job.Ref
	took     time.Duration
	at       time.Time
	how      string
	verbatim bool // work is the very command, not just its type
}

// outcomes holds the latest outcome of each kind of work, by node.
type outcomes map[string]map[string]outcome

type outcome struct {
	succeeded bool
	at        time.Time
}

// work names what a job does: its type or, since untyped jobs are not alike, its command.
func (e *entry) work() string {
	if e.isArray() {
		return "array " + e.ID.String()
	} else if e.Request.Type != route.DefaultType {
		return "type " + e.Request.Type
	}
	return e.Request.Command()
}

// judge takes the ending of an attempt. A pinned job's failure counts against no
// node: it may be someone finding out what is wrong there.
func (s *State) judge(n *node, u unit, state job.State, how string) {
	if state != job.Done && state != job.Failed {
		return
	}
	if s.outcomes[u.work()] == nil {
		s.outcomes[u.work()] = map[string]outcome{}
	}
	s.outcomes[u.work()][n.Name] = outcome{succeeded: state == job.Done, at: s.now}
	if state == job.Done || u.Result.Work > quickFailure {
		n.failures = nil
	} else if u.Request.Options.Node == "" {
		f := failure{work: u.work(), ref: u.ref(), took: u.Result.Work, at: s.now, how: how, verbatim: u.Request.Type == route.DefaultType && !u.isArray()}
		if n.failures = stats.Push(n.failures, f, failuresInARow); len(n.failures) == failuresInARow {
			s.alarms.set(s.now.Add(max(10*f.took, outlived)+time.Millisecond), 0)
		}
	}
	s.reviewSuspicions()
}

func (s *State) reviewSuspicions() {
	for _, n := range s.allNodes() {
		s.reviewSuspicion(n)
	}
}

// probing returns a unit as the router should see it. Where its work has just failed
// time after time counts as where it has failed itself: only a try elsewhere can
// show whether the node or the work is at fault.
func (s *State) probing(u unit) route.Job {
	j := u.routable()
	if j.Overdue = s.overdue(u.entry); u.limitedBy != "" && len(u.attempts) > 0 {
		j.Node = u.limitedBy
	} else {
		u.limitedBy = ""
	}
	for _, n := range s.allNodes() {
		if len(n.failures) >= failuresInARow && n.failures[len(n.failures)-1].work == u.work() && !slices.Contains(j.Failed, n.Name) {
			j.Failed = append(j.Failed, n.Name)
		}
	}
	return j
}

// reviewSuspicion sets a node aside, or takes it back.
func (s *State) reviewSuspicion(n *node) {
	if n.evidence != "" && len(n.failures) > 0 && !s.now.Before(n.until) {
		n.failures = n.failures[1:] // one more failure sets it aside again
	}
	evidence := ""
	if len(n.failures) >= failuresInARow {
		evidence = s.evidenceAgainst(n)
	}
	if (evidence == "") == (n.evidence == "") {
		return
	}
	n.evidence, n.until = evidence, s.now.Add(coolOff)
	s.showNode(n)
	s.needPlan(atOnce)
}

func (s *State) evidenceAgainst(n *node) string {
	var elsewhere string
	for _, f := range n.failures {
		if elsewhere = s.didBetter(n, f); elsewhere == "" {
			return ""
		}
	}
	last := n.failures[len(n.failures)-1]
	return fmt.Sprintf("its last %d jobs failed at once (job %s: %s after %s), but the same work %s",
		len(n.failures), last.ref, last.how, units.Duration(last.took), elsewhere)
}

// didBetter says where the work of a failure went better, or returns "". A type's
// success counts only if it came after the failures began: its code may have changed.
func (s *State) didBetter(n *node, f failure) string {
	since := n.failures[0].at
	if f.verbatim {
		since = since.Add(-evidenceLasts)
	}
	for _, other := range s.allNodes() {
		last, known := s.outcomes[f.work][other.Name]
		switch {
		case other == n || known && !last.succeeded:
		case known && !last.at.Before(since):
			return "succeeded on " + other.Name
		case slices.ContainsFunc(other.sortedAttempts(), func(a *attempt) bool { return s.outlives(a, f) }):
			return "keeps running on " + other.Name
		}
	}
	return ""
}

// outlives reports whether an attempt does the failure's work and has got well past where that failed.
func (s *State) outlives(a *attempt, f failure) bool {
	u, ok := s.unitOf(a)
	return ok && u.State == job.Running && u.work() == f.work && s.now.Sub(u.Started) > max(10*f.took, outlived)
}

func (o outcomes) expire(now time.Time) {
	for work, byNode := range o {
		maps.DeleteFunc(byNode, func(_ string, last outcome) bool { return now.Sub(last.at) > evidenceLasts+coolOff })
		if len(byNode) == 0 {
			delete(o, work)
		}
	}
}
