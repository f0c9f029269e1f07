package coordinator

import (
	"context"
	"errors"
	"slices"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/fetch"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// fileHandlers answers the calls that fetch the files that jobs have written.
type fileHandlers struct {
	loop      *loop
	transfers *transfers
}

func (h fileHandlers) register(s *wire.Server) {
	clientapi.Get.Serve(s, h.get)
	clientapi.Unclaimed.Answer(s, h.unclaimed)
	clientapi.Places.Serve(s, h.sendPlaces)
	clientapi.ListFiles.Serve(s, h.list)
	clientapi.ReadFile.Serve(s, h.read)
	clientapi.StartedWith.Serve(s, h.startedWith)
	clientapi.Received.Answer(s, h.received)
}

// get writes files into a directory on this machine.
func (h fileHandlers) get(
	ctx context.Context, r clientapi.GetRequest, stream wire.Stream[clientapi.GetRequest, clientapi.Fetching],
) error {
	p := h.loop.newPin()
	defer p.release()
	if err := p.add(ctx, r.Job); err != nil {
		return err
	}
	places, err := h.places(ctx, r)
	if err != nil {
		return err
	}
	var failures []error
	for _, place := range places {
		if place.Request.Files.Remote() {
			place = fetch.Unrooted(place)
		}
		f := h.transfers.intoUsersDirectory(fetch.Requested(r, place))
		f.OnEvent = func(event clientapi.Fetching) { _ = stream.Send(event) }
		failures = append(failures, ofNode(place.Place.Node, h.runFetch(ctx, f)))
	}
	return errors.Join(failures...)
}

// ofNode returns an error's message alone, or the client would take a node's broken connection for its own.
func ofNode(name string, err error) error {
	if errors.Is(err, wire.ErrBroken) {
		return wire.Failed.Errorf("%s, which has the files, stopped answering", name)
	}
	return wire.Failed.Wrap(err)
}

// runFetch runs a fetch, and tells the state what is left in its place.
func (h fileHandlers) runFetch(ctx context.Context, f *fetch.Fetch) (err error) {
	f.Source, err = h.transfers.source(ctx, f.Collection)
	if err != nil {
		return err
	}
	outcome, err := h.transfers.run(ctx, f)
	if err == nil {
		h.loop.post(func(s *state.State) { s.Files.Fetched(f.Ref(), "", outcome) })
	}
	return err
}

func (h fileHandlers) places(ctx context.Context, r clientapi.GetRequest) ([]clientapi.Collection, error) {
	if !r.HeldOnly {
		if err := h.loop.awaitNodes(ctx); err != nil {
			return nil, err
		}
	}
	return askPinned(ctx, h.loop, []job.ID{r.Job}, func(s *state.State) ([]clientapi.Collection, error) {
		return s.Files.Places(r)
	})
}

func (h fileHandlers) unclaimed(ctx context.Context, client string) ([]job.ID, error) {
	return ask(ctx, h.loop, func(s *state.State) ([]job.ID, error) { return s.Files.Unclaimed(client), nil })
}

func (h fileHandlers) sendPlaces(
	ctx context.Context, r clientapi.GetRequest, stream wire.Stream[clientapi.GetRequest, clientapi.Collection],
) error {
	places, err := h.places(ctx, r)
	for _, place := range places {
		if err := stream.Send(place); err != nil {
			return err
		}
	}
	return err
}

func (h fileHandlers) source(ctx context.Context, ref clientapi.PlaceRef) (_ fetch.Source, node string, _ error) {
	place, err := askPinned(ctx, h.loop, []job.ID{ref.Job}, func(s *state.State) (clientapi.Collection, error) {
		return s.Files.Place(ref)
	})
	if err != nil {
		return nil, "", err
	}
	source, err := h.transfers.source(ctx, place)
	return source, place.Place.Node, err
}

func (h fileHandlers) list(
	ctx context.Context, r clientapi.FileRequest, stream wire.Stream[clientapi.FileRequest, []workspace.File],
) error {
	source, node, err := h.source(ctx, r.Place)
	if err != nil {
		return err
	}
	return ofNode(node, source.List(ctx, r.Patterns, stream.Send))
}

func (h fileHandlers) read(
	ctx context.Context, r clientapi.FileRequest, stream wire.Stream[clientapi.FileRequest, sparse.Part],
) error {
	source, node, err := h.source(ctx, r.Place)
	if err != nil {
		return err
	}
	return ofNode(node, source.Read(ctx, r.File, r.Offset, sparse.Sink(stream.Send).For(r.Holes)))
}

func (h fileHandlers) startedWith(ctx context.Context, id job.ID, stream wire.Stream[job.ID, []blob.Entry]) error {
	request, err := askPinned(ctx, h.loop, []job.ID{id}, func(s *state.State) (*jobspec.Request, error) {
		return s.Jobs.Request(id)
	})
	if err != nil {
		return err
	}
	out := request.Out()
	entries := slices.DeleteFunc(h.transfers.startedWith(request), func(e blob.Entry) bool {
		return !workspace.Matches(out, e.Path)
	})
	const entriesPerMessage = 2000
	for batch := range slices.Chunk(entries, entriesPerMessage) {
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

func (h fileHandlers) received(ctx context.Context, r clientapi.FileReceipt) (wire.None, error) {
	if r.Outcome != nil {
		return changePinned(ctx, h.loop, []job.ID{r.Place.Job}, func(s *state.State) (wire.None, error) {
			s.Files.Fetched(r.Place, r.Client, *r.Outcome)
			return wire.None{}, nil
		})
	}
	source, _, err := h.source(ctx, r.Place)
	if err == nil {
		source.Acknowledge(ctx, r.Files)
	}
	return wire.None{}, err
}
