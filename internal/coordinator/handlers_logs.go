package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

type logStream = wire.Stream[clientapi.LogRequest, clientapi.LogPart]

// logHandlers answers the calls for a job's output, its terminal and its channels.
type logHandlers struct {
	loop    *loop
	links   *links
	archive *archive
}

func (h logHandlers) register(s *wire.Server) {
	clientapi.Log.Serve(s, h.log)
	clientapi.Attach.Serve(s, h.attach)
	clientapi.Channel.Serve(s, h.openChannel)
}

// logSource says where an attempt's log is.
type logSource struct {
	state.Output
	// session is nil if the node is not connected.
	session *wire.Session
}

// awaitSource waits until the source of an attempt's log satisfies ready. Views.Output defines attempt and preferBegun.
func (h logHandlers) awaitSource(
	ctx context.Context, r clientapi.LogRequest, preferBegun bool, ready func(*state.State, logSource) bool,
) (logSource, error) {
	var src logSource
	var notFound error
	err := h.loop.until(ctx, func(s *state.State) bool {
		src = logSource{}
		src.Output, notFound = s.Views.Output(r.Ref, r.Attempt, r.Part, preferBegun)
		if src.Up {
			src.session = h.links.session(src.Node)
		}
		return notFound != nil || ready(s, src)
	})
	if err != nil {
		return logSource{}, err
	}
	return src, notFound
}

// connectedOrDown reports whether it is known if the source's node is reachable, which it is not just after a start.
func connectedOrDown(s *state.State, src logSource) bool {
	return src.session != nil || !s.Nodes.Starting()
}

func (h logHandlers) log(ctx context.Context, request clientapi.LogRequest, stream logStream) error {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, request.Ref); err != nil {
		return err
	}
	src, err := h.awaitSource(ctx, request, !request.Follow, connectedOrDown)
	if err != nil {
		return err
	}
	r := &logRelay{LogRequest: request, logs: h, stream: stream, remaining: math.MaxInt64}
	r.Attempt = src.Key.Attempt
	if request.Limit > 0 {
		r.remaining = request.Limit
	}
	return r.run(ctx)
}

func (h logHandlers) attach(ctx context.Context, first agentapi.Keys, stream wire.Stream[agentapi.Keys, []byte]) error {
	ref := first.Key.Ref
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, ref); err != nil {
		return err
	}
	src, err := h.awaitSource(ctx, clientapi.LogRequest{Ref: ref}, false, connectedOrDown)
	if err != nil {
		return err
	}
	if err := checkAttachable(ref, src); err != nil {
		return err
	}
	first.Key = src.Key
	err = h.relayTerminal(ctx, src.session, first, stream)
	if errors.Is(err, wire.ErrBroken) {
		return wire.TryLater.Errorf("the connection to %s was lost; job %s goes on", src.Node, ref)
	}
	return err
}

func checkAttachable(ref job.Ref, src logSource) error {
	const instead = "`hecate logs -f %[1]s` follows its output"
	switch {
	case src.Settled || src.Final:
		return wire.Ended.Errorf("job %s has ended; `hecate logs %[1]s` shows its output", ref)
	case src.Executor == route.Slurm:
		return fmt.Errorf("job %s is a Slurm batch job, and those have no terminal; "+instead, ref)
	case !src.Begun:
		return fmt.Errorf("job %s has not started yet", ref)
	case src.Executor != route.Tmux:
		return fmt.Errorf("job %s has no terminal, as it runs without --executor tmux; "+instead, ref)
	case src.session == nil:
		return wire.TryLater.Errorf("job %s is on %s, which is not connected", ref, src.Node)
	}
	return nil
}

// relayTerminal passes keys from the client to the node, and the terminal's output back.
func (h logHandlers) relayTerminal(
	ctx context.Context, node *wire.Session, first agentapi.Keys, client wire.Stream[agentapi.Keys, []byte],
) error {
	call, err := agentapi.Attach.Open(ctx, node, first)
	if err != nil {
		return err
	}
	defer call.Close()
	h.loop.spawn(func() {
		for keys := range client.More {
			_ = call.Send(keys) // Each reports a broken call
		}
	})
	return call.Each(client.Send)
}

func (h logHandlers) openChannel(ctx context.Context, request channel.Request) (io.ReadWriteCloser, error) {
	ref := request.Key.Ref
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, ref); err != nil {
		return nil, err
	}
	src, err := h.awaitSource(ctx, clientapi.LogRequest{Ref: ref}, false, func(s *state.State, src logSource) bool {
		return src.Final || src.Settled || src.Begun && connectedOrDown(s, src)
	})
	switch {
	case err != nil:
		return nil, err
	case src.Final || src.Settled:
		return nil, wire.Ended.Errorf("it has ended")
	case src.Executor == route.Slurm:
		return nil, errors.New("it runs on a cluster's compute node, where hecate has no agent")
	case src.session == nil:
		return nil, wire.Away.Errorf("%s is not connected", src.Node)
	}
	request.Key = src.Key
	link, err := agentapi.Channel.Open(ctx, src.session, request)
	if errors.Is(err, wire.ErrBroken) {
		return nil, wire.Away.Errorf("the connection to %s was lost", src.Node)
	}
	return link, err
}
