package coordinator

import (
	"context"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// updatePause is the time between two updates to a client, during which changes accumulate.
const updatePause = 100 * time.Millisecond

// watchHandlers answers the call with which a console follows the whole swarm.
type watchHandlers struct {
	loop     *loop
	watchers watchers
	browser  *browser
}

func (h watchHandlers) register(s *wire.Server) { clientapi.Watch.Serve(s, h.watch) }

func (h watchHandlers) watch(ctx context.Context, _ wire.None, stream wire.Stream[wire.None, clientapi.Update]) error {
	w := newWatcher(h.browser.overview)
	h.loop.post(func(s *state.State) {
		h.watchers.add(s, w)
		h.browser.adjustPace(s)
	})
	defer h.loop.post(func(*state.State) { delete(h.watchers, w) })
	for {
		var update clientapi.Update
		if err := h.loop.until(ctx, func(s *state.State) bool { return w.fill(s, &update) }); err != nil {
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
