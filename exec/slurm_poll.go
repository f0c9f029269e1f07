package exec

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/slurm"
)

const (
	// The pause between squeues grows by half each time, from minPollPause to maxPollPause.
	minPollPause = 2 * time.Second
	maxPollPause = time.Minute
	// missesToResubmit is how many squeues must lack a piece whose sbatch gave no answer before it is submitted again.
	missesToResubmit = 2
	// accountedPerPoll bounds the calls to Slurm's accounting after one squeue.
	accountedPerPoll = 10
)

// pollSoon resets the back-off of squeue.
func (s *Slurm) pollSoon() {
	s.pollPause = minPollPause
	soonest := time.Now().Add(loopPeriod)
	if allowed := s.polledAt.Add(minPollPause); allowed.After(soonest) {
		soonest = allowed
	}
	if s.pollAt.IsZero() || soonest.Before(s.pollAt) {
		s.pollAt = soonest
	}
}

// poll runs squeue if it is due, and updates the submitted tasks.
func (s *Slurm) poll(ctx context.Context) {
	var asked []*task
	unsubmitted := func(t *task) bool { return t.piece == nil }
	s.locked(func() {
		if len(s.pieces) == 0 {
			s.pollAt = time.Time{}
		} else if !time.Now().Before(s.pollAt) {
			asked = slices.DeleteFunc(slices.Collect(maps.Values(s.tasks)), unsubmitted)
		}
	})
	if len(asked) == 0 || slurm.Submitting(s.lock) {
		return
	}
	entries, err := s.client.Queue(ctx)
	var forgotten []*task
	s.locked(func() {
		s.polledAt = time.Now()
		s.pollAt = s.polledAt.Add(s.pollPause)
		s.pollPause = min(s.pollPause*3/2, maxPollPause)
		asked = slices.DeleteFunc(asked, unsubmitted)
		if err == nil {
			forgotten = s.applyQueue(entries, asked)
			return
		}
		for _, t := range asked {
			if !t.begun {
				t.hold(noAnswerReason(err.Error()), time.Time{})
			}
		}
	})
	for _, t := range forgotten[:min(len(forgotten), accountedPerPoll)] {
		var id string
		s.locked(func() { id = t.id() })
		state := s.client.Accounted(ctx, id)
		s.locked(func() { t.state = state })
	}
}

// queueKey identifies a task in squeue's output.
type queueKey struct{ job, index string }

// applyQueue updates the asked tasks from squeue's entries. It returns the tasks that have just vanished from the
// queue with no sign of how they ended.
func (s *Slurm) applyQueue(entries []slurm.Entry, asked []*task) (forgotten []*task) {
	listed := map[queueKey]slurm.Entry{}
	for _, e := range entries {
		listed[queueKey{e.Job, cmp.Or(e.Index, keeper.PlainIndex)}] = e
		if p := s.pieces[filepath.Dir(e.Script)]; p != nil && p.id == "" {
			s.markSubmitted(p, e.Job)
		} else if s.abandoned[e.Script] && !e.State.Ended() {
			s.toCancel = append(s.toCancel, e.Job)
			delete(s.abandoned, e.Script)
		}
	}
	unconfirmed := map[*piece]bool{}
	for _, t := range asked {
		e, found := listed[queueKey{t.piece.id, t.index}]
		switch {
		case t.piece.id == "":
			unconfirmed[t.piece] = true
		case e.State.Ended():
			t.state = e.State
			t.goneAt = cmp.Or(t.goneAt, time.Now())
		case !found && t.goneAt.IsZero():
			t.goneAt = time.Now()
			if t.loggedState() == "" {
				forgotten = append(forgotten, t)
			}
		case e.State == "PENDING" && !t.begun:
			t.hold(slurm.Explain(e.Reason), e.Start)
		case found && !t.begun:
			t.hold("it is starting", time.Time{})
		}
	}
	idle := !slices.ContainsFunc(entries, func(e slurm.Entry) bool { return !e.State.Ended() })
	for p := range unconfirmed {
		if !s.refuseIfHopeless(p, idle) {
			s.handleUnlisted(p)
		}
	}
	return forgotten
}

// handleUnlisted deals with a piece that has no id and that squeue did not list. After enough misses its tasks are
// submitted again, unless they have begun.
func (s *Slurm) handleUnlisted(p *piece) {
	if id := slurm.Submitted(p.dir, false).ID; id != "" {
		s.markSubmitted(p, id)
		return
	}
	p.misses++
	if p.misses < missesToResubmit {
		return
	}
	for _, t := range slices.Collect(maps.Values(p.tasks)) {
		if _, begun := Began(t.spec.Dir); begun {
			t.goneAt = cmp.Or(t.goneAt, time.Now())
		} else {
			s.leavePiece(t)
		}
	}
}
