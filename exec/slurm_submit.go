package exec

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
)

const (
	// gathering is how long an array's tasks must have stopped coming before they are submitted.
	gathering = 300 * time.Millisecond
	// retryPause follows a submission that Slurm could not take for now. It doubles up to mostRetryPause.
	retryPause     = 10 * time.Second
	mostRetryPause = 5 * time.Minute
)

// piece is one submission: a job, or part of an array.
type piece struct {
	dir   string
	tasks map[string]*task // by index
	// id is empty while it is not known whether Slurm has it. misses counts the squeues that then did not list it.
	id     string
	misses int
	// ownLimit is what sbatch said, if it refused a single job for a limit on the user's own jobs.
	ownLimit string
	// withdrawn holds the indices that were cancelled in that time.
	withdrawn []string
}

func (p *piece) script() string { return filepath.Join(p.dir, "hecate.sh") }

func (p *piece) output(index string) string { return filepath.Join(p.dir, "slurm-"+index+".out") }

// adopt takes up a task that an earlier executor had submitted, or had been about to.
func (s *Slurm) adopt(t *task, dir, index string) {
	if s.pieces[dir] == nil {
		s.pieces[dir] = &piece{dir: dir, tasks: map[string]*task{}, id: slurm.Submitted(dir, false).ID}
	}
	t.piece, t.index, s.pieces[dir].tasks[index] = s.pieces[dir], index, t
	s.pollSoon()
}

func (s *Slurm) leavePiece(t *task) {
	p := t.piece
	if p == nil {
		return
	}
	_, _ = os.Remove(filepath.Join(t.spec.Dir, keeper.PieceName)), os.Remove(filepath.Join(p.dir, keeper.Tasks, t.index))
	if delete(p.tasks, t.index); len(p.tasks) == 0 {
		delete(s.pieces, p.dir)
		if p.id == "" {
			s.strays[p.script()] = true
		}
		if os.Remove(filepath.Join(p.dir, keeper.Tasks)) == nil { // which fails while it has tasks that are yet to be adopted
			_ = os.RemoveAll(p.dir)
		}
	}
	t.piece = nil
}

// accept gives a piece its id.
func (s *Slurm) accept(p *piece, id string) {
	p.id = id
	for _, index := range p.withdrawn {
		s.unwanted = append(s.unwanted, (&task{piece: p, index: index}).id())
	}
	for _, t := range p.tasks {
		if !t.begun {
			t.hold(slurm.Explain("None"), time.Time{})
		}
	}
}

