package coordinator

import (
	"context"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
)

// archive reads what is in the store but not in memory: ended tasks, routing decisions and the tails of logs. It runs
// outside the loop.
type archive struct {
	loop  *loop
	store *store.Store
}

// catchUp waits until all changes so far are in the store, or have failed to be saved. Call it before reading.
func (a *archive) catchUp(ctx context.Context) {
	_, _ = change(ctx, a.loop, func(*state.State) (struct{}, error) { return struct{}{}, nil })
}

// loadTasks puts the ended tasks among refs back into memory, so that the state can answer questions about them. It
// skips a task that cannot be read, which the state then reports as unknown.
func (a *archive) loadTasks(ctx context.Context, refs ...job.Ref) {
	for _, ref := range refs {
		if ref.Task == job.Whole || a.inMemory(ctx, ref) {
			continue
		}
		a.catchUp(ctx)
		if found, _ := a.store.Tasks(ctx, ref.Job, ref.Task, ref.Task); len(found) == 1 {
			a.loop.post(func(s *state.State) { s.Jobs.CacheTask(found[0]) })
		}
	}
}

func (a *archive) inMemory(ctx context.Context, ref job.Ref) bool {
	_, err := ask(ctx, a.loop, func(s *state.State) (clientapi.Job, error) { return s.Views.Progress(ref) })
	return err == nil
}

// rows returns a row for each of an array's stored tasks.
func (a *archive) rows(ctx context.Context, id job.ID, stored []store.Task) ([]clientapi.Job, error) {
	var tasks []job.Task
	for _, t := range stored {
		tasks = append(tasks, t.Ref.Task)
	}
	return ask(ctx, a.loop, func(s *state.State) ([]clientapi.Job, error) {
		return s.Views.TaskRows(id, tasks, stored), nil
	})
}

// page returns a row for each of some tasks of an array, whether or not they have ended. tasks must be sorted.
func (a *archive) page(ctx context.Context, id job.ID, tasks []job.Task) ([]clientapi.Job, error) {
	stored, err := a.store.Tasks(ctx, id, tasks[0], tasks[len(tasks)-1])
	if err != nil {
		return nil, err
	}
	return ask(ctx, a.loop, func(s *state.State) ([]clientapi.Job, error) {
		return s.Views.TaskRows(id, tasks, stored), nil
	})
}

// tail returns the stored end of an attempt's log.
func (a *archive) tail(ctx context.Context, key job.Key) ([]joblog.Chunk, error) {
	a.catchUp(ctx)
	return a.store.Tail(ctx, key)
}
