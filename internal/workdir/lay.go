package workdir

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/content"
	"hecate/internal/retention"
)

// lay makes the tree hold entries. A file that is already right is left alone, and keeps its time.
func (a *area) lay(entries []content.Entry, cache content.Store) error {
	if err := os.MkdirAll(a.root(), 0o700); err != nil || len(entries)+len(a.laid) == 0 {
		return err
	}
	root, err := os.OpenRoot(a.root())
	if err != nil {
		return err
	}
	defer root.Close()
	next, index, stays := make([]laid, len(entries)), a.index, make([]bool, len(a.laid))
	for i, entry := range entries {
		next[i].Entry = entry
		if at, known := index[entry.Path]; known && a.laid[at].Entry == entry && a.isIntact(at) {
			next[i].as, stays[at] = a.laid[at].as, true
		}
	}
	for at, old := range slices.Backward(a.laid) { // a directory after what is in it
		if !stays[at] {
			removeUpwards(root, old.Path, func(dir string) bool {
				above, known := index[dir]
				return known && stays[above]
			})
		}
	}
	a.setLaid(next)
	for i := range next {
		if next[i].as.Found() {
			continue
		} else if err := place(root, next[i].Entry, cache); err != nil {
			return err
		}
		next[i].as = content.Sight(filepath.Join(a.root(), next[i].Path))
	}
	return nil
}

// isIntact looks for itself at what the last scan did not vouch for: it passes over the directories that stay.
func (a *area) isIntact(at int) bool {
	if a.intact != nil && a.intact[at] {
		return true
	}
	was, now := a.laid[at].as, content.Sight(filepath.Join(a.root(), a.laid[at].Path))
	return now == was || now.Mode.IsDir() && now.Mode == was.Mode
}

// removeUpwards deletes a file, and the directories that this leaves empty, up to one that stays.
func removeUpwards(root *os.Root, path string, stays func(string) bool) {
	for path != "." && !stays(path) && root.Remove(path) == nil {
		path = filepath.Dir(path)
	}
}

func place(root *os.Root, entry content.Entry, cache content.Store) error {
	if entry.Mode.IsDir() {
		return cmp.Or(root.MkdirAll(entry.Path, 0o700), root.Chmod(entry.Path, entry.Mode.Perm()|0o700))
	}
	err := cmp.Or(root.MkdirAll(filepath.Dir(entry.Path), 0o777), root.RemoveAll(entry.Path))
	if err == nil && entry.Mode.IsRegular() {
		// A copy, not a link: the job may write to it. Its exact time is unlike any that a write could give it.
		err = copyFile(cache.Path(entry.Hash), func() (*os.File, error) { return root.Create(entry.Path) }, entry.Mode)
		err = cmp.Or(err, root.Chtimes(entry.Path, time.Time{}, time.Now()))
	} else if err == nil {
		err = root.Symlink(entry.Link, entry.Path)
	}
	return err
}

func copyFile(source string, create func() (*os.File, error), mode fs.FileMode) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := create()
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(mode.Perm()), to.Close())
}

// vacate moves what a workspace's owner wrote to that owner's own area. Results
// inside the directories that stay are copied.
func (m *Manager) vacate(a *area) error {
	owner := ownerOf(a.dir)
	if owner != "" {
		defer m.areas.Lock(m.own(owner))()
	}
	files, dirs := a.scan(a.Plan.Out, true)
	for _, file := range files {
		source, target := filepath.Join(a.root(), file.Path), filepath.Join(m.own(owner), "tree", file.Path)
		if owner == "" { // left by a crash while it was laid out
			retention.Remove(source)
		} else if err := preserve(source, target, file, a.keeps(file.Path)); err != nil {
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
	for _, err := os.Lstat(target); err == nil; _, err = os.Lstat(target) { // an array that had this workspace before
		target += ".later"
	}
	if !stays {
		return os.Rename(source, target)
	} else if !file.Stamp.Mode.IsRegular() {
		return nil
	}
	err := copyFile(source, func() (*os.File, error) { return os.Create(target) }, file.Stamp.Mode)
	return cmp.Or(err, os.Chtimes(target, time.Time{}, time.Unix(0, file.Stamp.Modified)))
}
