package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/files/sparse"
)

// layOut updates the tree to hold the snapshot's entries. A file that is already correct is not rewritten, and keeps
// its modification time unless stampInOrder must change it. lastKeep is the previous job's Plan.Keep.
func (a *area) layOut(entries []blob.Entry, cache blob.Store, lastKeep []string) error {
	if err := os.MkdirAll(a.root(), 0o700); err != nil {
		return err
	}
	if len(entries) == 0 && len(a.placed) == 0 && len(lastKeep) == 0 {
		return nil
	}
	root, err := os.OpenRoot(a.root())
	if err != nil {
		return err
	}
	defer root.Close()

	a.setPlaced(a.removeChanged(root, entries))
	if err := a.swapKept(lastKeep); err != nil {
		return err
	}
	var missing []int
	var size int64
	for i := range a.placed {
		if !a.placed[i].stat.Found() {
			missing = append(missing, i)
			size += a.placed[i].Size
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

// removeChanged deletes each placed entry that the new snapshot lacks or has in another version, or that a job has
// changed. It returns the new snapshot's entries. Those that are already in the tree have their stat set.
func (a *area) removeChanged(root *os.Root, entries []blob.Entry) []placedEntry {
	next := make([]placedEntry, len(entries))
	stays := make([]bool, len(a.placed))
	following := 0 // the position after the last match. It is usually the next match, which saves a lookup
	for i, entry := range entries {
		next[i].Entry = entry
		at, known := following, following < len(a.placed) && a.placed[following].Path == entry.Path
		if !known {
			at, known = a.index[entry.Path]
		}
		if !known {
			continue
		}
		if following = at + 1; entry.Same(a.placed[at].Entry) && a.isIntact(at) {
			next[i].stat = a.placed[at].stat
			stays[at] = true
		}
	}
	for at, old := range slices.Backward(a.placed) { // a directory's content comes before the directory
		if !stays[at] {
			removeUpwards(root, old.Path, func(dir string) bool {
				parent, known := a.index[dir]
				return known && stays[parent]
			})
		}
	}
	return next
}

// placeAll writes the entries of a.placed at the given positions. If it fails, it removes them again, since the disk
// may be full.
func (a *area) placeAll(root *os.Root, missing []int, cache blob.Store) error {
	removeFirst := func(count int) {
		for _, i := range slices.Backward(missing[:count]) {
			_ = root.Remove(a.placed[i].Path)
		}
	}
	for done, i := range missing {
		entry := &a.placed[i]
		if a.keeps(entry.Path) {
			if err := a.shadow(entry.Entry); err != nil {
				removeFirst(done) // not this entry: its path still holds the kept file
				return err
			}
		}
		if err := place(root, entry.Entry, cache); err != nil {
			removeFirst(done + 1)
			return err
		}
		if !entry.Mode.IsRegular() { // stampInOrder sets the stat of a regular file
			entry.stat = blob.Lstat(filepath.Join(a.root(), entry.Path))
		}
	}
	return nil
}

// stampInOrder gives the files modification times in the same order as their sources' times, so that make sees what
// is up to date. It cannot use the sources' times, because a changed file must be newer than what earlier jobs built
// here. So a new file gets the current time, and so does every file that must be newer than it.
func (a *area) stampInOrder(root *os.Root) error {
	var files []*placedEntry
	for i := range a.placed {
		if a.placed[i].Mode.IsRegular() {
			files = append(files, &a.placed[i])
		}
	}
	slices.SortFunc(files, func(x, y *placedEntry) int { return cmp.Compare(x.Modified, y.Modified) })

	// floor is the latest time among the files whose sources are older than the current file's.
	// Files whose sources have equal times share one new stamp.
	var floor, latest, stamp int64
	for i, file := range files {
		if i > 0 && file.Modified != files[i-1].Modified {
			floor = latest
			stamp = 0
		}
		if !file.stat.Found() || file.stat.Modified < floor {
			if stamp == 0 {
				stamp = max(time.Now().UnixNano(), floor+int64(time.Microsecond))
			}
			if err := root.Chtimes(file.Path, time.Time{}, time.Unix(0, stamp)); err != nil {
				return err
			}
			file.stat = blob.Lstat(filepath.Join(a.root(), file.Path))
		}
		if file.Modified != 0 {
			latest = max(latest, file.stat.Modified)
		}
	}
	return nil
}

// isIntact reports whether a placed entry is unchanged. It checks the file itself unless the last scan confirmed it,
// because a scan skips kept directories.
func (a *area) isIntact(at int) bool {
	if a.intact != nil && a.intact[at] {
		return true
	}
	was, now := a.placed[at].stat, blob.Lstat(filepath.Join(a.root(), a.placed[at].Path))
	return now == was || now.Mode.IsDir() && now.Mode == was.Mode
}

// removeUpwards deletes a file, and then each parent directory that is left empty, until stays returns true.
func removeUpwards(root *os.Root, path string, stays func(string) bool) {
	for path != "." && !stays(path) && root.Remove(path) == nil {
		path = filepath.Dir(path)
	}
}

// place writes one entry into the tree.
func place(root *os.Root, entry blob.Entry, cache blob.Store) error {
	if entry.Mode.IsDir() {
		if err := root.MkdirAll(entry.Path, 0o700); err != nil {
			return err
		}
		return root.Chmod(entry.Path, entry.Mode.Perm()|0o700)
	}
	if err := root.MkdirAll(filepath.Dir(entry.Path), 0o777); err != nil {
		return err
	}
	if err := root.RemoveAll(entry.Path); err != nil {
		return err
	}
	if !entry.Mode.IsRegular() {
		return root.Symlink(entry.Link, entry.Path)
	}
	// Copy the file instead of linking it: the job may write to it.
	return copyFile(cache.Path(entry.Hash), func() (*os.File, error) { return root.Create(entry.Path) }, entry.Mode)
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
	return errors.Join(sparse.Copy(to, from), to.Chmod(mode.Perm()), to.Close())
}
