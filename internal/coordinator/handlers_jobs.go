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
	return h.sendRows(ctx, q, (*state.Listing).ByAge, stream.Send)
}

func (h jobHandlers) listing(
	ctx context.Context, q clientapi.JobQuery, stream wire.Stream[clientapi.JobQuery, string],
) error {
	var lines []byte
	var tree describe.JobTree
	now := time.Now()
	return h.sendRows(ctx, q, (*state.Listing).ByFamily, func(rows []clientapi.Job) error {
		lines = lines[:0]
		for i := range rows {
			lines = describe.AppendListed(lines, &rows[i], tree.Next(&rows[i]), now)
		}
		return stream.Send(string(lines))
	})
}

// sendRows sends the rows that a query selects, a page at a time. send must not keep the slice, which is reused.
func (h jobHandlers) sendRows(
	ctx context.Context, q clientapi.JobQuery, order func(*state.Listing) []job.ID, send func([]clientapi.Job) error,
) error {
	if q.Ref != nil {
		return h.sendRowsOfRef(ctx, q, send)
	}
	listing, err := h.archive.list(ctx, q)
	if err != nil {
		return err
	}
	return h.archive.sendRows(ctx, order(listing), q.States, send)
}

// sendRowsOfRef sends the row of a job or task or, for a whole array, those of its tasks.
func (h jobHandlers) sendRowsOfRef(ctx context.Context, q clientapi.JobQuery, send func([]clientapi.Job) error) error {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, *q.Ref); err != nil {
		return err
	}
	var request *jobspec.Request
	row, err := ask(ctx, h.loop, func(s *state.State) (clientapi.Job, error) {
		request, _ = s.Jobs.Request(q.Ref.Job)
		return s.Views.Job(*q.Ref)
	})
	switch {
	case err != nil:
		return err
	case row.Tasks != nil:
		return h.sendTaskRows(ctx, q, request, send)
	case len(q.States) > 0 && !slices.Contains(q.States, row.State):
		return send(nil)
	}
	h.archive.addLine(request, &row)
	return send([]clientapi.Job{row})
}

// sendTaskRows sends the tasks of an array that a query selects, a page at a time.
func (h jobHandlers) sendTaskRows(
	ctx context.Context, q clientapi.JobQuery, request *jobspec.Request, send func([]clientapi.Job) error,
) error {
	h.loop.catchUp(ctx)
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
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, ref); err != nil {
		return clientapi.JobDetail{}, err
	}
	detail, err := ask(ctx, h.loop, func(s *state.State) (clientapi.JobDetail, error) { return s.Views.JobDetail(ref) })
	if err == nil {
		h.archive.addLineOf(ctx, &detail.Job)
		err = h.addRelatives(ctx, &detail)
	}
	if err != nil || detail.Decision != nil {
		return detail, err
	}
	h.loop.catchUp(ctx)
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

// addRelatives adds the details that depend on other jobs, which may be archived.
func (h jobHandlers) addRelatives(ctx context.Context, detail *clientapi.JobDetail) error {
	descendants, err := h.archive.list(ctx, clientapi.JobQuery{Under: &detail.Ref})
	if err != nil {
		return err
	}
	detail.Descendants = len(descendants.ByAge())
	if detail.Request.Options.IsGang() {
		detail.Scaling, err = h.archive.scaling(ctx, detail.Type)
	}
	return err
}

// recent lists the last few different commands, newest first.
func (h jobHandlers) recent(ctx context.Context, _ wire.None) (requests []clientapi.Request, err error) {
	const lookBack, maxListed, maxLength = 1000, 100, 4096
	ids, err := h.archive.latest(ctx, lookBack)
	if err != nil {
		return nil, err
	}
	slices.Reverse(ids)
	listed := map[[2]string]bool{}
	for some := range slices.Chunk(ids, jobsPerPin) {
		found, err := askPinned(ctx, h.loop, some, func(s *state.State) ([]clientapi.Request, error) {
			return s.Views.Requests(some), nil
		})
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			if key := [2]string{r.Type, r.Command}; !listed[key] && len(r.Command) <= maxLength {
				listed[key] = true
				if requests = append(requests, r); len(requests) == maxListed {
					return requests, nil
				}
			}
		}
	}
	return requests, nil
}

func (h jobHandlers) follow(ctx context.Context, ref job.Ref, stream wire.Stream[job.Ref, clientapi.Job]) error {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, ref); err != nil {
		return err
	}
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
	p := h.loop.newPin()
	defer p.release()
	if err := p.add(ctx, r.Job); err != nil {
		return err
	}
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
		h.loop.catchUp(ctx)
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
