package coordinator

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// loadTasks brings tasks that have ended back from the store, so that they can be asked about.
func (c *coordinator) loadTasks(ctx context.Context, refs ...job.Ref) {
	for _, ref := range refs {
		if ref.Task == job.Whole {
			continue
		} else if _, err := asking(c, c.state.Views.Progress)(ctx, ref); err == nil {
			continue
		}
		c.awaitStore(ctx)
		if found, _ := c.store.Tasks(ctx, ref.Job, ref.Task, ref.Task); len(found) == 1 { // if not, the state says that there is none
			c.post(func() { c.state.Jobs.CacheTask(found[0]) })
		}
	}
}

func (c *coordinator) taskRows(ctx context.Context, id job.ID, tasks []job.Task, stored []store.Task) ([]clientapi.Job, error) {
	if tasks == nil {
		for _, t := range stored {
			tasks = append(tasks, t.Ref.Task)
		}
	}
	return peek(ctx, c, func(s *state.State) []clientapi.Job { return s.Views.TaskRows(id, tasks, stored) })
}

// listTasks sends the tasks of an array that a query picks, a page at a time.
func (c *coordinator) listTasks(ctx context.Context, q clientapi.JobQuery, request *jobspec.Request, send func([]clientapi.Job) error) error {
	c.awaitStore(ctx)
	var page []job.Task
	left := cmp.Or(q.Limit, math.MaxInt)
	for index := range request.Tasks.All() {
		if page = append(page, job.Task(index)); len(page) < jobsPerMessage && index != request.Tasks.Max() {
			continue
		}
		stored, storeErr := c.store.Tasks(ctx, q.Ref.Job, page[0], page[len(page)-1])
		rows, err := c.taskRows(ctx, q.Ref.Job, page, stored)
		rows = slices.DeleteFunc(rows, func(row clientapi.Job) bool { return len(q.States) > 0 && !slices.Contains(q.States, row.State) })
		rows = rows[:min(len(rows), left)]
		if err := cmp.Or(storeErr, err, send(rows)); err != nil || len(rows) == left {
			return err
		}
		page, left = nil, left-len(rows)
	}
	return nil
}

func (c *coordinator) ended(ctx context.Context, r clientapi.EndedRequest, stream wire.Stream[clientapi.EndedRequest, []clientapi.Job]) error {
	for {
		var turns int64
		var last bool
		if err := c.until(ctx, func() bool {
			turns, last = c.state.Views.Turns(r.Job)
			return turns > r.Turn || last || !r.Follow
		}); err != nil {
			return err
		}
		c.awaitStore(ctx)
		stored, err := c.store.EndedTasks(ctx, r.Job, r.Turn)
		if err != nil || len(stored) == 0 && (last || !r.Follow) {
			return err
		}
		if len(stored) == 0 { // they were retried since, or the disk is full
			time.Sleep(updatePause)
			continue
		}
		rows, err := c.taskRows(ctx, r.Job, nil, stored)
		if err := cmp.Or(err, stream.Send(rows)); err != nil {
			return err
		}
		r.Turn = stored[len(stored)-1].Run.Turn
	}
}
