package coordinator

import (
	"context"
	"os"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// greetHandlers answers the calls that open a client's connection, and those about the table's file. Like all handlers,
// they run outside the loop, each call in its own goroutine.
type greetHandlers struct {
	loop    *loop
	links   *links
	table   *tableWatcher
	browser *browser
}

func (h greetHandlers) register(s *wire.Server) {
	clientapi.Greet.Answer(s, h.greet)
	clientapi.Resolve.Answer(s, h.resolve)
	clientapi.ReadTable.Answer(s, h.table.read)
	clientapi.WriteTable.Answer(s, h.table.write)
}

func (h greetHandlers) greet(ctx context.Context, g clientapi.Greeting) (clientapi.Overview, error) {
	if err := h.accept(g); err != nil {
		return clientapi.Overview{}, err
	}
	return ask(ctx, h.loop, func(s *state.State) (clientapi.Overview, error) { return h.welcome(s), nil })
}

// welcome returns the answer to a greeting.
func (h greetHandlers) welcome(s *state.State) clientapi.Overview {
	overview := h.browser.overview(s)
	overview.Now = time.Now()
	return overview
}

func (h greetHandlers) resolve(ctx context.Context, o clientapi.ResolveRequest) (clientapi.Resolution, error) {
	if err := h.accept(o.Greeting); err != nil {
		return clientapi.Resolution{}, err
	}
	p := h.loop.newPin()
	defer p.release()
	if err := p.addParents(ctx, o.Submission); err != nil {
		return clientapi.Resolution{}, err
	}
	return ask(ctx, h.loop, func(s *state.State) (clientapi.Resolution, error) {
		resolution, err := s.Admission.Resolve(o.Submission)
		resolution.Overview = h.welcome(s)
		return resolution, err
	})
}

// accept checks that the client means the coordinator's table, loads any edit of it, and adopts the client's ssh-agent.
func (h greetHandlers) accept(g clientapi.Greeting) error {
	if g.Table != "" && !h.table.isAt(g.Table) {
		return wire.Invalid.Errorf("the running coordinator uses %s, not %s; run `hecate stop` first (jobs go on)",
			h.table.path, g.Table)
	}
	h.table.reload()
	if _, err := os.Stat(g.AuthSock); err == nil {
		h.loop.post(func(*state.State) { h.links.useAuthSock(g.AuthSock) })
	}
	return nil
}
