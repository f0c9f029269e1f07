package coordinator

import (
	"context"
	"strings"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/files/blob"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// archive reads what is in the store but not in memory: archived jobs, ended tasks, routing decisions and the tails of
// logs. It runs outside the loop. Its methods about one job need that job pinned.
type archive struct {
	loop  *loop
	store *store.Store
	// content has the lists of --each.
	content blob.Store
	lists   array.Lists
}

// rows returns a row for each of an array's stored tasks.
func (a *archive) rows(ctx context.Context, id job.ID, stored []store.Task) ([]clientapi.Job, error) {
	var tasks []job.Task
	for _, t := range stored {
		tasks = append(tasks, t.Ref.Task)
	}
	return a.taskRows(ctx, id, tasks, stored)
}

// page returns a row for each of some tasks of an array, whether or not they have ended. tasks must be sorted.
func (a *archive) page(ctx context.Context, id job.ID, tasks []job.Task) ([]clientapi.Job, error) {
	stored, err := a.store.Tasks(ctx, id, tasks[0], tasks[len(tasks)-1])
	if err != nil {
		return nil, err
	}
	return a.taskRows(ctx, id, tasks, stored)
}

func (a *archive) taskRows(ctx context.Context, id job.ID, tasks []job.Task, stored []store.Task) ([]clientapi.Job, error) {
	var request *jobspec.Request
	rows, err := ask(ctx, a.loop, func(s *state.State) ([]clientapi.Job, error) {
		request, _ = s.Jobs.Request(id)
		return s.Views.TaskRows(id, tasks, stored), nil
	})
	for i := 0; err == nil && i < len(rows); i++ {
		a.addLine(request, &rows[i])
	}
	return rows, err
}

// maxShownLine bounds the line of a task in its row, so that a page of rows fits in a frame.
const maxShownLine = 4096

// addLine gives the row of a task its lines of the --each list, if its job has one.
func (a *archive) addLine(request *jobspec.Request, row *clientapi.Job) {
	if request == nil || request.Batch == 0 || row.Ref.Task == job.Whole {
		return
	}
	first := (int64(row.Ref.Task) - 1) * int64(request.Batch)
	if lines, err := a.lists.Lines(a.content.Path(request.Files.List.Hash), first, request.Batch); err == nil {
		row.Params = array.Params{{Name: "line", Value: text.Clip(strings.Join(lines, "\n"), maxShownLine)}}
	}
}

// addLineOf is addLine for a caller that does not have the request.
func (a *archive) addLineOf(ctx context.Context, row *clientapi.Job) {
	if id := row.Ref.Job; row.Ref.Task != job.Whole {
		request, _ := ask(ctx, a.loop, func(s *state.State) (*jobspec.Request, error) { return s.Jobs.Request(id) })
		a.addLine(request, row)
	}
}

// tail returns the stored end of an attempt's log.
func (a *archive) tail(ctx context.Context, key job.Key) ([]joblog.Chunk, error) {
	a.loop.catchUp(ctx)
	return a.store.Tail(ctx, key)
}
