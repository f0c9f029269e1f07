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
	"hecate/internal/retention"
	"hecate/internal/wire"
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
	Tree  content.Blob
	Files []known
}

type known struct {
	_       struct{} `cbor:",toarray"`
	Source  string
	Stamp   content.Stamp
	Touched int64
	Hash    content.Hash
}

func (o Outbox) indexPath(root string) string {
	return filepath.Join(o.dir, "index", home.Digest(root))
}

func readIndex(path string) index {
	data, _ := os.ReadFile(path)
	saved, _ := wire.Unmarshal[index](data) // without one, everything is read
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
	before := map[string]known{}
	for _, file := range readIndex(o.indexPath(t.Root)).Files {
		before[file.Source] = file
	}
	var after index
	var entries []content.Entry
	for _, path := range slices.Sorted(maps.Keys(t.Files)) {
		file, err := t.Files[path], ctx.Err()
		entry := content.Entry{Path: path, Mode: file.Info.Mode() & (fs.ModeType | fs.ModePerm)}
		switch {
		case err != nil:
		case entry.Mode.IsRegular():
			entry.Blob, err = o.captureFile(batch, file, before[file.Source], &after)
		case !entry.Mode.IsDir():
			entry.Link, err = os.Readlink(file.Source)
		}
		if err != nil {
			return content.Blob{}, err
		}
		entries = append(entries, entry)
	}
	var err error
	if after.Tree, err = batch.AddManifest(entries); err != nil {
		return content.Blob{}, err
	}
	if data, err := wire.Marshal(after); err == nil {
		_ = os.WriteFile(o.indexPath(t.Root), data, 0o600) // a torn one does not decode
	}
	return after.Tree, nil
}

func (o Outbox) captureFile(batch *content.Batch, file File, was known, into *index) (content.Blob, error) {
	touched := content.Touched(file.Info)
	now := known{Source: file.Source, Stamp: content.StampOf(file.Info), Touched: touched.UnixNano(), Hash: was.Hash}
	blob, begun := content.Blob{Hash: was.Hash, Size: file.Info.Size()}, time.Now()
	if now != was || !o.Has(was.Hash) {
		source, err := os.Open(file.Source)
		if err != nil {
			return content.Blob{}, err
		}
		defer source.Close()
		if blob, err = batch.Add(source); err != nil {
			return content.Blob{}, err
		}
	}
	// A file that is edited again within one tick of its file system's clock keeps its stamp.
	tick := 20 * time.Millisecond
	if touched.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if now.Hash = blob.Hash; begun.Sub(touched) > tick {
		into.Files = append(into.Files, now)
	}
	return blob, nil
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
		needed = append(needed, content.Bundle{Tree: readIndex(path).Tree})
	}
	protected := o.Protected(needed)
	return retention.Policy{Age: inFlight, Size: math.MaxInt64}.Sweep(o.Dir, func(path string) bool { return !protected[path] && retention.Remove(path) })
}
