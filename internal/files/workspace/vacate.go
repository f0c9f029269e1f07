package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// vacate moves what a workspace's owner wrote to that owner's own area. Results inside the kept
// directories are copied, unless the workspace is about to be deleted.
func (m *Manager) vacate(a *area, deleting bool) error {
	owner := ownerOf(a.dir)
	if owner != "" {
		defer m.areas.Lock(m.own(owner))()
	}
	return a.clear(a.Plan.Out, func(file File, source string) error {
		switch kept := a.keeps(file.Path); {
		case owner == "" && kept: // the last owner has been given its copy
		case owner == "" || a.inRepository(file.Path): // with no owner, a crash left it while the tree was laid out
			retention.Remove(source)
		default:
			return preserve(source, filepath.Join(m.own(owner), treeDir, file.Path), file, kept && !deleting)
		}
		return nil
	})
}

// clear passes each file that a workspace's owner wrote to dispose, and then leaves the workspace without an owner.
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
	return relink(filepath.Join(a.dir, "owner"), "")
}

func preserve(source, target string, file File, stays bool) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	for seen := blob.Sight(target); seen.Found(); seen = blob.Sight(target) {
		if stays && seen.Stamp == file.Stamp { // copied by a try that then failed
			return nil
		}
		target += ".later" // an array had this workspace before
	}
	switch {
	case !stays:
		return os.Rename(source, target)
	case file.Link != "":
		return os.Symlink(file.Link, target)
	case !file.Stamp.Mode.IsRegular():
		return nil
	}
	if err := copyFile(source, func() (*os.File, error) { return os.Create(target) }, file.Stamp.Mode); err != nil {
		_ = os.Remove(target) // half of it must not pass for the result
		return err
	}
	return os.Chtimes(target, time.Time{}, time.Unix(0, file.Stamp.Modified))
}
