package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
)

// Outbox holds what has been captured, until no job needs it.
type Outbox struct {
	blob.Store
	dir string
}

// OutboxOf returns this machine's outbox.
func OutboxOf(dir statedir.Dir) Outbox {
	return Outbox{Store: blob.Store{Dir: dir.Path("outbox", "content")}, dir: dir.Path("outbox")}
}

// index remembers the hashes of a root's files, so that an unchanged file is not read again.
type index struct {
	tree  blob.Blob
	files map[string]known // by source
}

type known struct {
	blob.Sighting
	hash blob.Hash
}

func (o Outbox) indexPath(root string) string {
	return filepath.Join(o.dir, "index", statedir.Digest(root))
}

// readIndex returns an empty one if there is none that is whole. Everything is then read.
func readIndex(path string) index {
	data, _ := os.ReadFile(path)
	r, saved := blob.NewPackReader(data), index{files: make(map[string]known, len(data)/100)}
	for source := r.String(); source != ""; source = r.String() {
		file := known{Sighting: blob.UnpackSighting(r)}
		copy(file.hash[:], r.String())
		saved.files[source] = file
	}
	if saved.tree = blob.UnpackEntry(r).Blob; r.Err != nil {
		return index{}
	}
	return saved
}

// Write runs add, and keeps the content that it adds. No sweep runs until release is called, which
// is to follow once the coordinator knows that a job needs the content. After an error there is nothing to release.
func (o Outbox) Write(add func(*blob.Batch) error) (release func(), err error) {
	batch, err := o.NewBatch("")
	if err != nil {
		return nil, err
	}
	defer batch.Abort()
	lock := flock.New(filepath.Join(o.dir, "lock"))
	if err = errors.Join(lock.RLock(), os.MkdirAll(filepath.Join(o.dir, "index"), 0o700)); err == nil {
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

// Capture adds a tree to the batch, and returns its manifest.
func (o Outbox) Capture(ctx context.Context, batch *blob.Batch, t *Tree) (blob.Blob, error) {
	reading := make(chan index, 1)
	go func() { reading <- readIndex(o.indexPath(t.Root)) }()
	paths, before := slices.Sorted(maps.Keys(t.Files)), <-reading
	if !o.Has(before.tree.Hash) { // a manifest comes into the store after its content, and protects it
		before = index{}
	}
	after, entries, begun := make(blob.PackWriter, 0, 128*len(paths)), make([]blob.Entry, 0, len(paths)), time.Now()
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return blob.Blob{}, err
		}
		file := t.Files[path]
		entry, found, err := captureEntry(batch, path, file, before.files[file.Source])
		if err != nil {
			return blob.Blob{}, err
		} else if !found {
			continue
		}
		entries = append(entries, entry)
		if entry.Mode.IsRegular() && settled(file, begun) {
			after.String(file.Source)
			file.Pack(&after)
			after.String(string(entry.Hash[:]))
		}
	}

	manifest, err := batch.AddManifest(entries)
	if err == nil {
		after.String("")
		blob.Entry{Blob: manifest}.Pack(&after)
		_ = os.Remove(o.indexPath(t.Root))                  // some file systems sync a file that is rewritten
		_ = os.WriteFile(o.indexPath(t.Root), after, 0o600) // a torn one does not decode
	}
	return manifest, err
}

// captureEntry reads one entry of a tree, unless it is known. found is false if it has gone since it was listed.
func captureEntry(batch *blob.Batch, path string, file File, was known) (entry blob.Entry, found bool, err error) {
	entry = blob.Entry{Path: path, Mode: file.Mode & (fs.ModeType | fs.ModePerm)}
	if entry.Mode.IsRegular() && !strings.HasPrefix(path, ".git/") { // git rewrites its own files, and nothing is built from them
		entry.Modified = file.Modified
	}
	switch {
	case entry.Mode.IsDir():
	case !entry.Mode.IsRegular():
		entry.Link, err = os.Readlink(file.Source)
	case file.Sighting == was.Sighting:
		entry.Blob = blob.Blob{Hash: was.hash, Size: file.Size}
	default:
		entry.Blob, err = batch.AddFile(file.Source)
	}
	// The same error from the outbox must not make a file that is there stay behind.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == file.Source && (vanished(err) || errors.Is(err, syscall.EINVAL)) {
		return entry, false, nil
	}
	return entry, err == nil, err
}

// settled reports whether an edit from now on would show: one within a tick of the file system's clock keeps the file's stamp.
func settled(file File, now time.Time) bool {
	tick := 20 * time.Millisecond
	if file.Touched%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, file.Touched)) > tick
}

// Sweep deletes the content that no job needs, and returns the bytes that it freed. It calls jobs for
// the bundles that they do need. Unless thorough, it spares each project's last tree for a week.
func (o Outbox) Sweep(jobs func() ([]blob.Bundle, error), thorough bool) int64 {
	lock := flock.New(filepath.Join(o.dir, "lock"))
	defer lock.Close()
	if free, _ := lock.TryLock(); !free {
		return 0
	}
	needed, err := jobs() // only now: until the lock is held, a submission may be on its way
	if err != nil {
		return 0
	}
	// A client that was killed, or is of version 1.0, may have let go of the lock before its job arrived.
	const inFlight = 2 * time.Minute
	indexes := retention.Policy{Age: 7 * 24 * time.Hour, Size: math.MaxInt64}
	if thorough {
		indexes.Age = inFlight
	}
	freed := indexes.Sweep(filepath.Join(o.dir, "index"), retention.Free)
	repositories := retention.Policy{Age: min(indexes.Age, 24*time.Hour), Size: math.MaxInt64}
	freed += repositories.Sweep(filepath.Join(o.dir, repositoriesDir), retention.Free)
	left, _ := filepath.Glob(filepath.Join(o.dir, "index", "*"))
	for _, path := range left {
		needed = append(needed, blob.Bundle{Tree: readIndex(path).tree})
	}
	protected := o.Protected(needed)
	unneeded := retention.Unless(func(path string) bool { return protected[path] })
	return freed + retention.Policy{Age: inFlight, Size: math.MaxInt64}.Sweep(o.Dir, unneeded)
}

// Usage returns the disk space that the outbox takes.
func (o Outbox) Usage() int64 { return retention.Usage(o.dir) }
