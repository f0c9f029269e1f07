package coordinator

import (
	"context"
	"errors"
	"fmt"

	"hecate/internal/coordinator/state"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
)

// logRelay sends one client a job's output, from the job's node or else from the tail in the store. It runs outside the
// loop, except for nextStep.
type logRelay struct {
	// The request's Attempt and Offset advance as output is sent.
	clientapi.LogRequest
	logs   logHandlers
	stream logStream
	// remaining is the number of bytes that may still be sent.
	remaining int64
}

// run sends the attempt's log and, when following, the logs of any later attempts.
func (r *logRelay) run(ctx context.Context) error {
	for {
		if err := r.sendAttempt(ctx); err != nil || !r.Follow {
			return err
		}
		src, err := r.await(ctx, func(src logSource) bool { return src.Settled || src.Superseded })
		if err != nil || !src.Superseded {
			return err
		}
		r.Attempt++
		r.Offset = 0
	}
}

func (r *logRelay) await(ctx context.Context, ready func(logSource) bool) (logSource, error) {
	return r.logs.awaitSource(ctx, r.LogRequest, false, func(_ *state.State, src logSource) bool {
		return ready(src)
	})
}

// relayStep is what a logRelay does next about an attempt.
type relayStep int

const (
	finish relayStep = iota
	awaitStart
	awaitNode
	readNode
	readTail
)

func (r *logRelay) nextStep(src logSource) relayStep {
	switch {
	case !src.Begun && r.Follow && !src.Final && !src.Settled:
		return awaitStart
	case !src.Begun, src.Silent, src.Final && src.Size > 0 && r.Offset >= src.Size:
		return finish
	case src.session != nil:
		return readNode
	case src.Final && (!r.Whole || src.Removed || r.Offset >= src.Size-joblog.TailSize):
		return readTail
	case r.Follow && src.Settled && !src.Final: // the job was cancelled while its node was down
		return finish
	}
	return awaitNode
}

// sendAttempt sends one attempt's log so far or, when following, until the attempt has ended.
func (r *logRelay) sendAttempt(ctx context.Context) error {
	var last relayStep
	var broken *wire.Session
	canProceed := func(src logSource) bool {
		switch r.nextStep(src) {
		case awaitStart:
			return false
		case awaitNode:
			return last != awaitNode // proceed once, to tell the client
		case readNode:
			return src.session != broken // the link may not have noticed yet
		default:
			return true
		}
	}
	for {
		src, err := r.await(ctx, canProceed)
		if err != nil {
			return err
		}
		last = r.nextStep(src)
		switch last {
		case readNode:
			if err := r.sendFromNode(ctx, src); !errors.Is(err, wire.ErrBroken) {
				return err
			}
			broken = src.session
		case readTail:
			if src.Removed {
				return r.sendFromTail(ctx, src, src.Node+" has been removed")
			}
			return r.sendFromTail(ctx, src, src.Node+" is not connected")
		case awaitNode:
			if !r.Follow {
				return fmt.Errorf("%s is not connected, and job %s's output is on its disk", src.Node, r.Ref)
			}
			if err := r.sendNotice(src.Node + " is not connected; the output resumes when it is"); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

func (r *logRelay) sendFromNode(ctx context.Context, src logSource) error {
	request := agentapi.LogRequest{Key: src.Key, Offset: r.Offset, Follow: r.Follow}
	if r.Limit > 0 {
		request.Limit = r.remaining
	}
	err := agentapi.Log.Each(ctx, src.session, request, func(chunks []joblog.Chunk) error {
		defer joblog.Release(chunks)
		return r.sendChunks(chunks)
	})
	if err != nil {
		return err
	}
	if src.Final && r.remaining > 0 && r.Offset < src.Size {
		return r.sendFromTail(ctx, src, src.Node+" no longer has the log")
	}
	return nil
}

// sendFromTail sends what the store has of the wanted output. If that is not all, it first sends a notice, which begins
// with why the node's copy cannot be used.
func (r *logRelay) sendFromTail(ctx context.Context, src logSource, why string) error {
	received := r.Offset
	if r.Offset < 0 || r.Limit > 0 { // the client asks for a range, and so lacks what comes before it
		received = 0
	}
	if r.Offset < 0 {
		r.Offset = max(0, src.Size+r.Offset)
	}
	tail, err := r.logs.archive.tail(ctx, src.Key)
	if err != nil {
		return err
	}
	if src.NoTail {
		tail = nil
	}
	tailStart := src.Size
	if len(tail) > 0 {
		tailStart = tail[0].Offset
	}
	if tailStart > r.Offset {
		notice := fmt.Sprintf("%s; %s of output is left out, as only the last 64 KB is kept here",
			why, units.Bytes(tailStart-received))
		if len(tail) == 0 {
			notice = fmt.Sprintf("%s; the queue has no copy of job %s's %s of output", why, r.Ref, units.Bytes(src.Size))
		}
		if err := r.sendNotice(notice); err != nil {
			return err
		}
	}
	return r.sendChunks(joblog.Slice(tail, r.Offset, r.Offset+min(r.remaining, src.Size)))
}

func (r *logRelay) sendChunks(chunks []joblog.Chunk) error {
	for _, chunk := range chunks {
		r.Offset = chunk.End()
		r.remaining -= int64(len(chunk.Data))
	}
	return r.stream.Send(clientapi.LogPart{Attempt: r.Attempt, Chunks: chunks})
}

func (r *logRelay) sendNotice(notice string) error {
	return r.stream.Send(clientapi.LogPart{Attempt: r.Attempt, Notice: notice})
}
