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
	// A streak is complete after streakLength failures in a row, each within quickFailure of its start.
	streakLength = 3
	quickFailure = 10 * time.Second
	// coolOff is how long a node is set aside before it gets another chance.
	coolOff = 5 * time.Minute
	// evidenceLasts is how long an outcome on one node says something about another.
	evidenceLasts = 10 * time.Minute
)

// failureStreak keeps a node that fails every job at once from using up the queue. A complete streak sets the node
// aside only if the same work does better elsewhere.
type failureStreak struct {
	failures []failure
	// setAside says why the node gets no jobs, or is empty. After retryAt it gets another chance.
	setAside string
	retryAt  time.Time
}

func (s *failureStreak) complete() bool { return len(s.failures) >= streakLength }

func (s *failureStreak) last() failure { return s.failures[len(s.failures)-1] }

type failure struct {
	work string
	// sameCommand is set if work is the command itself, and not only its type or its array.
	sameCommand bool
	ref         job.Ref
	how         string
	took        time.Duration
	at          time.Time
}

// outlivedAfter is how long the same work must run elsewhere to be doing better than this failure.
func (f failure) outlivedAfter() time.Duration { return max(10*f.took, 100*time.Millisecond) }

// outcomes holds the latest outcome of each kind of work, by node.
type outcomes map[string]map[string]outcome

type outcome struct {
	succeeded bool
	at        time.Time
}

func (o outcomes) set(work, node string, latest outcome) {
	if o[work] == nil {
		o[work] = map[string]outcome{}
	}
	o[work][node] = latest
}

func (o outcomes) expire(now time.Time) {
	for work, byNode := range o {
		maps.DeleteFunc(byNode, func(_ string, last outcome) bool { return now.Sub(last.at) > evidenceLasts+coolOff })
		if len(byNode) == 0 {
			delete(o, work)
		}
	}
}

// work names the kind of work that a job does. Jobs without a type are alike only if their commands are.
func (e *entry) work() string {
	switch {
	case e.isArray():
		return "array " + e.ID.String()
	case e.Request.Type != route.DefaultType:
		return "type " + e.Request.Type
	}
	return e.Request.Command()
}

// updateStreak does not count a pinned job's failure, since that may be someone debugging the node.
func (h *Health) updateStreak(end ending) {
	if end.state != job.Done && end.state != job.Failed {
		return
	}
	e, n, took := end.unit.job, end.attempt.node, end.unit.run.Result.Work
	h.outcomes.set(e.work(), n.Name, outcome{succeeded: end.state == job.Done, at: h.now})
	if end.state == job.Done || took > quickFailure {
		n.streak.failures = nil
	} else if e.Request.Options.Node == "" {
		f := failure{
			work: e.work(), sameCommand: e.Request.Type == route.DefaultType && !e.isArray(),
			ref: end.unit.ref(), how: end.how, took: took, at: h.now,
		}
		n.streak.failures = stats.Push(n.streak.failures, f, streakLength)
		if n.streak.complete() {
			h.alarms.set(h.now.Add(f.outlivedAfter()+time.Millisecond), e.ID)
		}
	}
	h.reviewStreaks()
}

func (h *Health) ringAlarms() { h.alarms.ring(h.now, func(job.ID) { h.reviewStreaks() }) }

func (h *Health) reviewStreaks() {
	for _, n := range h.nodes.all() {
		h.reviewStreak(n)
	}
}

// reviewStreak sets a node aside, or takes it back.
func (h *Health) reviewStreak(n *node) {
	s := &n.streak
	if s.setAside != "" && len(s.failures) > 0 && !h.now.Before(s.retryAt) {
		s.failures = s.failures[1:] // one more failure sets it aside again
	}
	evidence := h.evidenceAgainst(n)
	if (evidence == "") == (s.setAside == "") {
		return
	}
	s.setAside, s.retryAt = evidence, h.now.Add(coolOff)
	h.effects.showNode(n)
	h.effects.needPlan(atOnce)
}

// evidenceAgainst says why a node's failures are its own fault, or returns "".
func (h *Health) evidenceAgainst(n *node) string {
	if !n.streak.complete() {
		return ""
	}
	var elsewhere string
	for _, f := range n.streak.failures {
		elsewhere = h.didBetter(n, f)
		if elsewhere == "" {
			return ""
		}
	}
	last := n.streak.last()
	return fmt.Sprintf("its last %d jobs failed at once (job %s: %s after %s), but the same work %s",
		len(n.streak.failures), last.ref, last.how, units.Duration(last.took), elsewhere)
}

// didBetter says where a failure's work went better, or returns "". A type's success counts only if it came after
// the streak began, since the type's code may have changed.
func (h *Health) didBetter(n *node, f failure) string {
	since := n.streak.failures[0].at
	if f.sameCommand {
		since = since.Add(-evidenceLasts)
	}
	outlives := func(a *attempt) bool {
		u, ok := a.runningUnit()
		return ok && u.job.work() == f.work && h.now.Sub(u.run.Started) > f.outlivedAfter()
	}
	for _, other := range h.nodes.all() {
		last, known := h.outcomes[f.work][other.Name]
		switch {
		case other == n || known && !last.succeeded:
		case known && !last.at.Before(since):
			return "succeeded on " + other.Name
		case slices.ContainsFunc(other.sortedAttempts(), outlives):
			return "keeps running on " + other.Name
		}
	}
	return ""
}
