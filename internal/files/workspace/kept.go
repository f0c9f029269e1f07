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

// keptMover moves kept files between a workspace's tree and its parkedDir and shadowedDir, where the current job
// does not see them.
type keptMover struct {
	*os.Root // the workspace's directory
	// snapshot holds the paths in the tree that belong to the snapshot, and so must not move. The value is true for a
	// file and false for a directory.
	snapshot map[string]bool
}

// swapKept restores the shadowed files, parks the directories that only the last job kept, and restores the parked
// directories that the current job keeps.
func (a *area) swapKept(lastKeep []string) error {
	root, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	m := keptMover{Root: root}
	if err := m.move(shadowedDir, treeDir, ".", false); err != nil {
		return err
	}
	if slices.Equal(lastKeep, a.Plan.Keep) {
		return nil
	}
	m.snapshot = a.presentPaths()
	if err := m.moveKept(treeDir, parkedDir, lastKeep, a.Plan.Keep); err != nil {
		return err
	}
	return m.moveKept(parkedDir, treeDir, a.Plan.Keep, nil)
}

// presentPaths returns the snapshot's entries that are already in the tree, and their parent directories. The value
// is false for a directory.
func (a *area) presentPaths() map[string]bool {
	paths := map[string]bool{}
	for _, entry := range a.placed {
		if !entry.stat.Found() {
			continue
		}
		paths[entry.Path] = !entry.Mode.IsDir()
		for dir := path.Dir(entry.Path); dir != "."; dir = path.Dir(dir) {
			paths[dir] = false
		}
	}
	return paths
}

// moveKept moves the directories that match keep and do not match except.
func (m keptMover) moveKept(from, to string, keep, except []string) error {
	return fs.WalkDir(m.FS(), from, func(file string, entry fs.DirEntry, walkErr error) (err error) {
		name := strings.TrimPrefix(file, from+"/")
		switch {
		case walkErr != nil || file == from:
			return nil //nolint:nilerr // parkedDir may not exist
		case Keeps(except, name):
		case Keeps(keep, name):
			err = m.move(from, to, name, to == parkedDir)
		default:
			return nil
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// move moves from/name to to/name, and merges directories that exist in both. If another file is at the target, move
// deletes that file if replace is set, and otherwise leaves the source where it is.
func (m keptMover) move(from, to, name string, replace bool) error {
	source, target := path.Join(from, name), path.Join(to, name)
	info, err := m.Lstat(source)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to move
	}
	isFile, inSnapshot := m.snapshot[name]
	inSnapshot = inSnapshot && from == treeDir
	if inSnapshot && isFile {
		return nil
	}
	targetInfo, err := m.Lstat(target)
	targetExists := err == nil
	switch {
	case info.IsDir() && (inSnapshot || targetExists && targetInfo.IsDir()):
		entries, err := fs.ReadDir(m.FS(), source)
		for _, entry := range entries {
			err = errors.Join(err, m.move(from, to, path.Join(name, entry.Name()), replace))
		}
		if !inSnapshot {
			_ = m.Remove(source) // fails unless it is empty
		}
		return err
	case targetExists && !replace:
		return nil
	case targetExists:
		retention.Remove(filepath.Join(m.Name(), target))
	}
	if err := m.MkdirAll(path.Dir(target), 0o777); err != nil {
		return err
	}
	if info.IsDir() && info.Mode()&0o200 == 0 { // a directory must be writable to get a new parent
		_ = m.Chmod(source, info.Mode().Perm()|0o200)
	}
	return m.Rename(source, target)
}

// shadow moves any kept file that is in the way of a snapshot's entry to shadowedDir.
func (a *area) shadow(entry blob.Entry) error {
	name, found := a.obstacle(entry)
	if !found {
		return nil
	}
	root, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return keptMover{Root: root}.move(treeDir, shadowedDir, name, true)
}

// obstacle returns the first existing part of the entry's path that is not a directory which the entry can use.
func (a *area) obstacle(entry blob.Entry) (name string, found bool) {
	for part := range strings.SplitSeq(entry.Path, "/") {
		name = path.Join(name, part)
		stat := blob.Lstat(filepath.Join(a.root(), name))
		if !stat.Found() {
			break
		}
		needsDirectory := name != entry.Path || entry.Mode.IsDir()
		if !needsDirectory || !stat.Mode.IsDir() {
			return name, true
		}
	}
	return "", false
}
