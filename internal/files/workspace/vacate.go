package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// vacate moves the files that a workspace's owner wrote to that owner's private area. It copies the results that are
// in kept directories, or moves them too if the workspace is about to be deleted.
func (m *Manager) vacate(a *area, deleting bool) error {
	owner := ownerOf(a.dir)
	if owner != "" {
		defer m.locks.Lock(m.ownerDir(owner))()
	}
	return a.clear(a.Plan.Out, func(file File, source string) error {
		switch kept := a.keeps(file.Path); {
		case owner == "" && kept: // the last owner already has its copy
		case owner == "" || a.inRepository(file.Path): // with no owner, the file is left from an interrupted layout
			retention.Remove(source)
		default:
			return preserve(source, filepath.Join(m.ownerDir(owner), treeDir, file.Path), file, kept && !deleting)
		}
		return nil
	})
}

// clear calls dispose for each file that a workspace's owner wrote. If all calls succeed, it removes the directories
// that the owner made, where they are empty, and then the owner's link.
func (a *area) clear(patterns []string, dispose func(file File, path string) error) error {
	files, dirs := a.scan(patterns, true)
	for _, file := range files {
		if err := dispose(file, filepath.Join(a.root(), file.Path)); err != nil {
			return err
		}
	}
	for _, dir := range slices.Backward(dirs) {
		_ = os.Remove(filepath.Join(a.root(), dir)) // fails unless it is empty
	}
	return relink(filepath.Join(a.dir, ownerLink), "")
}

// preserve moves source to target, or copies it if keepSource is set. It never overwrites a file: if target exists,
// it adds a suffix to the name.
func preserve(source, target string, file File, keepSource bool) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	for stat := blob.Lstat(target); stat.Found(); stat = blob.Lstat(target) {
		if keepSource && stat.Stamp == file.Stamp { // already copied by an earlier vacate that then failed
			return nil
		}
		target += ".later" // the same array wrote this path in a workspace before
	}
	switch {
	case !keepSource:
		return os.Rename(source, target)
	case file.Link != "":
		return os.Symlink(file.Link, target)
	case !file.Stamp.Mode.IsRegular():
		return nil
	}
	if err := copyFile(source, func() (*os.File, error) { return os.Create(target) }, file.Stamp.Mode); err != nil {
		_ = os.Remove(target) // a partial copy must not be mistaken for the result
		return err
	}
	return os.Chtimes(target, time.Time{}, time.Unix(0, file.Stamp.Modified))
}
