package snapshot

import (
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

// OutboxOf returns the outbox of this machine's coordinator.
func OutboxOf(dir statedir.Dir) Outbox { return outboxAt(dir.Path("outbox")) }

// UploadsOf returns the outbox from which a client uploads content to a coordinator elsewhere. No job depends on it.
func UploadsOf(dir statedir.Dir) Outbox { return outboxAt(dir.Path("uploads")) }

func outboxAt(dir string) Outbox {
	return Outbox{Store: blob.Store{Dir: filepath.Join(dir, contentDir)}, dir: dir}
}

// lock returns the lock that submissions hold shared, and that a sweep holds exclusively.
func (o Outbox) lock() *flock.Flock { return flock.New(filepath.Join(o.dir, "lock")) }

// Pin keeps any sweep from running until release is called. After an error, release is nil.
func (o Outbox) Pin() (release func(), err error) {
	if err := os.MkdirAll(filepath.Join(o.dir, indexDir), 0o700); err != nil {
		return nil, err
	}
	lock := o.lock()
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Alone calls do while nobody can pin the outbox. It does nothing if the outbox is pinned.
func (o Outbox) Alone(do func()) {
	lock := o.lock()
	defer lock.Close()
	if locked, _ := lock.TryLock(); locked {
		do()
	}
}

// Write calls add with a new batch, commits the batch, and leaves the outbox pinned. Call release once the coordinator
// knows that a job needs the content. After an error, release is nil.
func (o Outbox) Write(add func(*blob.Batch) error) (release func(), err error) {
	batch, err := o.NewBatch("")
	if err != nil {
		return nil, err
	}
	defer batch.Abort()
	release, err = o.Pin()
	if err != nil {
		return nil, err
	}
	if err = add(batch); err == nil {
		err = batch.Commit()
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Missing lists the content of an uploaded bundle that has not arrived, without duplicates. A tree that is complete
// becomes its project's last tree, which is not checked again. The outbox must be pinned.
func (o Outbox) Missing(project string, bundle blob.Bundle) ([]blob.Blob, error) {
	path, tree := o.indexPath(project), bundle.Tree
	if readIndex(path).tree == tree && o.Has(tree.Hash) {
		bundle.Tree = blob.Blob{}
	}
	missing, err := o.Store.Missing(bundle)
	if err == nil && len(missing) == 0 && tree != (blob.Blob{}) {
		new(indexWriter).save(path, tree)
	}
	return missing, err
}

// SweepIdle is Sweep for an outbox that no job depends on.
func (o Outbox) SweepIdle(thorough bool) int64 {
	return o.Sweep(func() ([]blob.Bundle, error) { return nil, nil }, thorough)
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
func (o Outbox) Sweep(jobs func() ([]blob.Bundle, error), thorough bool) (freed int64) {
	o.Alone(func() { freed = o.sweep(jobs, thorough) })
	return freed
}

func (o Outbox) sweep(jobs func() ([]blob.Bundle, error), thorough bool) int64 {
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
