package snapshot

import (
	"os"
	"path/filepath"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
)

// index records a project's last capture, so that the next one need not read unchanged files again.
//
// Its file holds the source path, Stat and hash of each file, then an empty string, and then the manifest's Blob.
type index struct {
	tree  blob.Blob
	files map[string]indexEntry // by source path
}

type indexEntry struct {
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
	saved := index{files: make(map[string]indexEntry, len(data)/100)}
	for source := r.String(); source != ""; source = r.String() {
		file := indexEntry{Stat: blob.UnpackStat(r)}
		copy(file.hash[:], r.String())
		saved.files[source] = file
	}
	saved.tree = blob.UnpackEntry(r).Blob
	if r.Err != nil {
		return index{}
	}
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
