package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// A workspace has two directories beside its tree, for kept files that the present job must not see.
const (
	// parked holds the directories that an earlier job kept and this one did not ask for.
	parked = "parked"
	// shadowed holds the kept files that a file of this job's snapshot has taken the place of.
	shadowed = "shadowed"
	treeDir  = "tree"
)

// shelf moves kept files between a workspace's tree and the directories beside it.
type shelf struct {
	*os.Root // of the workspace
	// laid holds the paths that belong to the snapshot: true for a file, and false for a directory above one.
	laid map[string]bool
}

// rearrange parks what only the last job kept, and brings back what this one keeps. stays lists the
// entries of the snapshot that are in the tree already.
func (a *area) rearrange(lastKeep []string, stays []laid) error {
	root, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	s := shelf{Root: root}
	if err := s.move(shadowed, treeDir, ".", false); err != nil || slices.Equal(lastKeep, a.Plan.Keep) {
		return err
	}
	s.laid = map[string]bool{}
	for _, entry := range stays {
		if !entry.as.Found() {
			continue
		}
		s.laid[entry.Path] = !entry.Mode.IsDir()
		for dir := path.Dir(entry.Path); dir != "."; dir = path.Dir(dir) {
			s.laid[dir] = false
		}
	}
	if err := s.moveKept(treeDir, parked, lastKeep, a.Plan.Keep); err != nil {
		return err
	}
	return s.moveKept(parked, treeDir, a.Plan.Keep, nil)
}

// moveKept moves the directories that keep names, unless except names them too.
func (s shelf) moveKept(from, to string, keep, except []string) error {
	return fs.WalkDir(s.FS(), from, func(file string, entry fs.DirEntry, unreadable error) (err error) {
		name := strings.TrimPrefix(file, from+"/")
		switch {
		case unreadable != nil || file == from:
			return nil //nolint:nilerr // there may be nothing parked
		case Keeps(except, name):
		case Keeps(keep, name):
			err = s.move(from, to, name, to == parked)
		default:
			return nil
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// move moves name from one directory to another, merging directories that are in both. Where a file
// is in the way, it replaces that file if told to, and otherwise stays.
func (s shelf) move(from, to, name string, replace bool) error {
	source, target := path.Join(from, name), path.Join(to, name)
	info, err := s.Lstat(source)
	isFile, isLaid := s.laid[name]
	if isLaid = isLaid && from == treeDir; err != nil || isLaid && isFile {
		return nil //nolint:nilerr // there is nothing to move
	}
	other, absent := s.Lstat(target)
	switch {
	case info.IsDir() && (isLaid || absent == nil && other.IsDir()):
		entries, err := fs.ReadDir(s.FS(), source)
		for _, entry := range entries {
			err = errors.Join(err, s.move(from, to, path.Join(name, entry.Name()), replace))
		}
		if !isLaid {
			_ = s.Remove(source) // fails unless it is empty
		}
		return err
	case absent == nil && !replace:
		return nil
	case absent == nil:
		retention.Remove(filepath.Join(s.Name(), target))
	}
	if err := s.MkdirAll(path.Dir(target), 0o777); err != nil {
		return err
	}
	if info.IsDir() && info.Mode()&0o200 == 0 { // a directory must be writable to get a new parent
		_ = s.Chmod(source, info.Mode().Perm()|0o200)
	}
	return s.Rename(source, target)
}

// shadow moves a kept file out of the way of an entry of the snapshot.
func (a *area) shadow(entry blob.Entry) error {
	parts := strings.Split(entry.Path, "/")
	for i := range parts {
		name := path.Join(parts[:i+1]...)
		seen := blob.Sight(filepath.Join(a.root(), name))
		if !seen.Found() {
			break
		} else if seen.Mode.IsDir() && (name != entry.Path || entry.Mode.IsDir()) {
			continue
		}
		root, err := os.OpenRoot(a.dir)
		if err != nil {
			return err
		}
		defer root.Close()
		return shelf{Root: root}.move(treeDir, shadowed, name, true)
	}
	return nil
}
