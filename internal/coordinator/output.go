package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/route"
)

// source is where a log is, with the connection to get it by, if there is one.
type source struct {
	state.Output
	session *wire.Session
}

// locate waits until the source of an attempt's log satisfies ready.
func (c *coordinator) locate(ctx context.Context, ref job.Ref, attempt int, begun bool, ready func(source) bool) (source, error) {
	var src source
	var missing error
	err := c.until(ctx, func() bool {
		src = source{}
		if src.Output, missing = c.state.Views.Output(ref, attempt, begun); src.Up {
			src.session = c.sessionOf(src.Node)
		}
		return missing != nil || ready(src)
	})
	if err != nil {
		return source{}, err
	}
	return src, missing
}

// relay sends one client a job's output, from its node or from the tail that is kept here.
type relay struct {
	clientapi.LogRequest
	c      *coordinator
	stream wire.Stream[clientapi.LogRequest, clientapi.LogPart]
	left   int64 // bytes that may still be sent
}

func (c *coordinator) log(ctx context.Context, request clientapi.LogRequest, stream wire.Stream[clientapi.LogRequest, clientapi.LogPart]) error {
	r := &relay{LogRequest: request, c: c, stream: stream, left: math.MaxInt64}
	if c.loadTasks(ctx, r.Ref); r.Limit > 0 {
		r.left = r.Limit
	}
	src, err := c.locate(ctx, r.Ref, r.Attempt, !r.Follow, func(src source) bool { return src.session != nil || !c.state.Nodes.Starting() })
	if err != nil {
		return err
	}
	for r.Attempt = src.Key.Attempt; ; r.Attempt, r.Offset = r.Attempt+1, 0 {
		if err := r.sendAttempt(ctx); err != nil || !r.Follow {
			return err
		}
		if src, err = r.await(ctx, func(src source) bool { return src.Settled || src.Superseded }); err != nil || !src.Superseded {
			return err
		}
	}
}

func (r *relay) await(ctx context.Context, ready func(source) bool) (source, error) {
	return r.c.locate(ctx, r.Ref, r.Attempt, false, ready)
}

// step is what a relay can do about a source.
type step int

const (
	finish step = iota
	awaitStart
	awaitNode
	readNode
	readTail
)

func (r *relay) next(src source) step {
	switch {
	case !src.Begun && r.Follow && !src.Final && !src.Settled:
		return awaitStart
	case !src.Begun, src.Silent, src.Final && src.Size > 0 && r.Offset >= src.Size:
		return finish
	case src.session != nil:
		return readNode
	case src.Final && (!r.Whole || src.Removed || r.Offset >= src.Size-joblog.TailSize):
		return readTail
	case r.Follow && src.Settled && !src.Final: // cancelled while its node is away
		return finish
	}
	return awaitNode
}

// sendAttempt sends what there is of one attempt's log or, when following, all that there will be.
func (r *relay) sendAttempt(ctx context.Context) error {
	var broken *wire.Session
	for last := awaitStart; ; {
		src, err := r.await(ctx, func(src source) bool {
			next := r.next(src)
			return next != awaitStart && (next != awaitNode || last != awaitNode) && (next != readNode || src.session != broken)
		})
		if err != nil {
			return err
		}
		switch last = r.next(src); {
		case last == readNode:
			if err = r.fromNode(ctx, src); !errors.Is(err, wire.ErrBroken) {
				return err
			}
			broken = src.session
		case last == readTail && src.Removed:
			return r.fromTail(ctx, src, src.Node+" has been removed")
		case last == readTail:
			return r.fromTail(ctx, src, src.Node+" is not connected")
		case last != awaitNode:
			return nil
		case !r.Follow:
			return fmt.Errorf("%s is not connected, and job %s's output is on its disk", src.Node, r.Ref)
		default:
			if err := r.notice(src.Node + " is not connected; the output resumes when it is"); err != nil {
				return err
			}
		}
	}
}

func (r *relay) fromNode(ctx context.Context, src source) error {
	request := agentapi.LogRequest{Key: src.Key, Offset: r.Offset, Follow: r.Follow}
	if r.Limit > 0 {
		request.Limit = r.left
	}
	err := agentapi.Log.Each(ctx, src.session, request, r.send)
	if err == nil && src.Final && r.left > 0 && r.Offset < src.Size {
		return r.fromTail(ctx, src, src.Node+" no longer has the log")
	}
	return err
}

func (r *relay) fromTail(ctx context.Context, src source, why string) error {
	had := r.Offset
	if r.Offset < 0 || r.Limit > 0 { // it asks for a part, and not for the rest
		had = 0
	}
	if r.Offset < 0 {
		r.Offset = max(0, src.Size+r.Offset)
	}
	r.c.awaitStore(ctx)
	tail, err := r.c.store.Tail(ctx, src.Key)
	if err != nil {
		return err
	}
	kept := src.Size
	if len(tail) > 0 {
		kept = tail[0].Offset
	}
	if kept > r.Offset {
		if err := r.notice(fmt.Sprintf("%s; %s of output is left out, as only the last 64 KB is kept here (for an array, of its first 100 failures)", why, units.Bytes(kept-had))); err != nil {
			return err
		}
	}
	return r.send(joblog.Slice(tail, r.Offset, r.Offset+min(r.left, src.Size)))
}

func (r *relay) send(chunks []joblog.Chunk) error {
	for _, chunk := range chunks {
		r.Offset, r.left = chunk.End(), r.left-int64(len(chunk.Data))
	}
	return r.stream.Send(clientapi.LogPart{Attempt: r.Attempt, Chunks: chunks})
}

func (r *relay) notice(words string) error {
	return r.stream.Send(clientapi.LogPart{Attempt: r.Attempt, Notice: words})
}

func (c *coordinator) attach(ctx context.Context, first agentapi.Keys, stream wire.Stream[agentapi.Keys, []byte]) error {
	ref := first.Key.Ref
	src, err := c.locate(ctx, ref, 0, false, func(src source) bool { return src.session != nil || !c.state.Nodes.Starting() })
	switch {
	case err != nil:
		return err
	case src.Settled || src.Final:
		return fmt.Errorf("job %s has ended; `hecate logs %[1]s` shows its output", ref)
	case src.Executor == route.Slurm:
		return fmt.Errorf("job %s is a Slurm batch job, and those have no terminal; `hecate logs -f %[1]s` follows its output", ref)
	case !src.Begun:
		return fmt.Errorf("job %s has not started yet", ref)
	case src.Executor != route.Tmux:
		return fmt.Errorf("job %s has no terminal, as it runs without --executor tmux; `hecate logs -f %[1]s` follows its output", ref)
	case src.session == nil:
		return fmt.Errorf("job %s is on %s, which is not connected", ref, src.Node)
	}
	first.Key = src.Key
	call, err := agentapi.Attach.Open(ctx, src.session, first)
	if err == nil {
		defer call.Close()
		c.tasks.Go(func() {
			for keys := range stream.More {
				_ = call.Send(keys) // Each reports a broken call
			}
		})
		err = call.Each(stream.Send)
	}
	if errors.Is(err, wire.ErrBroken) {
		return fmt.Errorf("the connection to %s was lost; job %s goes on", src.Node, ref)
	}
	return err
}
