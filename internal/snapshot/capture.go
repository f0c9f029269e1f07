package snapshot

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/content"
	"hecate/internal/home"
	"hecate/internal/pack"
	"hecate/internal/retention"
)

// Outbox holds what has been captured, until no job needs it.
type Outbox struct {
	content.Store
	dir string
}

// OutboxOf returns this machine's outbox.
func OutboxOf(dir home.Dir) Outbox {
	return Outbox{Store: content.Store{Dir: dir.Path("outbox", "content")}, dir: dir.Path("outbox")}
}

// index remembers the hashes of a root's files, so that an unchanged file is not read again.
type index struct {
	tree  content.Blob
	files map[string]known // by source
}

type known struct {
	content.Sighting
	hash content.Hash
}

func (o Outbox) indexPath(root string) string {
	return filepath.Join(o.dir, "index", home.Digest(root))
}

// readIndex returns an empty one if there is none that is whole. Everything is then read.
func readIndex(path string) index {
	data, _ := os.ReadFile(path)
	r, saved := pack.NewReader(data), index{files: make(map[string]known, len(data)/100)}
	for source := r.String(); source != ""; source = r.String() {
		file := known{Sighting: content.UnpackSighting(r)}
		copy(file.hash[:], r.String())
		saved.files[source] = file
	}
	if saved.tree = content.UnpackEntry(r).Blob; r.Err != nil {
		return index{}
	}
	return saved
}

// Write runs add, and keeps the content that it adds. No sweep runs meanwhile.
func (o Outbox) Write(add func(*content.Batch) error) error {
	batch, err := o.NewBatch("")
	if err != nil {
		return err
	}
	defer batch.Abort()
	lock := flock.New(filepath.Join(o.dir, "lock"))
	defer lock.Close()
	if err := cmp.Or(lock.RLock(), os.MkdirAll(filepath.Join(o.dir, "index"), 0o700)); err != nil {
		return err
	}
	if err := add(batch); err != nil {
		return err
	}
	return batch.Commit()
}

// Capture adds a tree to the batch, and returns its manifest.
func (o Outbox) Capture(ctx context.Context, batch *content.Batch, t *Tree) (content.Blob, error) {
	reading := make(chan index, 1)
	go func() { reading <- readIndex(o.indexPath(t.Root)) }()
	paths, before := slices.Sorted(maps.Keys(t.Files)), <-reading
	if !o.Has(before.tree.Hash) { // a manifest comes into the store after its content, and protects it
		before = index{}
	}
	after, entries, begun := make(pack.Writer, 0, 128*len(paths)), make([]content.Entry, len(paths)), time.Now()
	for i, path := range paths {
		file, err := t.Files[path], ctx.Err()
		entry := content.Entry{Path: path, Mode: file.Mode & (fs.ModeType | fs.ModePerm)}
		switch {
		case err != nil:
		case entry.Mode.IsRegular():
			if entry.Blob, err = captureFile(batch, file, before.files[file.Source]); settled(file, begun) {
				after.String(file.Source)
				file.Pack(&after)
				after.String(string(entry.Hash[:]))
			}
		case !entry.Mode.IsDir():
			entry.Link, err = os.Readlink(file.Source)
		}
		if entries[i] = entry; err != nil {
			return content.Blob{}, err
		}
	}
	manifest, err := batch.AddManifest(entries)
	if err == nil {
		after.String("")
		content.Entry{Blob: manifest}.Pack(&after)
		_ = os.Remove(o.indexPath(t.Root))                  // some file systems sync a file that is rewritten
		_ = os.WriteFile(o.indexPath(t.Root), after, 0o600) // a torn one does not decode
	}
	return manifest, err
}

func captureFile(batch *content.Batch, file File, was known) (content.Blob, error) {
	if file.Sighting == was.Sighting {
		return content.Blob{Hash: was.hash, Size: file.Size}, nil
	}
	source, err := os.Open(file.Source)
	if err != nil {
		return content.Blob{}, err
	}
	defer source.Close()
	return batch.Add(source)
}

// settled reports whether an edit from now on would show: one within a tick of the file system's clock keeps the file's stamp.
func settled(file File, now time.Time) bool {
	tick := 20 * time.Millisecond
	if file.Touched%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, file.Touched)) > tick
}

// Sweep deletes the content that none of the bundles needs, and returns the bytes
// that it freed. Unless thorough, it spares each project's last tree for a week.
func (o Outbox) Sweep(needed []content.Bundle, thorough bool) int64 {
	lock := flock.New(filepath.Join(o.dir, "lock"))
	defer lock.Close()
	if free, _ := lock.TryLock(); !free {
		return 0
	}
	// A submission may lie between its capture and the coordinator.
	const inFlight = 2 * time.Minute
	indexes := retention.Policy{Age: 7 * 24 * time.Hour, Size: math.MaxInt64}
	if thorough {
		indexes.Age = inFlight
	}
	indexes.Sweep(filepath.Join(o.dir, "index"), retention.Remove)
	left, _ := filepath.Glob(filepath.Join(o.dir, "index", "*"))
	for _, path := range left {
		needed = append(needed, content.Bundle{Tree: readIndex(path).tree})
	}
	protected := o.Protected(needed)
	return retention.Policy{Age: inFlight, Size: math.MaxInt64}.Sweep(o.Dir, func(path string) bool { return !protected[path] && retention.Remove(path) })
}
