// Package checkpoint keeps whole copies of a directory in which a running job saves its progress, and gives the
// latest to the job's next attempt. A copy is a tree in a blob store, so only its changed files take space or travel.
package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/files/sparse"
)

// DefaultEvery is the time between two copies to the queue, for a job that names none.
const DefaultEvery = 5 * time.Minute

// Plan describes an attempt's checkpoint. It is zero if the job has none.
type Plan struct {
	// Dir is relative to the job's start directory.
	Dir   string        `cbor:"Dir,omitempty"`
	Every time.Duration `cbor:"Every,omitempty"`
	// From is the manifest of the copy that the attempt starts with, or zero.
	From blob.Blob `cbor:"From,omitzero"`
}

// Copy is the content of a checkpoint at one time.
type Copy struct {
	Tree  blob.Blob `cbor:"Tree,omitzero"`
	Files int       `cbor:"Files,omitempty"`
	Bytes int64     `cbor:"Bytes,omitempty"`
	// Taken is by the clock of the machine that holds the record.
	Taken time.Time `cbor:"Taken,omitzero"`
}

// Store holds the copies of one checkpoint.
type Store struct{ blob.Store }

// At returns the store in a directory, which need not exist.
func At(dir string) Store { return Store{blob.Store{Dir: dir}} }

// Keep deletes all but the content of these trees.
func (s Store) Keep(trees ...blob.Blob) {
	var bundles []blob.Bundle
	for _, tree := range trees {
		bundles = append(bundles, blob.Bundle{Tree: tree})
	}
	needed := s.Protected(bundles)
	needed[s.recordPath()] = true
	retention.Policy{}.Sweep(s.Dir, retention.Unless(func(path string) bool { return needed[path] }))
}

// Borrow links whatever another store has of a tree into this one.
func (s Store) Borrow(other Store, tree blob.Blob) {
	if os.MkdirAll(s.Dir, 0o700) != nil {
		return
	}
	for range 2 { // the files are known once the manifest is here
		missing, _ := s.Missing(blob.Bundle{Tree: tree})
		for _, b := range missing {
			_ = os.Link(other.Path(b.Hash), s.Path(b.Hash))
		}
	}
}

// Restore makes a directory below start hold exactly a copy, with its files' times. Without a copy, it only creates
// the directory.
func (s Store) Restore(start string, plan Plan) error {
	entries, err := s.Manifest(plan.From)
	if err != nil {
		return err
	}
	if err := retention.Require(start, blob.TotalSize(entries)); err != nil {
		return err
	}
	root, err := os.OpenRoot(start)
	if err != nil {
		return err
	}
	defer root.Close()
	if plan.From != (blob.Blob{}) {
		if err := root.RemoveAll(plan.Dir); err != nil {
			return err
		}
	}
	err = root.MkdirAll(plan.Dir, 0o777)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.restoreEntry(root, filepath.Join(plan.Dir, entries[i].Path), entries[i])
	}
	return err
}

func (s Store) restoreEntry(root *os.Root, path string, entry blob.Entry) error {
	switch {
	case entry.Mode.IsDir():
		return root.MkdirAll(path, entry.Mode.Perm()|0o700)
	case entry.Mode&fs.ModeSymlink != 0:
		return root.Symlink(entry.Link, path)
	}
	from, err := os.Open(s.Path(entry.Hash))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := root.Create(path)
	if err != nil {
		return err
	}
	err = errors.Join(sparse.Copy(to, from), to.Chmod(entry.Mode.Perm()), to.Close())
	return errors.Join(err, root.Chtimes(path, time.Time{}, time.Unix(0, entry.Modified)))
}
