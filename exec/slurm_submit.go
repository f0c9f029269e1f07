package exec

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/statedir"
	"hecate/internal/slurm"
)

const (
	// arrayQuietTime is how long no new task of an array must have arrived before its tasks are submitted.
	arrayQuietTime = 300 * time.Millisecond
	// retryPause follows a submission that Slurm could not take for now. It doubles up to maxRetryPause.
	retryPause    = 10 * time.Second
	maxRetryPause = 5 * time.Minute
)

// due returns the next tasks to submit together, in order of index. The group that has waited longest goes first.
func (s *Slurm) due() (tasks []*task) {
	if time.Now().Before(s.submitAt) {
		return nil
	}
	// All three are keyed by the array's name, or by the directory of a job that is not an array.
	unsubmitted := map[string][]*task{}
	submitted := map[string]bool{}
	pending := map[string]bool{} // some submitted task has not begun
	for _, t := range s.tasks {
		name := cmp.Or(t.spec.Batch.Array, t.spec.Dir)
		if t.piece == nil {
			unsubmitted[name] = append(unsubmitted[name], t)
			continue
		}
		submitted[name] = true
		pending[name] = pending[name] || !t.begun
	}
	for name, group := range unsubmitted {
		batch := group[0].spec.Batch
		switch {
		case batch.Array != "" && stillArriving(group):
		// A second piece would exceed the array's limit, and a small one would only lengthen Slurm's queue.
		case batch.Limit > 0 && submitted[name], pending[name] && len(group) < s.pieceSize()/2:
			for _, t := range group {
				t.hold("it goes to Slurm with the next piece of its array", time.Time{})
			}
		case tasks == nil || byAge(slices.MinFunc(group, byAge), slices.MinFunc(tasks, byAge)) < 0:
			tasks = group
		}
	}
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.spec.Batch.Index, b.spec.Batch.Index) })
	return tasks
}

func byAge(a, b *task) int { return a.addedAt.Compare(b.addedAt) }

// stillArriving reports whether to wait for more tasks of an array. The oldest task waits at most retryPause.
func stillArriving(group []*task) bool {
	oldest, newest := slices.MinFunc(group, byAge), slices.MaxFunc(group, byAge)
	return time.Since(newest.addedAt) < arrayQuietTime && time.Since(oldest.addedAt) < retryPause
}

func (s *Slurm) pieceSize() int {
	if s.limits == nil {
		return 1
	}
	return min(s.limits.Tasks, cmp.Or(s.maxTasks, s.limits.Tasks))
}

// assignIndices returns the tasks that fit in one piece, with their Slurm indices set. Tasks keep their own indices
// if Slurm allows numbers that high, and are otherwise numbered from the first.
func (s *Slurm) assignIndices(tasks []*task) []*task {
	if tasks[0].spec.Batch.Array == "" || s.limits.Indices < 1 {
		tasks[0].index = keeper.PlainIndex
		return tasks[:1]
	}
	tasks = tasks[:min(len(tasks), s.pieceSize())]
	base, most := int64(0), int64(s.limits.Indices)
	if tasks[len(tasks)-1].spec.Batch.Index >= most {
		base = tasks[0].spec.Batch.Index
	}
	for i, t := range tasks {
		if t.spec.Batch.Index-base >= most {
			return tasks[:i]
		}
		t.index = strconv.FormatInt(t.spec.Batch.Index-base, 10)
	}
	return tasks
}

// submit runs sbatch for each piece that is due.
func (s *Slurm) submit(ctx context.Context) {
	for ctx.Err() == nil {
		var tasks []*task
		s.locked(func() { tasks = s.due() })
		if len(tasks) == 0 || slurm.Submitting(s.lock) {
			return
		}
		if s.limits == nil && tasks[0].spec.Batch.Array != "" {
			limits, err := s.client.Limits(ctx)
			s.locked(func() { s.setLimits(limits, err) })
			if err != nil {
				return
			}
		}
		dir := filepath.Join(tasks[0].spec.Batch.Stage, "pieces", statedir.NewID())
		p := &piece{dir: dir, tasks: map[string]*task{}}
		var options []string
		s.locked(func() { options = s.fill(p, tasks) })
		if options == nil {
			continue
		}
		// Without this file, the job gets only Slurm's own variables.
		_ = statedir.WriteFile(filepath.Join(p.dir, keeper.EnvName), []byte(strings.Join(s.client.Env(), "\x00")))
		answer := s.client.Submit(ctx, p.script(), options, tasks[0].spec.Traits, s.lock)
		if ctx.Err() == nil {
			s.locked(func() { s.handleAnswer(p, answer) })
		}
	}
}

