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
	h.archive.loadTasks(ctx, q.Refs...)
	refs, err := ask(ctx, h.loop, func(s *state.State) ([]job.Ref, error) { return s.Views.Recorded(q), nil })
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(refs, recordsPerMessage) {
		retired := map[job.ID]iter.Seq[int64]{}
		records, err := ask(ctx, h.loop, func(s *state.State) (all []clientapi.Record, _ error) {
			for _, ref := range batch {
				records, tasks := s.Views.Records(q, ref)
				if all = append(all, records...); tasks != nil {
					retired[ref.Job] = tasks
				}
			}
			return all, nil
		})
		for page := range slices.Chunk(records, recordsPerMessage) {
			err = cmp.Or(err, stream.Send(page))
		}
		for id, tasks := range retired {
			err = cmp.Or(err, h.sendRetired(ctx, q, id, tasks, stream))
		}
		if err != nil {
			return err
		}
	}
	return nil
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
		h.archive.catchUp(ctx)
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
	h.archive.loadTasks(ctx, r.Ref)
	if r.Action == clientapi.Signal {
		if err := h.loop.awaitNodes(ctx); err != nil {
			return wire.None{}, err
		}
	}
	return change(ctx, h.loop, func(s *state.State) (wire.None, error) { return wire.None{}, s.Admission.Control(r) })
}
