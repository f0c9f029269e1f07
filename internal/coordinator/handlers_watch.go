package coordinator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// updatePause is the time between two updates to a client, during which changes accumulate.
const updatePause = 100 * time.Millisecond

// watchHandlers answers the call with which a console follows the whole swarm.
type watchHandlers struct {
	loop     *loop
	archive  *archive
	watchers watchers
	browser  *browser
}

func (h watchHandlers) register(s *wire.Server) { clientapi.Watch.Serve(s, h.watch) }

func (h watchHandlers) watch(ctx context.Context, _ wire.None, stream wire.Stream[wire.None, clientapi.Update]) error {
	w := newWatcher(h.browser.overview)
	h.loop.post(func(s *state.State) {
		h.watchers[w] = true
		h.browser.adjustPace(s)
	})
	defer h.loop.post(func(*state.State) { delete(h.watchers, w) })
	listing, err := h.archive.activeAndRecent(ctx, watchedHistory)
	if err != nil {
		return err
	}
	first := listing.ByAge()
	h.loop.post(func(s *state.State) { w.begin(s, first) })
	for {
		var update clientapi.Update
		if err := h.loop.until(ctx, func(s *state.State) bool { return w.fill(s, &update) }); err != nil {
			return err
		}
		if err := h.addArchived(ctx, &update); err != nil {
			return err
		}
		for _, jobs := range wire.Pages(update.Jobs, jobsPerMessage) {
			update.Jobs = jobs
			if err := stream.Send(update); err != nil {
				return err
			}
			update = clientapi.Update{} // only the first message has more than jobs
		}
		time.Sleep(updatePause)
	}
}

// addArchived gives an update the rows of those of its GoneJobs that are only archived.
func (h watchHandlers) addArchived(ctx context.Context, update *clientapi.Update) error {
	found := map[job.ID]bool{}
	err := h.archive.sendRows(ctx, update.GoneJobs, nil, func(rows []clientapi.Job) error {
		for _, row := range rows {
			found[row.Ref.Job] = true
		}
		update.Jobs = append(update.Jobs, rows...)
		return nil
	})
	if len(found) > 0 {
		update.GoneJobs = slices.DeleteFunc(update.GoneJobs, func(id job.ID) bool { return found[id] })
		slices.SortStableFunc(update.Jobs, func(a, b clientapi.Job) int { return cmp.Compare(a.Ref.Job, b.Ref.Job) })
	}
	return err
}
