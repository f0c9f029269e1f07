package blob

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Entry is one file, symlink or empty directory of a tree.
type Entry struct {
	// Path is relative to the tree's root.
	Path string      `cbor:"Path"`
	Mode fs.FileMode `cbor:"Mode"`
	Blob
	Link string `cbor:"Link,omitempty"`
	// Modified is the source file's modification time in Unix nanoseconds, or zero. A node reproduces only the order
	// of these times within a tree, not their values.
	Modified int64 `cbor:"Modified,omitempty"`
}

// Same reports whether two entries differ at most in their times.
func (e Entry) Same(other Entry) bool {
	other.Modified = e.Modified
	return e == other
}

// Pack appends the entry to w, without its time.
func (e Entry) Pack(w *PackWriter) {
	w.String(e.Path)
	w.Int(int64(e.Mode))
	w.String(string(e.Hash[:]))
	w.Int(e.Size)
	w.String(e.Link)
}

// UnpackEntry is the inverse of Entry.Pack.
func UnpackEntry(r *PackReader) (e Entry) {
	e.Path = r.String()
	e.Mode = fs.FileMode(r.Int())
	copy(e.Hash[:], r.String())
	e.Size = r.Int()
	e.Link = r.String()
	return e
}

// A manifest begins with its version. From version 2 on, each entry is followed by its time.
const firstVersion, manifestVersion = 1, 2

// AddManifest adds a manifest, which is the list of a tree's entries, to the batch.
func (b *Batch) AddManifest(entries []Entry) (Blob, error) {
	list := make(PackWriter, 0, 96*len(entries))
	list.Int(manifestVersion)
	for _, entry := range entries {
		entry.Pack(&list)
		list.Int(entry.Modified)
	}
	return b.Add(bytes.NewReader(list))
}

// Manifest reads the list of a tree's entries. The zero Blob is an empty tree.
func (s Store) Manifest(blob Blob) ([]Entry, error) {
	if blob == (Blob{}) {
		return nil, nil
	}
	data, err := os.ReadFile(s.Path(blob.Hash))
	if err != nil {
		return nil, err
	}
	return parseManifest(data)
}

func parseManifest(data []byte) ([]Entry, error) {
	r := NewPackReader(data)
	entries := make([]Entry, 0, len(data)/48)
	version := r.Int()
	if version < firstVersion || version > manifestVersion {
		return nil, ErrGarbled
	}
	for r.More() {
		entry := UnpackEntry(r)
		if version > firstVersion {
			entry.Modified = r.Int()
		}
		entries = append(entries, entry)
		if entry.Size < 0 {
			return nil, ErrGarbled
		}
		if r.Err == nil && !filepath.IsLocal(entry.Path) {
			return nil, fmt.Errorf("%q is outside its tree", entry.Path)
		}
	}
	return entries, r.Err
}

// Bundle is all the content that travels with a job. Each part may be zero.
type Bundle struct {
	// Tree is a manifest. Script is a batch script, and List has a line for each task.
	Tree   Blob `cbor:"Tree,omitzero"`
	Script Blob `cbor:"Script,omitzero"`
	List   Blob `cbor:"List,omitzero"`
}

// Blobs lists the bundle's parts and, if the store has the manifest, the tree's files. A blob may appear twice.
func (s Store) Blobs(b Bundle) (blobs []Blob, err error) {
	var entries []Entry
	if s.Has(b.Tree.Hash) {
		entries, err = s.Manifest(b.Tree)
	}
	blobs = append(make([]Blob, 0, 3+len(entries)), b.Tree, b.Script, b.List)
	for i := range entries {
		blobs = append(blobs, entries[i].Blob)
	}
	return slices.DeleteFunc(blobs, func(blob Blob) bool { return blob == Blob{} }), err
}

// Protected returns the paths in the store that the bundles need, and that a sweep must therefore keep.
func (s Store) Protected(bundles []Bundle) map[string]bool {
	paths := map[string]bool{}
	for _, bundle := range bundles {
		blobs, _ := s.Blobs(bundle) // the files of an unreadable manifest are not protected
		for _, blob := range blobs {
			paths[s.Path(blob.Hash)] = true
		}
	}
	return paths
}

// TotalSize adds up the sizes of a tree's files.
func TotalSize(entries []Entry) (total int64) {
	for i := range entries {
		total += entries[i].Size
	}
	return total
}
