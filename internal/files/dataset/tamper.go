package dataset

import (
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
		if isIntact(filepath.Join(version, filesDir), entries) {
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

// isIntact reports whether a version's tree is as Build left it. A directory's time shows if a name came or went.
func isIntact(dir string, entries []blob.Entry) bool {
	entries = append(slices.Clip(entries), blob.Entry{Path: ".", Mode: fs.ModeDir})
	paths, dirTime := make([]string, len(entries)), newest(entries)
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	for i, stat := range blob.LstatAll(dir, paths) {
		switch entry := entries[i]; {
		case entry.Mode.IsDir() && !sameTime(stat.Modified, dirTime), entry.Mode.IsRegular() && !asBuilt(entry, stat):
			return false
		}
	}
	return true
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
