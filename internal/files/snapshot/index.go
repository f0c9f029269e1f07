package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
)

// index records a project's last capture, so that the next one need not read unchanged files again.
//
// Its file holds the source path, Stat and hash of each file, then an empty string, and then the manifest's Blob.
type index struct {
	tree  blob.Blob
	files []indexEntry // sorted by source
	// next is the position after the last file that was found.
	next int
}

// find returns the entry of a source path, or the zero entry. It is fastest if files are asked for in order.
func (x *index) find(source string) indexEntry {
	at, found := x.next, x.next < len(x.files) && x.files[x.next].source == source
	if !found {
		at, found = slices.BinarySearchFunc(x.files, indexEntry{source: source}, bySource)
	}
	if !found {
		return indexEntry{}
	}
	x.next = at + 1
	return x.files[at]
}

func bySource(a, b indexEntry) int { return strings.Compare(a.source, b.source) }

type indexEntry struct {
	source string
	blob.Stat
	hash blob.Hash
}

func (o Outbox) indexPath(root string) string {
	return filepath.Join(o.dir, indexDir, statedir.Digest(root))
}

// readIndex returns an empty index if the file is missing or truncated.
func readIndex(path string) index {
	data, _ := os.ReadFile(path)
	r := blob.NewPackReader(data)
	saved := index{files: make([]indexEntry, 0, len(data)/80)}
	for source := r.String(); source != ""; source = r.String() {
		file := indexEntry{source: source, Stat: blob.UnpackStat(r)}
		copy(file.hash[:], r.String())
		saved.files = append(saved.files, file)
	}
	saved.tree = blob.UnpackEntry(r).Blob
	if r.Err != nil {
		return index{}
	}
	slices.SortFunc(saved.files, bySource) // only files from outside the tree are out of order
	return saved
}

// indexWriter builds the file of an index.
type indexWriter struct{ data blob.PackWriter }

func (w *indexWriter) add(file File, hash blob.Hash) {
	w.data.String(file.Source)
	file.Pack(&w.data)
	w.data.String(string(hash[:]))
}

// save ignores errors and does not sync: the index is only a cache, and readIndex rejects a truncated one.
func (w *indexWriter) save(path string, manifest blob.Blob) {
	w.data.String("")
	blob.Entry{Blob: manifest}.Pack(&w.data)
	_ = os.Remove(path) // some file systems sync a file that is truncated and rewritten
	_ = os.WriteFile(path, w.data, 0o600)
}

// safeToIndex reports whether any edit after now would change the file's Stat. A second edit within one tick of the
// file system's clock might not.
func safeToIndex(file File, now time.Time) bool {
	tick := 20 * time.Millisecond
	if file.Changed%int64(time.Second) == 0 { // the file system probably stores whole seconds
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, file.Changed)) > tick
}
