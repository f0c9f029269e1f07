package workspace

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// lay makes the tree hold entries. A file that is already right is left alone, and keeps its time
// where the order of times allows. lastKeep is the Keep of the job that had the tree before.
func (a *area) lay(entries []blob.Entry, cache blob.Store, lastKeep []string) error {
	if err := os.MkdirAll(a.root(), 0o700); err != nil || len(entries)+len(a.laid)+len(lastKeep) == 0 {
		return err
	}
	root, err := os.OpenRoot(a.root())
	if err != nil {
		return err
	}
	defer root.Close()

	a.setLaid(a.removeChanged(root, entries))
	if err := a.rearrange(lastKeep, a.laid); err != nil {
		return err
	}
	var missing []int
	var size int64
	for i := range a.laid {
		if !a.laid[i].as.Found() {
			missing, size = append(missing, i), size+a.laid[i].Size
		}
	}
	if err := retention.Require(a.dir, size); err != nil {
		return err
	}
	if err := a.placeAll(root, missing, cache); err != nil {
		return err
	}
	return a.stampInOrder(root)
}

// removeChanged deletes the laid files that are no longer wanted as they are. It returns the entries,
// with a sighting for each that stays.
func (a *area) removeChanged(root *os.Root, entries []blob.Entry) []laid {
	next, stays := make([]laid, len(entries)), make([]bool, len(a.laid))
	for i, entry := range entries {
		next[i].Entry = entry
		if at, known := a.index[entry.Path]; known && entry.Same(a.laid[at].Entry) && a.isIntact(at) {
			next[i].as, stays[at] = a.laid[at].as, true
		}
	}
	for at, old := range slices.Backward(a.laid) { // a directory after what is in it
		if !stays[at] {
			removeUpwards(root, old.Path, func(dir string) bool {
				above, known := a.index[dir]
				return known && stays[above]
			})
		}
	}
	return next
}

// placeAll writes some of the laid entries. If it fails, it takes them away again, as the disk may be full.
func (a *area) placeAll(root *os.Root, missing []int, cache blob.Store) (err error) {
	for n, i := range missing {
		entry := &a.laid[i]
		if a.keeps(entry.Path) {
			err = a.shadow(entry.Entry)
		}
		if err == nil {
			n++
			err = place(root, entry.Entry, cache)
		}
		if err != nil {
			for _, placed := range slices.Backward(missing[:n]) {
				_ = root.Remove(a.laid[placed].Path)
			}
			return err
		}
		if !entry.Mode.IsRegular() { // a file is looked at once it has its time
			entry.as = blob.Sight(filepath.Join(a.root(), entry.Path))
		}
	}
	return nil
}

// stampInOrder gives the files times that are in the same order as those of their sources, so that make
// sees what is up to date. The sources' own times would not do: a changed file must be newer than what
// earlier jobs built here. So a new file gets the present time, and so does each one that must follow it.
func (a *area) stampInOrder(root *os.Root) error {
	var files []*laid
	for i := range a.laid {
		if a.laid[i].Mode.IsRegular() {
			files = append(files, &a.laid[i])
		}
	}
	slices.SortFunc(files, func(x, y *laid) int { return cmp.Compare(x.Modified, y.Modified) })

	// floor is the latest time of the files with older sources. Files with equal sources share one stamp.
	var floor, latest, stamp int64
	for i, file := range files {
		if i > 0 && file.Modified != files[i-1].Modified {
			floor, stamp = latest, 0
		}
		if !file.as.Found() || file.as.Modified < floor {
			if stamp == 0 {
				stamp = max(time.Now().UnixNano(), floor+int64(time.Microsecond))
			}
			if err := root.Chtimes(file.Path, time.Time{}, time.Unix(0, stamp)); err != nil {
				return err
			}
			file.as = blob.Sight(filepath.Join(a.root(), file.Path))
		}
		if file.Modified != 0 {
			latest = max(latest, file.as.Modified)
		}
	}
	return nil
}

// isIntact looks for itself at what the last scan did not vouch for: it passes over the directories that stay.
func (a *area) isIntact(at int) bool {
	if a.intact != nil && a.intact[at] {
		return true
	}
	was, now := a.laid[at].as, blob.Sight(filepath.Join(a.root(), a.laid[at].Path))
	return now == was || now.Mode.IsDir() && now.Mode == was.Mode
}

// removeUpwards deletes a file, and the directories that this leaves empty, up to one that stays.
func removeUpwards(root *os.Root, path string, stays func(string) bool) {
	for path != "." && !stays(path) && root.Remove(path) == nil {
		path = filepath.Dir(path)
	}
}

func place(root *os.Root, entry blob.Entry, cache blob.Store) error {
	if entry.Mode.IsDir() {
		return cmp.Or(root.MkdirAll(entry.Path, 0o700), root.Chmod(entry.Path, entry.Mode.Perm()|0o700))
	}
	err := cmp.Or(root.MkdirAll(filepath.Dir(entry.Path), 0o777), root.RemoveAll(entry.Path))
	if err == nil && entry.Mode.IsRegular() {
		// A copy, not a link: the job may write to it.
		err = copyFile(cache.Path(entry.Hash), func() (*os.File, error) { return root.Create(entry.Path) }, entry.Mode)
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
