package coordinator

import (
	"context"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// nodeHandlers answers the calls that show, measure and drain nodes.
type nodeHandlers struct {
	loop    *loop
	links   *links
	browser *browser
}

func (h nodeHandlers) register(s *wire.Server) {
	clientapi.Nodes.Answer(s, h.nodes)
	clientapi.Inspect.Answer(s, h.inspect)
	clientapi.Cards.Answer(s, h.cards)
	clientapi.Locate.Answer(s, h.locate)
	clientapi.WaitingOn.Answer(s, h.waitingOn)
	clientapi.Drain.Answer(s, h.drain)
	switcher{h.loop, h.links}.register(s)
	clientapi.Measure.Answer(s, h.links.measure)
}

func (h nodeHandlers) nodes(ctx context.Context, _ wire.None) ([]clientapi.NodeDetail, error) {
	h.browser.refresh(ctx)
	if err := h.loop.awaitNodes(ctx); err != nil {
		return nil, err
	}
	return ask(ctx, h.loop, func(s *state.State) (all []clientapi.NodeDetail, _ error) {
		for _, name := range s.Views.NodeNames() {
			detail, _ := s.Views.NodeDetail(name)
			detail.Trend = nil
			if detail.Cluster != nil {
				s.Nodes.WantDetail(name)
			}
			all = append(all, detail)
		}
		return all, nil
	})
}

func (h nodeHandlers) inspect(ctx context.Context, node string) (clientapi.NodeDetail, error) {
	return ask(ctx, h.loop, func(s *state.State) (clientapi.NodeDetail, error) {
		s.Nodes.WantDetail(node)
		return s.Views.NodeDetail(node)
	})
}

func (h nodeHandlers) cards(ctx context.Context, _ wire.None) (clientapi.CardBoard, error) {
	return ask(ctx, h.loop, func(s *state.State) (clientapi.CardBoard, error) { return s.Views.Cards(), nil })
}

func (h nodeHandlers) locate(ctx context.Context, node string) (clientapi.Candidate, error) {
	return ask(ctx, h.loop, func(s *state.State) (clientapi.Candidate, error) { return s.Nodes.Locate(node) })
}

func (h nodeHandlers) waitingOn(ctx context.Context, node string) ([]job.ID, error) {
	return ask(ctx, h.loop, func(s *state.State) ([]job.ID, error) { return s.Files.WaitingOn(node) })
}

func (h nodeHandlers) drain(ctx context.Context, r clientapi.DrainRequest) ([]clientapi.Node, error) {
	if err := (sharingHandlers{loop: h.loop, links: h.links}).drainForAll(ctx, r); err != nil {
		return nil, err
	}
	if r.AllUsers { // the ledger alone holds such a drain, so that it ends for all users at once
		return ask(ctx, h.loop, func(s *state.State) ([]clientapi.Node, error) { return s.Views.Nodes(r.Nodes) })
	}
	return change(ctx, h.loop, func(s *state.State) ([]clientapi.Node, error) { return s.Drain(r) })
}
