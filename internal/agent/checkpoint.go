package agent

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/retention"
	"hecate/internal/files/transfer"
	"hecate/internal/host/proc"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

const (
	// capturesDir holds a store for each attempt that has a checkpoint.
	capturesDir = "captures"
	// lookPeriod is the least time between two looks at a checkpoint.
	lookPeriod = 200 * time.Millisecond
)

func (st *storage) checkpointsOf(at *attempt) checkpoint.Store {
	return checkpoint.At(st.home.Path(capturesDir, filepath.Base(at.String())))
}

// borrowCheckpoint takes what it can of the copy that an attempt starts with from earlier attempts on this node.
func (st *stager) borrowCheckpoint(at *attempt) {
	if at.Checkpoint.From == (blob.Blob{}) {
		return
	}
	own := st.checkpointsOf(at)
	earlier, _ := filepath.Glob(strings.TrimSuffix(own.Dir, filepath.Ext(own.Dir)) + ".*")
	for _, dir := range earlier {
		if dir != own.Dir {
			own.Borrow(checkpoint.At(dir), at.Checkpoint.From)
			if !st.usesCaptures(dir) {
				retention.Remove(dir)
			}
		}
	}
}

// usesCaptures reports whether a store belongs to an unreleased attempt.
func (st *storage) usesCaptures(dir string) bool {
	return st.anyAttempt(func(at *attempt) bool { return st.checkpointsOf(at).Dir == dir })
}

// saver keeps copies of the checkpoint of one attempt. It copies each whole save to the node's disk, so that a
// restart loses none, and tells the coordinator of one as often as the job asks.
type saver struct {
	registry *registry
	at       *attempt
	store    checkpoint.Store
	watcher  *checkpoint.Watcher
	// toldAt is when the coordinator was last told of a copy.
	toldAt time.Time
	// kept holds the trees that the store was last pruned to.
	kept [2]blob.Blob
}

// newSaver returns nil for an attempt without a checkpoint. Call it before the attempt starts.
func (st *storage) newSaver(at *attempt) *saver {
	if at.Checkpoint.Dir == "" {
		return nil
	}
	start, ok := at.volume.areas.Ready(at.Plan)
	if !ok {
		return nil
	}
	store := st.checkpointsOf(at)
	return &saver{registry: st.registry, at: at, store: store, watcher: store.Watch(start, at.Checkpoint, !at.adopted)}
}

// wait is Process.Wait, with copies taken meanwhile and at the end.
func (s *saver) wait(ctx context.Context, process exec.Process) (exec.Result, error) {
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watch(watching, process) })
	result, err := process.Wait(ctx)
	stop()
	watcher.Wait()
	if err != nil {
		return result, err
	}
	var failure error
	if result.Ending != exec.Lost { // or nobody knows what it was doing
		failure = s.watcher.Finish(time.Now(), checkpoint.Ending{
			Unfinished: func(dir string) map[string]bool { return below(dir, exec.Unfinished(s.at.dir)) },
			Stopped:    result.Ending != exec.Exited,
			Crashed:    result.Ending == exec.OutOfMemory || result.Ending == exec.Exited && result.Code > 128,
			Failed:     result.Ending == exec.Exited && result.Code != 0,
		})
	}
	s.publish(failure, true)
	return result, nil
}

func (s *saver) watch(ctx context.Context, process exec.Process) {
	writing := func(dir string) map[string]bool {
		_, pids := process.Inspect()
		return below(dir, proc.Writing(pids))
	}
	// Looking and copying each take a tenth of the time at most, unless the job asks for more copies than that allows.
	// The looks go on between copies, since a crash is judged by the files that were last seen open.
	rest := func(begun time.Time) time.Duration {
		took := time.Since(begun)
		return max(took, min(9*took, s.at.Checkpoint.Every))
	}
	var nextCopy time.Time
	for pause := lookPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		begun := time.Now()
		s.watcher.Look(begun, writing)
		pause = max(lookPeriod, rest(begun))
		if begun.After(nextCopy) {
			err := s.watcher.Take(begun)
			s.publish(err, time.Since(s.toldAt) >= s.at.Checkpoint.Every)
			nextCopy = time.Now().Add(rest(begun))
		}
	}
}

// below returns those of some files that are in a directory, by their paths in it.
func below(dir string, files map[string]bool) map[string]bool {
	resolved, _ := filepath.EvalSymlinks(dir)
	inside := map[string]bool{}
	for path, appends := range files {
		if name, ok := strings.CutPrefix(path, resolved+"/"); ok {
			inside[name] = appends
		}
	}
	return inside
}

// publish reports an error and, if that is due, the latest copy. It deletes the copies that nobody will ask for.
func (s *saver) publish(err error, due bool) {
	reg, at, latest, failure := s.registry, s.at, s.watcher.Latest, ""
	if err != nil {
		failure = text.Clip(err.Error(), 300)
	}
	reg.mu.Lock()
	if due = due && latest.Tree != at.saved.Tree; due {
		at.saved, s.toldAt = latest, time.Now()
	}
	if due || failure != at.saveError {
		at.saveError = failure
		reg.statusChanged(at)
	}
	needed := [...]blob.Blob{latest.Tree, at.saved.Tree}
	reg.mu.Unlock()
	if needed != s.kept && at.copies.TryLock() {
		defer at.copies.Unlock()
		s.kept = needed
		s.store.Keep(needed[:]...)
	}
}

// sendCheckpoint serves the content of a copy that has been announced.
func (st *storage) sendCheckpoint(
	_ context.Context, first agentapi.Pull, stream wire.Stream[agentapi.Pull, agentapi.Piece],
) error {
	st.mu.Lock()
	at := st.attempts[first.Key]
	st.mu.Unlock()
	if at == nil {
		return errors.New("the node no longer has that attempt")
	}
	at.copies.RLock()
	defer at.copies.RUnlock()
	store := st.checkpointsOf(at)
	if !store.Has(first.Tree.Hash) {
		return wire.TryLater.Errorf("the node has replaced that copy")
	}
	return transfer.AnswerPull(stream, store.Offering(blob.Bundle{Tree: first.Tree}))
}
