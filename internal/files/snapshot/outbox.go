package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
)

// The directories of an outbox.
const (
	// contentDir is the blob store.
	contentDir = "content"
	// indexDir holds an index for each project.
	indexDir = "index"
	// repositoriesDir caches each .git that AddRepository has built, for the next job of the same commit.
	repositoriesDir = "git"
)

// Outbox holds captured content on the submitting machine until no job needs it.
type Outbox struct {
	blob.Store
	dir string
}

// OutboxOf returns this machine's outbox.
func OutboxOf(dir statedir.Dir) Outbox {
	return Outbox{Store: blob.Store{Dir: dir.Path("outbox", contentDir)}, dir: dir.Path("outbox")}
}

// lock returns the lock that submissions hold shared, and that a sweep holds exclusively.
func (o Outbox) lock() *flock.Flock { return flock.New(filepath.Join(o.dir, "lock")) }

// Write calls add with a new batch, and commits the batch. No sweep runs until release is called. Call release once
// the coordinator knows that a job needs the content. After an error, release is nil.
func (o Outbox) Write(add func(*blob.Batch) error) (release func(), err error) {
	batch, err := o.NewBatch("")
	if err != nil {
		return nil, err
	}
	defer batch.Abort()
	lock := o.lock()
	err = errors.Join(lock.RLock(), os.MkdirAll(filepath.Join(o.dir, indexDir), 0o700))
	if err == nil {
		err = add(batch)
	}
	if err == nil {
		err = batch.Commit()
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// How long a sweep keeps things that no job needs.
const (
	// gracePeriod applies to everything. A client that was killed, or is of version 1.0, may have released the lock
	// before its job reached the coordinator.
	gracePeriod   = 2 * time.Minute
	repositoryAge = 24 * time.Hour
	indexAge      = 7 * 24 * time.Hour
)

// Sweep deletes the content that no job needs, and returns the bytes that it freed. It calls jobs to get the bundles
// that are still needed. Unless thorough is set, it keeps each project's last tree for a week. It does nothing while
// a submission is in progress.
func (o Outbox) Sweep(jobs func() ([]blob.Bundle, error), thorough bool) int64 {
	lock := o.lock()
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked {
		return 0
	}
	needed, err := jobs() // call it under the lock, or the list could miss a job that is being submitted
	if err != nil {
		return 0
	}
	maxAge := indexAge
	if thorough {
		maxAge = gracePeriod
	}
	freed := retention.OlderThan(maxAge).Sweep(filepath.Join(o.dir, indexDir), retention.Free)
	freed += retention.OlderThan(min(maxAge, repositoryAge)).Sweep(filepath.Join(o.dir, repositoriesDir), retention.Free)

	indexes, _ := filepath.Glob(filepath.Join(o.dir, indexDir, "*"))
	for _, path := range indexes {
		needed = append(needed, blob.Bundle{Tree: readIndex(path).tree})
	}
	protected := o.Protected(needed)
	unneeded := retention.Unless(func(path string) bool { return protected[path] })
	return freed + retention.OlderThan(gracePeriod).Sweep(o.Dir, unneeded)
}

// Usage returns the disk space that the outbox takes.
func (o Outbox) Usage() int64 { return retention.Usage(o.dir) }
