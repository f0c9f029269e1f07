package exec

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/concurrent"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm"
)

// task is an attempt under Slurm. The executor's mu guards the fields after done.
type task struct {
	executor *Slurm
	spec     Spec
	came     time.Time
	changed  chan struct{}
	done     chan struct{} // closed once result is set

	// piece is nil until it is submitted, as index.
	piece   *piece
	index   string
	holding Holding
	begun   bool
	// refusedIdle is set if its last submission met a limit while the user had no jobs.
	refusedIdle bool
	// state is how Slurm says that it ended, or empty. goneAt is when Slurm was first seen to be done with it.
	state  slurm.State
	goneAt time.Time
	// doubted is when its keeper's result was found, if that needs Slurm's word.
	doubted time.Time
	// endedAt is when its result was first found, with part of its log still missing.
	endedAt time.Time
	result  Result

	usage   Usage
	usageAt time.Time
}

// id is Slurm's.
func (t *task) id() string {
	if t.piece == nil || t.piece.id == "" {
		return ""
	} else if t.index == keeper.PlainIndex {
		return t.piece.id
	}
	return t.piece.id + "_" + t.index
}

// hold says why it has not begun. Like begin and end, it is called with mu held.
func (t *task) hold(reason string, start time.Time) {
	if holding := (Holding{ID: t.id(), Reason: reason, Start: start}); holding != t.holding {
		t.holding = holding
		concurrent.Wake(t.changed)
	}
}

func (t *task) begin() {
	t.begun, t.holding = true, Holding{ID: cmp.Or(t.id(), keeper.SlurmID(t.spec.Dir))} // sbatch's answer may have been lost
	concurrent.Wake(t.changed)
}

// AwaitStart implements Held.
func (t *task) AwaitStart(ctx context.Context, tell func(Holding)) (begun bool) {
	for ended := false; !begun && !ended; {
		select {
		case <-ctx.Done():
			return false
		case <-t.done:
			ended = true
		case <-t.changed:
		}
		var holding Holding
		t.executor.locked(func() { holding, begun = t.holding, t.begun })
		if begun || holding != (Holding{}) { // one that was refused has never been held
			tell(holding)
		}
	}
	return begun
}

func (t *task) Wait(ctx context.Context) (Result, error) {
	select {
	case <-t.done:
		return t.result, nil
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
}

func (*task) Ended() bool { return false }

// Cancel works without Slurm's controller too: a keeper looks for the request, and one that has not begun never will.
func (t *task) Cancel() {
	s := t.executor
	_ = os.WriteFile(filepath.Join(t.spec.Dir, keeper.CancelName), nil, 0o600)
	forestalled := keeper.Forestall(t.spec.Dir)
	s.locked(func() {
		switch {
		case s.tasks[t.spec.Dir] != t:
			return
		case t.id() != "":
			s.unwanted = append(s.unwanted, t.id())
		case t.piece != nil:
			t.piece.withdrawn = append(t.piece.withdrawn, t.index)
		}
		if forestalled {
			s.end(t, Result{Ending: Cancelled})
		}
	})
}

// usageAge is how long what a keeper last wrote of its use is good for.
const usageAge = 15 * time.Second

// Inspect gives no process ids: they are another machine's.
func (t *task) Inspect() (usage Usage, pids []int) {
	stale := false
	t.executor.locked(func() {
		if usage, stale = t.usage, time.Since(t.usageAt) > usageAge; stale {
			t.usageAt = time.Now()
		}
	})
	if !stale {
		return usage, nil
	}
	data, _ := os.ReadFile(filepath.Join(t.spec.Dir, keeper.UsageName))
	if fresh, err := wire.Unmarshal[Usage](data); err == nil {
		t.executor.locked(func() { usage, t.usage = fresh, fresh })
	}
	return usage, nil
}

// end records a task's result for good, and clears away what only Slurm needed.
func (s *Slurm) end(t *task, result Result) {
	_ = Record(t.spec.Dir, result) // without it, a later agent works it out again
	_ = os.Remove(filepath.Join(t.spec.Dir, keeper.SpecName))
	s.leavePiece(t)
	s.retrySoon()
	delete(s.tasks, t.spec.Dir)
	t.result = result
	close(t.done)
}
