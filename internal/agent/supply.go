package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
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
func (st *stager) supply(ctx context.Context, first agentapi.Piece, stream transfer.Stream) error {
	st.mu.Lock()
	at, s := st.attempts[first.Key], st.sessions[first.Key.Store]
	wanted := at != nil && s != nil && at.wants && at.phase == job.Staging
	st.mu.Unlock()
	if !wanted {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)() // a dead link is noticed when the coordinator reconnects
	defer context.AfterFunc(at.cancelled, cancel)()
	err := st.receive(ctx, at, stream)
	if ctx.Err() == nil && !errors.Is(err, wire.ErrBroken) {
		select {
		case at.supplied <- err:
		default:
		}
	}
	return err
}

// receivers returns a receiver for each thing that an attempt is sent: a bundle, its checkpoint and its datasets.
func (st *stager) receivers(at *attempt, bundle blob.Bundle) []*transfer.Receiver {
	const inStoreAndTree = 2
	all := []*transfer.Receiver{{
		Into: st.cache, Bundle: bundle, Copies: inStoreAndTree,
		Missing: st.missing(bundle),
	}}
	if at.Batch != nil { // its tree is on another disk
		all[0].Copies = 1
	}
	if from := (blob.Bundle{Tree: at.Checkpoint.From}); from != (blob.Bundle{}) {
		store := st.checkpointsOf(at)
		all = append(all, &transfer.Receiver{
			Into: store.Store, Bundle: from, Copies: inStoreAndTree,
			Missing: func() ([]blob.Blob, error) { return store.Missing(from) },
		})
	}
	for _, data := range at.Data {
		if data.Sent() {
			all = append(all, transfer.ForDataset(dataset.OnNode(at.volume.Dir), data.Set))
		}
	}
	return all
}

// receive stores the content that an attempt lacks.
func (st *stager) receive(ctx context.Context, at *attempt, stream transfer.Stream) error {
	for _, receiver := range st.receivers(at, at.Bundle) {
		end, err := st.transfers.LockContext(ctx, transfer.Label(receiver.Bundle))
		if err != nil {
			return err
		}
		receiver.Heard = func() { st.supplies.note(at.Store) }
		err = receiver.Run(ctx, stream)
		if receiver.Into == st.cache {
			at.received = append(at.received, receiver.Received...)
		}
		end()
		if err != nil {
			return err
		}
	}
	return nil
}

// dropReceived deletes the content of an attempt that ran out of space, so that the disk does not stay full.
func (st *stager) dropReceived(at *attempt) {
	unlock := st.transfers.Lock(transfer.Label(at.Bundle))
	received := map[string]bool{}
	for _, hash := range at.received {
		received[st.cache.Path(hash)] = true
	}
	st.cache.DropPartial(transfer.Label(at.Bundle))
	unlock()
	if len(received) > 0 {
		st.sweepCache(retention.Policy{}, func(path string) bool { return received[path] })
	}
}