func (s *Slurm) setLimits(limits slurm.Limits, err error) {
	if err == nil {
		s.limits = &limits
		return
	}
	s.postpone(noAnswerReason(err.Error()))
}

// noAnswerReason is what a waiting task shows after a call to Slurm has failed with a message, which may be empty.
func noAnswerReason(message string) string {
	return strings.TrimSuffix("Slurm does not answer; hecate will try again: "+message, ": ")
}

// postpone backs off from sbatch, and shows the reason on every task that is yet to be submitted.
func (s *Slurm) postpone(reason string) {
	s.backoff = min(max(2*s.backoff, retryPause), maxRetryPause)
	s.submitAt = time.Now().Add(s.backoff)
	for _, t := range s.tasks {
		if t.id() == "" && !t.begun {
			t.hold(reason, time.Time{})
		}
	}
}

// retrySoon cuts a back-off short, after a change that may let a submission through.
func (s *Slurm) retrySoon() {
	if soon := time.Now().Add(retryPause); s.submitAt.After(soon) {
		s.submitAt = soon
	}
}

// refuseIfHopeless rejects a piece and the rest of its array, and reports that, if waiting cannot help. That is so
// once the piece has twice hit a limit on the user's own jobs while the user had none. idle says that squeue has just
// listed no job of the user's.
func (s *Slurm) refuseIfHopeless(p *piece, idle bool) bool {
	if p.ownLimit == "" {
		return false
	}
	refused := slices.Collect(maps.Values(p.tasks))[0]
	if !idle {
		refused.refusedIdle = false
		return false
	}
	if !refused.refusedIdle { // a job may have ended between sbatch and squeue
		refused.refusedIdle = true
		s.submitAt = time.Time{}
		return false
	}
	array := refused.spec.Batch.Array
	note := "no job of yours is queued there, so waiting would not help: " + p.ownLimit
	for _, t := range slices.Collect(maps.Values(s.tasks)) {
		if t == refused || array != "" && t.spec.Batch.Array == array && t.piece == nil {
			s.end(t, Result{Ending: Refused, Note: note})
		}
	}
	return true
}

// fill puts the tasks that are still wanted into a piece, and writes its files. It returns sbatch's options, or nil
// if there is nothing to submit.
func (s *Slurm) fill(p *piece, tasks []*task) []string {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return s.tasks[t.spec.Dir] != t })
	if len(tasks) == 0 {
		return nil
	}
	tasks = s.assignIndices(tasks)
	for _, t := range tasks {
		p.add(t)
	}
	s.pieces[p.dir] = p
	if err := p.write(tasks); err != nil {
		for _, t := range tasks {
			s.end(t, Result{Ending: Exited, Code: 126, Note: "it could not be staged for Slurm: " + err.Error()})
		}
		return nil
	}
	return p.sbatchOptions(tasks)
}

// handleAnswer acts on sbatch's answer for a piece.
func (s *Slurm) handleAnswer(p *piece, answer slurm.Answer) {
	s.pollSoon()
	switch answer.Kind {
	case slurm.Accepted:
		s.backoff = 0
		delete(s.abandoned, p.script())
		s.markSubmitted(p, answer.ID)
	case slurm.Refused:
		for _, t := range slices.Collect(maps.Values(p.tasks)) {
			s.end(t, Result{Ending: Refused, Note: answer.Said})
		}
	case slurm.Full:
		s.postpone("it waits for room under a limit on submitted jobs: " + answer.Said)
		if len(p.tasks) > 1 { // try half as many at once
			s.maxTasks = len(p.tasks) / 2
			s.submitAt, s.backoff = time.Time{}, 0
		} else if answer.OwnLimit() {
			p.ownLimit = answer.Said
		}
		p.misses = missesToResubmit - 1
	case slurm.Unknown:
		s.postpone(noAnswerReason(answer.Said))
	}
}

func (s *Slurm) cancelPending(ctx context.Context) {
	var ids []string
	s.locked(func() { ids, s.toCancel = s.toCancel, nil })
	if len(ids) == 0 {
		return
	}
	if err := s.client.Cancel(ctx, ids); err != nil {
		s.locked(func() { s.toCancel = append(s.toCancel, ids...) })
	}
}