// due returns the tasks that are next to be submitted together, in order of index.
func (s *Slurm) due() (tasks []*task) {
	if time.Now().Before(s.submitAt) {
		return nil
	}
	arrays, waiting, running := map[string][]*task{}, map[string]bool{}, map[string]bool{}
	for _, t := range s.tasks {
		if name := cmp.Or(t.spec.Batch.Array, t.spec.Dir); t.piece == nil {
			arrays[name] = append(arrays[name], t)
		} else {
			waiting[name], running[name] = waiting[name] || !t.begun, true
		}
	}
	byAge := func(a, b *task) int { return a.came.Compare(b.came) }
	for name, group := range arrays {
		switch batch := group[0].spec.Batch; {
		case batch.Array != "" && time.Since(slices.MaxFunc(group, byAge).came) < gathering && time.Since(slices.MinFunc(group, byAge).came) < retryPause:
		case batch.Limit > 0 && running[name], waiting[name] && len(group) < s.pieceSize()/2: // a few more would only lengthen its queue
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

func (s *Slurm) pieceSize() int {
	if s.limits == nil {
		return 1
	}
	return min(s.limits.Tasks, cmp.Or(s.mostTasks, s.limits.Tasks))
}

// number gives the tasks that fit in one piece their indices: their own if Slurm allows those, and otherwise counted from the first.
func (s *Slurm) number(tasks []*task) []*task {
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

func (s *Slurm) submit(ctx context.Context) {
	for ctx.Err() == nil {
		var tasks []*task
		if s.locked(func() { tasks = s.due() }); len(tasks) == 0 || slurm.Submitting(s.lock) {
			return
		}
		if s.limits == nil && tasks[0].spec.Batch.Array != "" {
			limits, err := s.client.Limits(ctx)
			if s.locked(func() { s.learn(limits, err) }); err != nil {
				return
			}
		}
		p := &piece{dir: filepath.Join(tasks[0].spec.Batch.Stage, "pieces", statedir.NewID()), tasks: map[string]*task{}}
		var options []string
		if s.locked(func() { options = s.fill(p, tasks) }); options == nil {
			continue
		}
		// Without this file, the job gets only Slurm's own variables.
		_ = statedir.WriteFile(filepath.Join(p.dir, keeper.EnvName), []byte(strings.Join(s.client.Env(), "\x00")))
		answer := s.client.Submit(ctx, p.script(), options, tasks[0].spec.Traits, s.lock)
		if ctx.Err() == nil {
			s.locked(func() { s.answered(p, answer) })
		}
	}
}

func (s *Slurm) learn(limits slurm.Limits, err error) {
	if err == nil {
		s.limits = &limits
		return
	}
	s.postpone(unanswered(err.Error()))
}

func unanswered(said string) string {
	return strings.TrimSuffix("Slurm does not answer, and is tried again: "+said, ": ")
}

// postpone has no sbatch run for a while, and tells all that wait for one why.
func (s *Slurm) postpone(reason string) {
	s.backoff = min(max(2*s.backoff, retryPause), mostRetryPause)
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

// refuseForGood rejects a piece, and the rest of its array, once it has met a limit on the user's own
// jobs twice while the user had none: no wait would help. idle says that squeue has just listed none.
func (s *Slurm) refuseForGood(p *piece, idle bool) bool {
	if p.ownLimit == "" {
		return false
	}
	refused := slices.Collect(maps.Values(p.tasks))[0]
	if !idle {
		refused.refusedIdle = false
		return false
	}
	if !refused.refusedIdle { // a job may have ended between sbatch and squeue
		refused.refusedIdle, s.submitAt = true, time.Time{}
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

// fill lays a piece out with those of the tasks that are still wanted, and returns sbatch's options, or nil if there is nothing to submit.
func (s *Slurm) fill(p *piece, tasks []*task) []string {
	if tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return s.tasks[t.spec.Dir] != t }); len(tasks) == 0 {
		return nil
	}
	tasks = s.number(tasks)
	batch, indices := tasks[0].spec.Batch, make([]string, len(tasks))
	words := slices.Concat(batch.Keeper, []string{p.dir})
	for i, word := range words {
		words[i] = text.Quote(word)
	}
	err := errors.Join(os.MkdirAll(filepath.Join(p.dir, keeper.Tasks), 0o700), os.Mkdir(filepath.Join(p.dir, keeper.Events), 0o700),
		statedir.WriteFile(p.script(), []byte("#!/bin/sh\nexec "+strings.Join(words, " ")+"\n")))
	for i, t := range tasks {
		link := filepath.Join(p.dir, keeper.Tasks, t.index)
		t.piece, p.tasks[t.index], indices[i] = p, t, t.index
		err = cmp.Or(err, os.Symlink(t.spec.Dir, link), os.Symlink(link, filepath.Join(t.spec.Dir, keeper.PieceName)))
	}
	if s.pieces[p.dir] = p; err == nil {
		err = statedir.Sync(tasks[len(tasks)-1].spec.Dir) // a journalling file system then has the others too
	}
	if err != nil {
		for _, t := range tasks {
			s.end(t, Result{Ending: Exited, Code: 126, Note: "it could not be staged for Slurm: " + err.Error()})
		}
		return nil
	}
	// A job that Slurm ran again would be an attempt that started twice.
	options := append(slices.Clone(batch.Options), "--no-requeue", "--export=ALL", "--chdir="+p.dir)
	if indices[0] == keeper.PlainIndex {
		return append(options, "--output=slurm-job.out", "--error=slurm-job.out")
	}
	array := "--array=" + strings.Trim(text.Ranges(indices), "[]")
	if batch.Limit > 0 {
		array += "%" + strconv.Itoa(batch.Limit)
	}
	return append(options, "--output=slurm-%a.out", "--error=slurm-%a.out", array)
}

func (s *Slurm) answered(p *piece, answer slurm.Answer) {
	switch s.pollSoon(); answer.Kind {
	case slurm.Accepted:
		s.backoff = 0
		delete(s.strays, p.script())
		s.accept(p, answer.ID)
	case slurm.Refused:
		for _, t := range slices.Collect(maps.Values(p.tasks)) {
			s.end(t, Result{Ending: Refused, Note: answer.Said})
		}
	case slurm.Full:
		s.postpone("it waits for room under a limit on submitted jobs: " + answer.Said)
		if len(p.tasks) > 1 {
			s.mostTasks, s.submitAt, s.backoff = len(p.tasks)/2, time.Time{}, 0
		} else if answer.OwnLimit() {
			p.ownLimit = answer.Said
		}
		p.misses = certainty - 1
	case slurm.Unknown:
		s.postpone(unanswered(answer.Said))
	}
}

func (s *Slurm) cancelUnwanted(ctx context.Context) {
	var ids []string
	if s.locked(func() { ids, s.unwanted = s.unwanted, nil }); len(ids) == 0 {
		return
	}
	if err := s.client.Cancel(ctx, ids); err != nil {
		s.locked(func() { s.unwanted = append(s.unwanted, ids...) })
	}
}
