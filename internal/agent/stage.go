package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/environ"
	"hecate/internal/job"
)

// stager is the part of an agent that gets the files of attempts.
type stager struct {
	*storage
	// owners lets only one task of an array lay out the files that all its tasks use.
	owners concurrent.NamedLocks
	// transfers lets only one attempt fetch a bundle that several need.
	transfers concurrent.NamedLocks
	supplies  supplyTimes
	// dataCheckedFor holds the attempt for which each dataset was last checked. The registry's mu guards it.
	dataCheckedFor map[string]job.Key
}

func newStager(s *storage) *stager { return &stager{storage: s, dataCheckedFor: map[string]job.Key{}} }

// stage returns the attempt's working directory, once its files are there.
func (st *stager) stage(ctx context.Context, at *attempt) (string, error) {
	if at.Batch == nil { // a cluster's jobs write elsewhere
		if err := retention.Require(st.home.Machine, 0); err != nil {
			return "", err
		}
	}
	if err := st.dropAlteredData(ctx, at); err != nil {
		return "", err
	}
	dir, err := st.stageOnce(ctx, at)
	if errors.Is(err, os.ErrNotExist) { // someone has emptied the cache
		st.index.reset()
		return st.stageOnce(ctx, at)
	}
	return dir, err
}

func (st *stager) stageOnce(ctx context.Context, at *attempt) (string, error) {
	plan := at.Plan
	if plan.Site != "" {
		plan.Site = inHome(plan.Site)
	}
	end, err := st.owners.LockContext(ctx, plan.Owner)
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
		// Check these on disk now. They are read later, when it is too late to ask for them again.
		st.index.drop(bundle.Script.Hash, bundle.List.Hash)
	}
	st.borrowCheckpoint(at)
	if lacks, err := st.lacksContent(at, bundle); err != nil || lacks {
		supplyErr := st.awaitSupply(ctx, at) // runs even after an error, but the first error is returned
		if err := cmp.Or(err, supplyErr); err != nil {
			return "", fmt.Errorf("its files did not arrive: %w", err)
		}
	}
	if err := st.buildData(at); err != nil {
		return "", err
	}
	if plan.Links, err = st.dataLinks(at); err != nil || !keepsFiles(at) {
		return plan.Site, err
	}
	if !ready {
		dir, err = at.volume.areas.Prepare(plan)
	}
	if err == nil && at.Checkpoint.Dir != "" {
		err = st.checkpointsOf(at).Restore(dir, at.Checkpoint)
	}
	return dir, err
}

// lacksContent reports whether the coordinator must send anything. bundle is the attempt's, or a part of that.
func (st *stager) lacksContent(at *attempt, bundle blob.Bundle) (bool, error) {
	for _, receiver := range st.receivers(at, bundle) {
		if missing, err := receiver.Missing(); err != nil || len(missing) > 0 {
			return true, err
		}
	}
	return false, nil
}

// keepsFiles reports whether hecate manages the files that the attempt writes.
func keepsFiles(at *attempt) bool { return at.Plan.Site == "" || len(at.Plan.Out) > 0 }

// inHome resolves a path that is relative to the user's home directory, or starts with "~".
func inHome(path string) string {
	path = environ.ExpandHome(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(os.Getenv("HOME"), path)
}

// missing returns a function that lists the content that the cache lacks. The list is incomplete while the tree's
// manifest is in it. Once it is complete, later calls check only what was on it.
func (st *stager) missing(bundle blob.Bundle) func() ([]blob.Blob, error) {
	var blobs []blob.Blob
	complete := bundle == blob.Bundle{}
	return func() (_ []blob.Blob, err error) {
		if !complete {
			complete = bundle.Tree == blob.Blob{} || st.cache.Renew(bundle.Tree.Hash)
			blobs, err = st.cache.Blobs(bundle)
		}
		blobs = st.index.missing(st.cache, blobs)
		return blobs, err
	}
}

// supplyTimeout is how long an attempt holds its slots and cards while its coordinator sends nothing.
const supplyTimeout = 30 * time.Second

var errUnsupplied = errors.New("the coordinator has stopped sending files")

// awaitSupply asks the coordinator for the attempt's files, and waits until they have arrived.
func (st *stager) awaitSupply(ctx context.Context, at *attempt) error {
	want := func(wants bool) {
		st.mu.Lock()
		defer st.mu.Unlock()
		at.wants = wants
		st.statusChanged(at)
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
			if min(time.Since(at.admitted), st.supplies.silentFor(at.Store)) > supplyTimeout {
				return errUnsupplied
			}
		}
	}
}
