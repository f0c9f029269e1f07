package dataset

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// DropAltered deletes the versions of a dataset that a job has written to, which it can do after a chmod. The content
// that it changed goes too, so that the next job is sent that again. Calls must not overlap with Build.
func (s Store) DropAltered(key string) {
	versions, _ := filepath.Glob(filepath.Join(s.versionsOf(key), "*"))
	for _, version := range versions {
		manifest, err := hex.DecodeString(filepath.Base(version))
		if err != nil || len(manifest) != len(blob.Hash{}) { // it is not yet built
			continue
		}
		entries, _ := s.Content.Manifest(blob.Blob{Hash: blob.Hash(manifest)})
		if checkTree(filepath.Join(version, filesDir), entries) {
			continue
		}
		for _, entry := range entries {
			if path := s.Content.Path(entry.Hash); entry.Mode.IsRegular() && !asBuilt(entry, blob.Lstat(path)) {
				_ = os.Remove(path)
			}
		}
		retention.Remove(version)
	}
}

// checkTree reports whether a version's tree has the content that Build gave it, and puts back any mode that has been
// changed. A directory's time shows if a name came or went.
func checkTree(dir string, entries []blob.Entry) bool {
	entries = append(slices.Clip(entries), blob.Entry{Path: ".", Mode: fs.ModeDir})
	paths, dirTime := make([]string, len(entries)), newest(entries)
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	for i, stat := range blob.LstatAll(dir, paths) {
		switch entry := entries[i]; {
		case entry.Mode.IsDir() && !sameTime(stat.Modified, dirTime), entry.Mode.IsRegular() && !asBuilt(entry, stat):
			return false
		case entry.Link == "" && stat.Mode.Perm() != builtMode(entry):
			_ = os.Chmod(filepath.Join(dir, entry.Path), builtMode(entry)) // if this fails, a job that needs it says so
		}
	}
	return true
}

// builtMode is the read-only mode of an entry in a store.
func builtMode(entry blob.Entry) fs.FileMode {
	if entry.Mode.IsDir() {
		return 0o555
	}
	return 0o444 | entry.Mode&0o111
}

// Offering returns the source of a version that the store has. It refuses a file that a job has written to.
func (s Store) Offering(set Set) blob.Source {
	offered := s.Content.Offering(set.Bundle())
	files := sync.OnceValue(func() map[blob.Blob]blob.Entry {
		entries, _ := s.Content.Manifest(set.Tree) // what cannot be listed is not sent
		byBlob := make(map[blob.Blob]blob.Entry, len(entries))
		for _, entry := range entries {
			byBlob[entry.Blob] = entry
		}
		return byBlob
	})
	return func(b blob.Blob) (blob.Content, error) {
		if file, listed := files()[b]; listed && !asBuilt(file, blob.Lstat(s.Content.Path(b.Hash))) {
			return nil, fmt.Errorf("the queue's copy of %s has been changed or deleted; submit it again", set.PathOf(file))
		}
		return offered(b)
	}
}

func asBuilt(file blob.Entry, stat blob.Stat) bool {
	return stat.Found() && stat.Size == file.Size && sameTime(stat.Modified, file.Modified)
}

// sameTime allows for a file system that rounds a time down.
func sameTime(stored, wanted int64) bool {
	return stored <= wanted && wanted-stored < int64(time.Second)
}

// newest returns the latest modification time in a manifest. Build gives it to all the directories.
func newest(entries []blob.Entry) (latest int64) {
	for _, entry := range entries {
		latest = max(latest, entry.Modified)
	}
	return latest
}
