package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// stager is the part of an agent that gets attempts their files.
type stager struct {
	cache blob.Store
	// owners lets one task of an array lay out the files that all use; transfers
	// lets one attempt fetch a bundle that several need.
	owners, transfers concurrent.NamedLocks
	held              held
	supplies          supplyTimes
}

// supplyTimes holds the time at which content last came from each store.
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

// stage returns the attempt's directory, once its files are there.
func (a *agent) stage(ctx context.Context, at *attempt) (string, error) {
	if at.Batch == nil { // a cluster's jobs write elsewhere
		if err := retention.Require(a.home.Machine, 0); err != nil {
			return "", err
		}
	}
	dir, err := a.stageOnce(ctx, at)
	if errors.Is(err, os.ErrNotExist) { // someone has emptied the cache
		a.held.forget()
		return a.stageOnce(ctx, at)
	}
	return dir, err
}

func (a *agent) stageOnce(ctx context.Context, at *attempt) (string, error) {
	plan := at.Plan
	if plan.Site != "" {
		plan.Site = inHome(plan.Site)
	}
	end, err := a.owners.LockContext(ctx, plan.Owner)
	if err != nil {
		return "", err
	}
	defer end()
	bundle := at.Bundle
	dir, ready := at.volume.areas.Ready(plan)
	if ready {
		bundle.Tree = blob.Blob{}
	}
	if bundle.Script != (blob.Blob{}) || bundle.List != (blob.Blob{}) {
		a.held.drop(bundle.Script.Hash, bundle.List.Hash) // these are read later, when it is too late to ask again
	}
	if missing, err := a.missing(bundle); err != nil || len(missing) > 0 {
		if err := cmp.Or(err, a.awaitSupply(ctx, at)); err != nil {
			return "", fmt.Errorf("its files did not arrive: %w", err)
		}
	}
	switch {
	case ready:
		return dir, nil
	case !keepsFiles(at):
		return plan.Site, nil
	}
	return at.volume.areas.Prepare(plan)
}

// keepsFiles reports whether hecate looks after what the attempt writes.
func keepsFiles(at *attempt) bool { return at.Plan.Site == "" || len(at.Plan.Out) > 0 }

// inHome resolves a path that is relative to the user's home directory, or starts with "~".
func inHome(path string) string {
	path = environ.ExpandHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(os.Getenv("HOME"), path)
}

// missing lists the content that the cache lacks. While that includes the manifest, the list is not whole.
func (a *agent) missing(bundle blob.Bundle) ([]blob.Blob, error) {
	if bundle == (blob.Bundle{}) {
		return nil, nil
	}
	blobs, err := a.cache.Blobs(bundle)
	if bundle.Tree != (blob.Blob{}) {
		_ = os.Chtimes(a.cache.Path(bundle.Tree.Hash), time.Time{}, time.Now())
	}
	return a.held.lacking(a.cache, blobs), err
}

// supplyPatience is how long an attempt holds its slots and cards while nothing comes from its coordinator.
const supplyPatience = 30 * time.Second

var errUnsupplied = errors.New("its coordinator sends nothing")

func (a *agent) awaitSupply(ctx context.Context, at *attempt) error {
	want := func(wants bool) {
		a.mu.Lock()
		defer a.mu.Unlock()
		at.wants = wants
		a.touch(at)
	}
	want(true)
	defer want(false)
	for {
		select {
		case err := <-at.supplied:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
			if min(time.Since(at.admitted), a.supplies.silentFor(at.Store)) > supplyPatience {
				return errUnsupplied
			}
		}
	}
}

// supply receives an attempt's content. If the link is cut, the next call resumes.
func (a *agent) supply(ctx context.Context, first agentapi.Piece, stream wire.Stream[agentapi.Piece, []agentapi.Want]) error {
	a.mu.Lock()
	at, s := a.attempts[first.Key], a.sessions[first.Key.Store]
	wanted := at != nil && s != nil && at.wants && at.phase == job.Staging
	a.mu.Unlock()
	if !wanted {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)() // a dead link is noticed when its coordinator comes back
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
		} else if stream.Send(wants) != nil {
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

// nextWants returns some of the content that an attempt lacks. It fails at once if all of that would not fit.
func (a *agent) nextWants(at *attempt, batch *blob.Batch) (wants []agentapi.Want, err error) {
	missing, err := a.missing(at.Bundle)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	var size int64
	for i, blob := range missing {
		if size += blob.Size; at.Batch == nil { // once in the cache, and once in the tree
			size += blob.Size
		}
		if i < wantsPerMessage {
			wants = append(wants, agentapi.Want{Blob: blob, Offset: min(blob.Size, batch.Received(blob.Hash))})
			size -= wants[i].Offset
		}
	}
	return wants, retention.Require(a.cache.Dir, size)
}

// dropReceived deletes what was sent for an attempt that then found no room, so that it does not keep the disk full.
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
	return nil // what was kept from before a power cut was torn; it is asked for again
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
			if r.rest = piece.Data; !open {
				return 0, wire.ErrBroken
			} else if piece.Error != "" {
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
