package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/retention"
	"hecate/internal/files/transfer"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// checkpointsDir holds a store for each job or task that has a checkpoint.
const checkpointsDir = "checkpoints"

func (t *transfers) checkpointStore(key job.Key) checkpoint.Store {
	return checkpoint.At(t.home.Path(checkpointsDir, state.StoreName(key)))
}

// pull fetches the changed files of a checkpoint. It deletes the copy before only once the new one is on record.
// session is nil if the node is not connected.
func (t *transfers) pull(ctx context.Context, session *wire.Session, p state.Pull) {
	defer t.checkpoints.Lock(state.StoreName(p.Key))()
	failure := wire.ErrBroken
	if session != nil {
		failure = t.receiveCheckpoint(ctx, session, p)
	}
	if failure == nil {
		p.Whole, failure = t.combine(ctx, p)
	}
	if errors.Is(failure, wire.ErrBroken) || ctx.Err() != nil { // what has arrived is kept for the next try
		sleep(ctx, 100*time.Millisecond) // for the loop to learn that the node has gone
		t.loop.post(func(s *state.State) { s.Dispatcher.Pulled(p, wire.ErrBroken) })
		return
	}
	held, err := changePinned(ctx, t.loop, []job.ID{p.Key.Job}, func(s *state.State) ([]blob.Blob, error) {
		s.Dispatcher.Pulled(p, failure)
		return s.Files.CheckpointOf(p.Key), nil
	})
	if err == nil {
		t.checkpointStore(p.Key).Keep(held...)
	}
}

// combine makes one copy of the latest that a gang's parts have sent. It returns zero for any other attempt.
func (t *transfers) combine(ctx context.Context, p state.Pull) (whole checkpoint.Copy, err error) {
	var from blob.Blob
	var parts []blob.Blob
	err = t.loop.do(ctx, func(s *state.State) error {
		from, parts = s.Files.Combination(p)
		return nil
	})
	if err == nil && parts != nil {
		whole, err = t.checkpointStore(p.Key).Combine(from, parts)
		whole.Taken = p.Copy.Taken
	}
	return whole, err
}

func (t *transfers) receiveCheckpoint(ctx context.Context, session *wire.Session, p state.Pull) error {
	call, err := agentapi.CopyCheckpoint.Open(ctx, session, agentapi.Pull{Key: p.Key, Tree: p.Copy.Tree})
	if err != nil {
		return err
	}
	store, bundle := t.checkpointStore(p.Key), blob.Bundle{Tree: p.Copy.Tree}
	receiver := transfer.Receiver{
		Into: store.Store, Bundle: bundle, Copies: 1, Missing: func() ([]blob.Blob, error) { return store.Missing(bundle) },
	}
	if err := receiver.Pull(ctx, call); err != nil {
		return err
	}
	slog.Info("copied a checkpoint", "job", p.Key.Ref.String(), "node", p.Node, "files", len(receiver.Received))
	return errors.Join(statedir.Sync(t.home.Path(checkpointsDir)), statedir.Sync(t.home.Machine))
}

// sweepCheckpoints deletes the checkpoints that no job needs, and returns the bytes freed. If only is not zero, it
// deletes that job's, provided that the job has ended, and no others.
func (t *transfers) sweepCheckpoints(ctx context.Context, only job.ID, thorough bool) (freed int64) {
	entries, _ := os.ReadDir(t.home.Path(checkpointsDir))
	for _, entry := range entries {
		key, _ := job.ParseKey(entry.Name())
		if only != 0 && key.Job != only {
			continue
		}
		unlock := t.checkpoints.Lock(entry.Name())
		needed, err := changePinned(ctx, t.loop, []job.ID{key.Job}, func(s *state.State) (bool, error) {
			return s.Files.KeepsCheckpoint(key, thorough, only != 0), nil
		})
		if err == nil && !needed {
			freed += retention.Free(t.home.Path(checkpointsDir, entry.Name()))
		}
		unlock()
	}
	return freed
}
