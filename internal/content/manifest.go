package content

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"hecate/internal/wire"
)

// Entry is one file, symlink or empty directory of a tree.
type Entry struct {
	_ struct{} `cbor:",toarray"`
	// Path is relative to the tree's root.
	Path string
	Mode fs.FileMode
	Blob
	Link string
}

// AddManifest adds the list of a tree's entries to the batch, as frames.
func (b *Batch) AddManifest(entries []Entry) (Blob, error) {
	var list bytes.Buffer
	for _, entry := range entries {
		if err := wire.Write(&list, entry); err != nil {
			return Blob{}, err
		}
	}
	return b.Add(&list)
}

// Manifest reads the list of a tree's entries. The zero Blob is an empty tree.
func (s Store) Manifest(blob Blob) (entries []Entry, err error) {
	if blob == (Blob{}) {
		return nil, nil
	}
	file, err := os.Open(s.Path(blob.Hash))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for in := bufio.NewReader(file); ; {
		entry, err := wire.Read[Entry](in)
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, err
		case !filepath.IsLocal(entry.Path):
			return nil, fmt.Errorf("%q is outside its tree", entry.Path)
		}
		entries = append(entries, entry)
	}
}

// Bundle is all the content that travels with a job. Each part may be zero.
type Bundle struct {
	// Tree is a manifest. Script is a batch script, and List has a line for each task.
	Tree, Script, List Blob `cbor:",omitzero"`
}

// Blobs lists the bundle's parts and, if the store has the manifest, the tree's content, each once.
func (s Store) Blobs(b Bundle) (blobs []Blob, err error) {
	var entries []Entry
	if s.Has(b.Tree.Hash) {
		entries, err = s.Manifest(b.Tree)
	}
	listed := map[Blob]bool{{}: true}
	for _, entry := range append([]Entry{{Blob: b.Tree}, {Blob: b.Script}, {Blob: b.List}}, entries...) {
		if !listed[entry.Blob] {
			listed[entry.Blob], blobs = true, append(blobs, entry.Blob)
		}
	}
	return blobs, err
}

// Protected returns the paths that hold the content of some bundles.
func (s Store) Protected(bundles []Bundle) map[string]bool {
	paths := map[string]bool{}
	for _, bundle := range bundles {
		blobs, _ := s.Blobs(bundle) // what cannot be read protects nothing
		for _, blob := range blobs {
			paths[s.Path(blob.Hash)] = true
		}
	}
	return paths
}
