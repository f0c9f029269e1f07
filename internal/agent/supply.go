package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/files/transfer"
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
func (a *agent) supply(ctx context.Context, first agentapi.Piece, stream transfer.Stream) error {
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

// receive stores the content that an attempt lacks.
func (a *agent) receive(ctx context.Context, at *attempt, stream transfer.Stream) error {
	end, err := a.transfers.LockContext(ctx, transfer.Label(at.Bundle))
	if err != nil {
		return err
	}
	defer end()
	receiver := transfer.Receiver{
		Into: a.cache, Bundle: at.Bundle, Copies: 1,
		Missing: func() ([]blob.Blob, error) { return a.missing(at.Bundle) },
		Heard:   func() { a.supplies.note(at.Store) },
	}
	if at.Batch == nil { // stored twice: in the cache and in the tree
		receiver.Copies++
	}
	err = receiver.Run(ctx, stream)
	at.received = append(at.received, receiver.Received...)
	return err
}

// dropReceived deletes the content of an attempt that ran out of space, so that the disk does not stay full.
func (a *agent) dropReceived(at *attempt) {
	unlock := a.transfers.Lock(transfer.Label(at.Bundle))
	received := map[string]bool{}
	for _, hash := range at.received {
		received[a.cache.Path(hash)] = true
	}
	a.cache.DropPartial(transfer.Label(at.Bundle))
	unlock()
	if len(received) > 0 {
		a.sweepCache(retention.Policy{}, func(path string) bool { return received[path] })
	}
}
