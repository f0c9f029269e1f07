package dataset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
)

// filesDir, in the directory of a version, is what jobs see.
const filesDir = "files"

// Store holds datasets on a machine that they have been sent to. Each version is a read-only tree of hard links to
// the content, so versions share the files that have not changed.
type Store struct {
	Content blob.Store
	dir     string
}

// OnNode returns the store of an agent's volume.
func OnNode(volume statedir.Dir) Store { return storeAt(volume.Path("data")) }

// Uploaded returns the store in which a coordinator keeps the datasets of clients on other machines.
func Uploaded(home statedir.Dir) Store { return storeAt(home.Path("uploaded-data")) }

func storeAt(dir string) Store {
	return Store{Content: blob.Store{Dir: filepath.Join(dir, "content")}, dir: dir}
}

func (s Store) versionsOf(key string) string { return filepath.Join(s.dir, "sets", key) }

func (s Store) dirOf(set Set) string {
	return filepath.Join(s.versionsOf(set.Key()), set.Tree.Hash.String())
}

// Find returns the path of a version's data, if the store has all of it, and marks the version as used.
func (s Store) Find(set Set) (path string, ok bool) {
	path = filepath.Join(s.dirOf(set), filesDir)
	if set.Single {
		path = filepath.Join(path, filepath.Base(set.Name))
	}
	return path, os.Chtimes(s.dirOf(set), time.Time{}, time.Now()) == nil
}

// Missing returns a function that lists the content that a version still lacks. That assumes that content arrives in
// the order of the list.
func (s Store) Missing(set Set) func() ([]blob.Blob, error) {
	var missing []blob.Blob
	return func() (_ []blob.Blob, err error) {
		if _, whole := s.Find(set); whole {
			return nil, nil
		}
		for len(missing) > 0 && s.Content.Has(missing[0].Hash) {
			missing = missing[1:]
		}
		if len(missing) == 0 {
			missing, err = s.Content.Missing(set.Bundle())
		}
		return missing, err
	}
}

// Build makes the tree of a version whose content has all arrived. Calls for one version must not overlap.
func (s Store) Build(set Set) error {
	if _, whole := s.Find(set); whole {
		return nil
	}
	entries, err := s.Content.Manifest(set.Tree)
	if err != nil {
		return err
	}
	temp := s.dirOf(set) + ".new"
	retention.Remove(temp)
	files := filepath.Join(temp, filesDir)
	if err = os.MkdirAll(files, 0o700); err == nil {
		err = s.link(blob.Entry{Blob: set.Tree}, filepath.Join(temp, "manifest"))
	}
	dirs := []string{files}
	for i := 0; i < len(entries) && err == nil; i++ {
		if path := filepath.Join(files, entries[i].Path); entries[i].Mode.IsDir() {
			dirs, err = append(dirs, path), os.Mkdir(path, 0o700)
		} else if entries[i].Link == "" {
			err = s.link(entries[i], path)
		}
	}
	if err == nil {
		err = addSymlinks(files, entries)
	}
	dirTime := time.Unix(0, newest(entries))
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = errors.Join(os.Chmod(dirs[i], builtMode(blob.Entry{Mode: fs.ModeDir})), os.Chtimes(dirs[i], time.Time{}, dirTime))
	}
	if err == nil {
		err = blob.SyncDisk(temp)
	}
	if err != nil {
		return err
	}
	return os.Rename(temp, s.dirOf(set))
}

// addSymlinks comes last, and stays inside dir, so that no entry is written through another.
func addSymlinks(dir string, entries []blob.Entry) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].Link != "" {
			err = root.Symlink(entries[i].Link, entries[i].Path)
		}
	}
	return err
}

func (s Store) link(entry blob.Entry, path string) error {
	if err := os.Link(s.Content.Path(entry.Hash), path); err != nil {
		return err
	}
	return errors.Join(os.Chmod(path, builtMode(entry)), os.Chtimes(path, time.Time{}, time.Unix(0, entry.Modified)))
}

// Keys lists the datasets of which the store has a whole version.
func (s Store) Keys() (keys []string) {
	versions, _ := filepath.Glob(filepath.Join(s.versionsOf("*"), "*"))
	for _, version := range versions {
		if filepath.Ext(version) == "" {
			keys = append(keys, filepath.Base(filepath.Dir(version)))
		}
	}
	return slices.Compact(keys)
}

// Sweep deletes the versions that have not been used for maxAge, and all but the last used of each dataset. It spares
// those that are needed, and returns the bytes freed.
func (s Store) Sweep(maxAge time.Duration, needed []Set) (freed int64) {
	spared, arriving := map[string]bool{}, false
	for _, set := range needed {
		spared[s.dirOf(set)], spared[s.dirOf(set)+".new"] = true, true
		arriving = arriving || !set.Declared() && !blob.Lstat(s.dirOf(set)).Found()
	}
	keys, _ := filepath.Glob(s.versionsOf("*"))
	for _, key := range keys {
		versions, _ := filepath.Glob(filepath.Join(key, "*"))
		slices.SortFunc(versions, func(a, b string) int { return usedAt(b).Compare(usedAt(a)) })
		for i, version := range versions {
			if !spared[version] && (i > 0 || time.Since(usedAt(version)) >= maxAge) {
				freed += retention.Free(version)
			}
		}
		_ = os.Remove(key) // fails unless it is empty
	}
	if arriving { // it may count on content that no version has
		return freed
	}
	return freed + retention.Policy{}.Sweep(s.Content.Dir, retention.Unless(func(path string) bool {
		var stat unix.Stat_t
		_ = unix.Lstat(path, &stat)
		neverBuilt := stat.Mode&unix.S_IWUSR != 0 // part of a transfer that may be resumed
		return stat.Nlink > 1 || neverBuilt && time.Since(usedAt(path)) < maxAge
	}))
}

func usedAt(path string) time.Time { return time.Unix(0, blob.Lstat(path).Modified) }

// Usage returns the disk space that the store takes.
func (s Store) Usage() int64 { return retention.Usage(s.dir) }
