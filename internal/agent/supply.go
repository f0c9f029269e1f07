package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// supplyTimes holds the time at which content last arrived from each store.
type supplyTimes struct {
	mu   sync.Mutex
	last map[string]time.Time
}

func (t *supplyTimes) note(store string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.last == nil {
		t.last = map[string]time.Time{}
	}
	t.last[store] = time.Now()
}

func (t *supplyTimes) silentFor(store string) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.last[store])
}

// supply receives an attempt's content. If the link is cut, the next call resumes the transfer.
func (a *agent) supply(
	ctx context.Context, first agentapi.Piece, stream wire.Stream[agentapi.Piece, []agentapi.Want],
) error {
	a.mu.Lock()
	at, s := a.attempts[first.Key], a.sessions[first.Key.Store]
	wanted := at != nil && s != nil && at.wants && at.phase == job.Staging
	a.mu.Unlock()
	if !wanted {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)() // a dead link is noticed when the coordinator reconnects
	defer context.AfterFunc(at.cancelled, cancel)()
	err := a.receive(ctx, at, stream)
	if ctx.Err() == nil && !errors.Is(err, wire.ErrBroken) {
		select {
		case at.supplied <- err:
		default:
		}
	}
	return err
}

// wantsPerMessage keeps a request within a frame.
const wantsPerMessage = 20000

// receive asks for missing content and stores it, in rounds, until nothing is missing.
func (a *agent) receive(ctx context.Context, at *attempt, stream wire.Stream[agentapi.Piece, []agentapi.Want]) error {
	label := transferLabel(at.Bundle)
	end, err := a.transfers.LockContext(ctx, label)
	if err != nil {
		return err
	}
	defer end()
	batch, err := a.cache.NewBatch(label)
	if err != nil {
		return err
	}
	pieces := &pieceReader{ctx: ctx, more: stream.More, heard: func() { a.supplies.note(at.Store) }}
	for {
		wants, err := a.nextWants(at, batch)
		if err != nil || len(wants) == 0 {
			return err
		}
		if stream.Send(wants) != nil {
			return wire.ErrBroken
		}
		for _, want := range wants {
			at.received = append(at.received, want.Hash)
			if err := receiveOne(batch, want, pieces); err != nil {
				return err
			}
		}
		if err := batch.Commit(); err != nil {
			return err
		}
	}
}

func transferLabel(bundle blob.Bundle) string { return statedir.Digest(fmt.Sprint(bundle)) }

// nextWants returns the next part of the content that an attempt lacks. It fails if the disk cannot hold all of it.
func (a *agent) nextWants(at *attempt, batch *blob.Batch) (wants []agentapi.Want, err error) {
	missing, err := a.missing(at.Bundle)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	var size int64
	for i, b := range missing {
		size += b.Size
		if at.Batch == nil { // stored twice: in the cache and in the tree
			size += b.Size
		}
		if i < wantsPerMessage {
			wants = append(wants, agentapi.Want{Blob: b, Offset: min(b.Size, batch.Received(b.Hash))})
			size -= wants[i].Offset
		}
	}
	return wants, retention.Require(a.cache.Dir, size)
}

// dropReceived deletes the content of an attempt that ran out of space, so that the disk does not stay full.
func (a *agent) dropReceived(at *attempt) {
	unlock := a.transfers.Lock(transferLabel(at.Bundle))
	received := map[string]bool{}
	for _, hash := range at.received {
		received[a.cache.Path(hash)] = true
	}
	a.cache.DropPartial(transferLabel(at.Bundle))
	unlock()
	if len(received) > 0 {
		a.sweepCache(retention.Policy{}, func(path string) bool { return received[path] })
	}
}

func receiveOne(batch *blob.Batch, want agentapi.Want, from io.Reader) error {
	incoming, err := batch.Resume(want.Blob)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(incoming, from, want.Size-want.Offset); err != nil {
		incoming.Suspend()
		return err
	}
	if err := incoming.Finish(); want.Offset == 0 || !errors.Is(err, blob.ErrDamaged) {
		return err
	}
	return nil // a power cut damaged the part that was resumed; the next round asks for the blob again
}

// pieceReader joins pieces into one stream of bytes.
type pieceReader struct {
	ctx  context.Context
	more <-chan agentapi.Piece
	// heard is called for each piece.
	heard func()
	rest  []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		select {
		case piece, open := <-r.more:
			if !open {
				return 0, wire.ErrBroken
			}
			r.rest = piece.Data
			if piece.Error != "" {
				return 0, errors.New(piece.Error)
			}
			r.heard()
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
