package coordinator

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/route"
)

// jobsPerMessage keeps a list of jobs within a frame, and a long list from holding up the loop.
const jobsPerMessage = 1000

// jobHandlers answers the calls that read jobs, and those behind Slurm's commands.
type jobHandlers struct {
	loop    *loop
	archive *archive
}

func (h jobHandlers) register(s *wire.Server) {
	clientapi.Jobs.Serve(s, h.jobs)
	clientapi.Listing.Serve(s, h.listing)
	clientapi.Show.Answer(s, h.show)
	clientapi.Recent.Answer(s, h.recent)
	clientapi.Follow.Serve(s, h.follow)
	clientapi.Ended.Serve(s, h.ended)
	clientapi.Records.Serve(s, h.records)
	clientapi.Machines.Answer(s, h.machines)
	clientapi.Control.Answer(s, h.control)
}

func (h jobHandlers) jobs(
	ctx context.Context, q clientapi.JobQuery, stream wire.Stream[clientapi.JobQuery, []clientapi.Job],
) error {
	return h.sendRows(ctx, q, (*state.Views).Listed, stream.Send)
}

func (h jobHandlers) listing(
	ctx context.Context, q clientapi.JobQuery, stream wire.Stream[clientapi.JobQuery, string],
) error {
	var lines []byte
	var tree describe.JobTree
	now := time.Now()
	return h.sendRows(ctx, q, (*state.Views).ListedByFamily, func(rows []clientapi.Job) error {
		lines = lines[:0]
		for i := range rows {
			lines = describe.AppendListed(lines, &rows[i], tree.Next(&rows[i]), now)
		}
		return stream.Send(string(lines))
	})
}

// lister returns the jobs that a query selects, in some order.
type lister func(*state.Views, clientapi.JobQuery) ([]job.Ref, error)

// sendRows sends the rows that a query selects, a page at a time. send must not keep the slice, which is reused.
func (h jobHandlers) sendRows(
	ctx context.Context, q clientapi.JobQuery, list lister, send func([]clientapi.Job) error,
) error {
	if q.Ref != nil {
		h.archive.loadTasks(ctx, *q.Ref)
		if request := h.arrayRequest(ctx, *q.Ref); request != nil {
			return h.sendTaskRows(ctx, q, request, send)
		}
	}
	refs, err := ask(ctx, h.loop, func(s *state.State) ([]job.Ref, error) { return list(s.Views, q) })
	if err != nil {
		return err
	}
	var rows []clientapi.Job
	for page := range slices.Chunk(refs, jobsPerMessage) {
		buffer := slices.Grow(rows[:0], len(page)) // allocate outside the loop
		rows, err = ask(ctx, h.loop, func(s *state.State) ([]clientapi.Job, error) {
			return s.Views.AppendRows(buffer, page, q.States), nil
		})
		if err != nil {
			return err
		}
		if q.Ref != nil && len(rows) == 1 {
			h.archive.addLineOf(ctx, &rows[0])
		}
		if err := send(rows); err != nil {
			return err
		}
	}
	return nil
}

// arrayRequest returns the job's request if ref names a whole array, and otherwise nil.
func (h jobHandlers) arrayRequest(ctx context.Context, ref job.Ref) *jobspec.Request {
	if ref.Task != job.Whole {
		return nil
	}
	request, err := ask(ctx, h.loop, func(s *state.State) (*jobspec.Request, error) { return s.Jobs.Request(ref.Job) })
	if err != nil || len(request.Tasks) == 0 {
		return nil
	}
	return request
}

