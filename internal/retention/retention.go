// Package retention bounds a directory by age and size.
package retention

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Policy says what goes: all that is older than Age, and then the oldest until the rest is within Size.
type Policy struct {
	Age  time.Duration
	Size int64
}

// Sweep applies the policy to the entries of dir, and returns the bytes that it
// freed. remove deletes an entry, or reports false to spare it.
func (p Policy) Sweep(dir string, remove func(path string) bool) (freed int64) {
	type item struct {
		path string
		size int64
		used time.Time
	}
	var items []item
	var total int64
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			it := item{filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()}
			if info.IsDir() {
				it.size = size(it.path)
			}
			items, total = append(items, it), total+it.size
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.used.Compare(b.used) })
	for _, it := range items {
		if (time.Since(it.used) > p.Age || total-freed > p.Size) && remove(it.path) {
			freed += it.size
		}
	}
	return freed
}

func size(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// Remove deletes a tree, even if a job made parts of it read-only, and reports whether it could.
func Remove(path string) bool {
	if os.RemoveAll(path) == nil {
		return true
	}
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path) == nil
}
