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
	addedAt  time.Time
	changed  chan struct{} // signals a change of holding or begun
	done     chan struct{} // closed once result is set

	// piece is nil until the task is submitted. index is its Slurm index within the piece.
	piece   *piece
	index   string
	holding Holding
	begun   bool
	// refusedIdle is set if the last submission hit a limit while the user had no jobs.
	refusedIdle bool
	// state is how Slurm says that the task ended, or empty. goneAt is when Slurm was first seen to be done with it.
	state  slurm.State
	goneAt time.Time
	// signalledAt is when a result was first found that shows a signal, whose cause only Slurm knows.
	signalledAt time.Time
	// endedAt is when a result was first found while part of the log was still missing.
	endedAt time.Time
	result  Result

	usage   Usage
	usageAt time.Time
}

// id returns Slurm's id for the task, or "" if that is not known.
func (t *task) id() string {
	if t.piece == nil {
		return ""
	}
	return t.piece.taskID(t.index)
}

// hold records why the task has not begun. The caller holds the executor's mu.
func (t *task) hold(reason string, start time.Time) {
	if holding := (Holding{ID: t.id(), Reason: reason, Start: start}); holding != t.holding {
		t.holding = holding
		concurrent.Wake(t.changed)
	}
}

// begin records that the task's keeper has started. The caller holds the executor's mu.
func (t *task) begin() {
	t.begun = true
	t.holding = Holding{ID: cmp.Or(t.id(), keeper.SlurmID(t.spec.Dir))} // sbatch's answer may have been lost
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
		if begun || holding != (Holding{}) { // a refused task was never held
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

// Cancel works even without Slurm's controller. A running keeper polls for the request, and a task that has not
// begun is prevented from starting.
func (t *task) Cancel() {
	s := t.executor
	_ = os.WriteFile(filepath.Join(t.spec.Dir, keeper.CancelName), nil, 0o600)
	prevented := keeper.PreventStart(t.spec.Dir)
	s.locked(func() {
		switch {
		case s.tasks[t.spec.Dir] != t:
			return
		case t.id() != "":
			s.toCancel = append(s.toCancel, t.id())
		case t.piece != nil:
			t.piece.withdrawn = append(t.piece.withdrawn, t.index)
		}
		if prevented {
			s.end(t, Result{Ending: Cancelled})
		}
	})
}

// usageAge is how long the usage that was read from the keeper's file is cached.
const usageAge = 15 * time.Second

// Inspect returns no process ids, because the processes are on another machine.
func (t *task) Inspect() (usage Usage, pids []int) {
	stale := false
	t.executor.locked(func() {
		usage = t.usage
		stale = time.Since(t.usageAt) > usageAge
		if stale {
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

// end records a task's final result, and deletes the files that only Slurm needed.
func (s *Slurm) end(t *task, result Result) {
	_ = Record(t.spec.Dir, result) // if this fails, a later agent derives the result again
	_ = os.Remove(filepath.Join(t.spec.Dir, keeper.SpecName))
	s.leavePiece(t)
	s.retrySoon()
	delete(s.tasks, t.spec.Dir)
	t.result = result
	close(t.done)
}