// sendTaskRows sends the tasks of an array that a query selects, a page at a time.
func (h jobHandlers) sendTaskRows(
	ctx context.Context, q clientapi.JobQuery, request *jobspec.Request, send func([]clientapi.Job) error,
) error {
	h.archive.catchUp(ctx)
	excluded := func(row clientapi.Job) bool { return len(q.States) > 0 && !slices.Contains(q.States, row.State) }
	remaining := cmp.Or(q.Limit, math.MaxInt)
	var page []job.Task
	for index := range request.Tasks.All() {
		page = append(page, job.Task(index))
		if len(page) < jobsPerMessage && index != request.Tasks.Max() {
			continue
		}
		rows, err := h.archive.page(ctx, q.Ref.Job, page)
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, excluded)
		rows = rows[:min(len(rows), remaining)]
		remaining -= len(rows)
		if err := send(rows); err != nil || remaining == 0 {
			return err
		}
		page = nil
	}
	return nil
}

func (h jobHandlers) show(ctx context.Context, ref job.Ref) (clientapi.JobDetail, error) {
	h.archive.loadTasks(ctx, ref)
	detail, err := ask(ctx, h.loop, func(s *state.State) (clientapi.JobDetail, error) { return s.Views.JobDetail(ref) })
	if err == nil {
		h.archive.addLineOf(ctx, &detail.Job)
	}
	if err != nil || detail.Decision != nil {
		return detail, err
	}
	h.archive.catchUp(ctx)
	if detail.Tasks != nil {
		spread, _ := h.archive.store.Spread(ctx, ref.Job) // the other details are worth showing without it
		detail.Spread, _ = h.archive.rows(ctx, ref.Job, spread)
	}
	detail.Decision, err = h.archive.store.Decision(ctx, ref.Job)
	if detail.Decision == nil { // the job ended while it was queued
		detail.Decision = &route.Decision{Action: route.Queue, Basis: route.Rule, Type: detail.Type, Why: detail.Reason}
	}
	return detail, err
}

func (h jobHandlers) recent(ctx context.Context, _ wire.None) ([]clientapi.Request, error) {
	return ask(ctx, h.loop, func(s *state.State) ([]clientapi.Request, error) { return s.Views.RecentRequests(), nil })
}

func (h jobHandlers) follow(ctx context.Context, ref job.Ref, stream wire.Stream[job.Ref, clientapi.Job]) error {
	h.archive.loadTasks(ctx, ref)
	var sent clientapi.Job
	for {
		row, err := h.awaitChange(ctx, ref, sent)
		if err != nil {
			return err
		}
		if err := stream.Send(row); err != nil || row.Settled() {
			return err
		}
		sent = row
		if row.Tasks != nil { // an array may change thousands of times a second
			h.loop.untilOrTimeout(ctx, updatePause, func(s *state.State) bool { return s.Jobs.Over(ref.Job) })
		}
	}
}

// awaitChange returns a job's row as soon as it differs from last.
func (h jobHandlers) awaitChange(ctx context.Context, ref job.Ref, last clientapi.Job) (clientapi.Job, error) {
	var row clientapi.Job
	var notFound error
	err := h.loop.until(ctx, func(s *state.State) bool {
		row, notFound = s.Views.Progress(ref)
		return notFound != nil || !reflect.DeepEqual(row, last)
	})
	if err != nil {
		return clientapi.Job{}, err
	}
	return row, notFound
}

func (h jobHandlers) ended(
	ctx context.Context, r clientapi.EndedRequest, stream wire.Stream[clientapi.EndedRequest, []clientapi.Job],
) error {
	for {
		var over bool
		err := h.loop.until(ctx, func(s *state.State) bool {
			var turns int64
			turns, over = s.Views.Turns(r.Job)
			return turns > r.Turn || over || !r.Follow
		})
		if err != nil {
			return err
		}
		h.archive.catchUp(ctx)
		stored, err := h.archive.store.EndedTasks(ctx, r.Job, r.Turn)
		switch {
		case err != nil:
			return err
		case len(stored) == 0 && (over || !r.Follow):
			return nil
		case len(stored) == 0: // the tasks have been retried since, or the disk is full
			time.Sleep(updatePause)
			continue
		}
		rows, err := h.archive.rows(ctx, r.Job, stored)
		if err != nil {
			return err
		}
		if err := stream.Send(rows); err != nil {
			return err
		}
		r.Turn = stored[len(stored)-1].Run.Turn
	}
}
