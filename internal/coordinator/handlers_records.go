package coordinator

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

type recordStream = wire.Stream[clientapi.RecordQuery, []clientapi.Record]

// recordsPerMessage keeps a batch of records, each of which has its job's command, within a frame.
const recordsPerMessage = 200

func (h jobHandlers) records(ctx context.Context, q clientapi.RecordQuery, stream recordStream) error {
	for refs := range slices.Chunk(q.Refs, jobsPerPin) {
		if err := h.sendRecords(ctx, q, refs, stream); err != nil {
			return err
		}
	}
	if len(q.Refs) > 0 {
		return nil
	}
	ids, err := h.archive.recorded(ctx, q)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(ids, jobsPerPin) {
		var refs []job.Ref
		for _, id := range some {
			refs = append(refs, id.Ref())
		}
		if err := h.sendRecords(ctx, q, refs, stream); err != nil {
			return err
		}
	}
	return nil
}

// sendRecords sends what a query selects of a few jobs or tasks.
func (h jobHandlers) sendRecords(ctx context.Context, q clientapi.RecordQuery, refs []job.Ref, stream recordStream) error {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, refs...); err != nil {
		return err
	}
	retired := map[job.ID]iter.Seq[int64]{}
	records, err := ask(ctx, h.loop, func(s *state.State) (all []clientapi.Record, _ error) {
		for _, ref := range refs {
			records, tasks := s.Views.Records(q, ref)
			if all = append(all, records...); tasks != nil {
				retired[ref.Job] = tasks
			}
		}
		return all, nil
	})
	if err != nil {
		return err
	}
	for page := range slices.Chunk(records, recordsPerMessage) {
		err = cmp.Or(err, stream.Send(page))
	}
	for id, tasks := range retired {
		err = cmp.Or(err, h.sendRetired(ctx, q, id, tasks, stream))
	}
	return err
}

// sendRetired sends the records of an array's tasks that are only in the store.
func (h jobHandlers) sendRetired(
	ctx context.Context, q clientapi.RecordQuery, id job.ID, all iter.Seq[int64], stream recordStream,
) error {
	var tasks []job.Task
	for n := range all {
		tasks = append(tasks, job.Task(n))
	}
	if len(tasks) > 0 {
		h.loop.catchUp(ctx)
	}
	for page := range slices.Chunk(tasks, recordsPerMessage) {
		stored, err := h.archive.store.Tasks(ctx, id, page[0], page[len(page)-1])
		if err != nil {
			return err
		}
		records, err := ask(ctx, h.loop, func(s *state.State) ([]clientapi.Record, error) {
			return s.Views.TaskRecords(q, id, page, stored), nil
		})
		if err = cmp.Or(err, stream.Send(records)); err != nil {
			return err
		}
	}
	return nil
}

func (h jobHandlers) machines(ctx context.Context, _ wire.None) ([]clientapi.Machine, error) {
	if err := h.loop.awaitNodes(ctx); err != nil {
		return nil, err
	}
	return ask(ctx, h.loop, func(s *state.State) ([]clientapi.Machine, error) { return s.Views.Machines(), nil })
}

func (h jobHandlers) control(ctx context.Context, r clientapi.ControlRequest) (wire.None, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, r.Ref); err != nil {
		return wire.None{}, err
	}
	var err error
	switch r.Action {
	case clientapi.Signal:
		err = h.loop.awaitNodes(ctx)
	case clientapi.Requeue, clientapi.RequeueHeld:
		err = p.addForAmendment(ctx, clientapi.Amendment{Ref: r.Ref})
	default:
	}
	if err != nil {
		return wire.None{}, err
	}
	return change(ctx, h.loop, func(s *state.State) (wire.None, error) { return wire.None{}, s.Admission.Control(r) })
}
