// Package dataset handles the large read-only inputs of jobs. A dataset is read where it lies, and is never hashed:
// its files are named by their paths, sizes and times. A node keeps one copy for all its jobs.
package dataset

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
)

// Set is one --data of a job.
type Set struct {
	// Name is the name in the table, or else the last element of Source.
	Name string `cbor:"Name,omitempty"`
	// At is the path in the job's tree that leads to the data. It is empty if hecate does not make that tree.
	At string `cbor:"At,omitempty"`
	// Source is the data's absolute path on the submitting machine, which Machine identifies. Both are empty for data
	// that the table declares.
	Source  string `cbor:"Source,omitempty"`
	Machine string `cbor:"Machine,omitempty"`
	// Tree is the manifest. Single is set if Source is a file, which is then the only entry.
	Tree   blob.Blob `cbor:"Tree,omitzero"`
	Single bool      `cbor:"Single,omitempty"`
	Size   int64     `cbor:"Size,omitempty"`
	// Verbatim keeps symlinks as they are, as the root directory of a container needs.
	Verbatim bool `cbor:"Verbatim,omitempty"`
}

// Declared reports whether the table says where the data lies on each node.
func (s Set) Declared() bool { return s.Source == "" }

// Key identifies the dataset through all its versions.
func (s Set) Key() string { return statedir.Digest(s.Machine + ":" + s.Source) }

// Bundle returns the content that makes up this version.
func (s Set) Bundle() blob.Bundle { return blob.Bundle{Tree: s.Tree} }

// PathOf returns the path on the submitting machine of an entry of the manifest.
func (s Set) PathOf(entry blob.Entry) string {
	if s.Single {
		return s.Source
	}
	return filepath.Join(s.Source, entry.Path)
}

// name returns the blob that stands for one version of a file. No program can set the change time, so any edit
// gives a new name.
func (s Set) name(path string, stat blob.Stat) blob.Blob {
	var identity blob.PackWriter
	identity.String(s.Machine)
	identity.String(path)
	stat.Pack(&identity)
	return blob.Blob{Hash: sha256.Sum256(identity), Size: stat.Size}
}

// follow returns the Stat of a file, and its path with a final symlink resolved.
func follow(path string) (blob.Stat, string) {
	stat := blob.Lstat(path)
	if stat.Mode&fs.ModeSymlink != 0 {
		path, _ = filepath.EvalSymlinks(path)
		stat = blob.Lstat(path)
	}
	return stat, path
}

// Scan lists the files of Source without reading them, and sets Single and Size. It follows symlinks, and passes the
// target of each to check, which may refuse it.
func (s *Set) Scan(check func(target string) error) ([]blob.Entry, error) {
	resolved, err := filepath.EvalSymlinks(s.Source)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	w := walker{set: s, check: check}
	if stat := blob.Lstat(resolved); stat.Mode.IsRegular() {
		s.Single = true
		w.addFile(s.Name, stat)
	} else {
		err = w.walk(".", []string{resolved})
	}
	s.Size = blob.TotalSize(w.entries)
	return w.entries, err
}

type walker struct {
	set     *Set
	check   func(string) error
	entries []blob.Entry
}

func (w *walker) addFile(path string, stat blob.Stat) {
	entry := blob.Entry{Path: path, Mode: stat.Mode.Perm(), Modified: stat.Modified}
	entry.Blob = w.set.name(w.set.PathOf(entry), stat)
	w.entries = append(w.entries, entry)
}

// walk adds a directory's content. above holds its real path last, after those of the directories that lead to it.
func (w *walker) walk(dir string, above []string) error {
	resolvedDir := above[len(above)-1]
	names, err := os.ReadDir(resolvedDir)
	for i := 0; i < len(names) && err == nil; i++ {
		path := filepath.Join(dir, names[i].Name())
		if w.set.Verbatim && names[i].Type()&fs.ModeSymlink != 0 {
			var link string
			link, err = os.Readlink(filepath.Join(resolvedDir, names[i].Name()))
			w.entries = append(w.entries, blob.Entry{Path: path, Mode: fs.ModeSymlink | 0o777, Link: link})
			continue
		}
		stat, resolved := follow(filepath.Join(resolvedDir, names[i].Name()))
		if names[i].Type()&fs.ModeSymlink != 0 && stat.Found() {
			if err := w.check(resolved); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		switch {
		case stat.Found() && stat.Mode.IsRegular():
			w.addFile(path, stat)
		case !stat.Mode.IsDir() || names[i].Name() == ".git": // a special file, or a symlink that leads nowhere
		case slices.Contains(above, resolved):
			return fmt.Errorf("%s is a symlink to a directory above it", path)
		default:
			w.entries = append(w.entries, blob.Entry{Path: path, Mode: fs.ModeDir | 0o755})
			err = w.walk(path, append(above, resolved))
		}
	}
	return err
}

// InPlace returns the source that reads the dataset where it lies. manifests has its manifest.
func (s Set) InPlace(manifests blob.Store) blob.Source {
	manifest := manifests.Offering(blob.Bundle{List: s.Tree})
	paths := sync.OnceValue(func() map[blob.Blob]string {
		entries, _ := manifests.Manifest(s.Tree) // what cannot be listed is not sent
		byBlob := make(map[blob.Blob]string, len(entries))
		for _, entry := range entries {
			byBlob[entry.Blob] = s.PathOf(entry)
		}
		delete(byBlob, blob.Blob{})
		return byBlob
	})
	return func(b blob.Blob) (blob.Content, error) {
		if b == s.Tree || paths()[b] == "" {
			return manifest(b)
		}
		source := &sourceFile{set: s, path: paths()[b], blob: b}
		err := source.checkUnchanged()
		if err == nil {
			source.File, err = os.Open(source.path)
		}
		return source, err
	}
}

// sourceFile is a file of a dataset. Its last bytes can be read only if it is still the version that was listed.
type sourceFile struct {
	*os.File
	set  Set
	path string
	blob blob.Blob
}

func (f *sourceFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(into, offset)
	if err != nil || offset+int64(n) >= f.blob.Size {
		if err := f.checkUnchanged(); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (f *sourceFile) checkUnchanged() error {
	if stat, _ := follow(f.path); f.set.name(f.path, stat) != f.blob {
		return fmt.Errorf("%s has changed since the job was submitted; submit it again", f.path)
	}
	return nil
}
