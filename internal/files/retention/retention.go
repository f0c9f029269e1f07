// Package retention measures disk space, and bounds a directory by age and size.
package retention

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Policy says what goes: all that is older than Age, and then the oldest until the rest is within Size.
type Policy struct {
	Age  time.Duration
	Size int64
}

// Remover deletes a path or spares it. It returns the disk space that this freed.
type Remover func(path string) (freed int64)

// Sweep applies the policy to the entries of dir, and returns the bytes that it freed.
func (p Policy) Sweep(dir string, remove Remover) (freed int64) {
	type item struct {
		path string
		used time.Time
	}
	var items []item
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			items = append(items, item{filepath.Join(dir, entry.Name()), info.ModTime()})
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.used.Compare(b.used) })
	var total int64
	if p.Size > 0 && p.Size < math.MaxInt64 {
		total = Usage(dir)
	}
	for _, it := range items {
		if time.Since(it.used) > p.Age || p.Size == 0 || total-freed > p.Size {
			freed += remove(it.path)
		}
	}
	return freed
}

// Usage returns the disk space that a tree takes, as du counts it.
func Usage(path string) int64 {
	own, linked := measure(path)
	return own + linked
}

// measure returns the space that deleting a tree would free, and the space of its files that have a hard link elsewhere.
func measure(path string) (own, linked int64) {
	const blockSize = 512
	links := map[uint64]uint64{} // how many have been seen, by inode
	_ = filepath.WalkDir(path, func(file string, _ fs.DirEntry, unreadable error) error {
		var stat unix.Stat_t
		if unreadable == nil && unix.Lstat(file, &stat) == nil {
			size, count := stat.Blocks*blockSize, uint64(stat.Nlink) //nolint:unconvert // it is narrower on some systems
			if count <= 1 || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
				own += size
				return nil
			}
			switch links[stat.Ino]++; links[stat.Ino] {
			case 1:
				linked += size
			case count:
				own, linked = own+size, linked-size
			}
		}
		return nil
	})
	return own, linked
}

// Free is a Remover that always deletes.
func Free(path string) (freed int64) {
	freed, _ = measure(path)
	if !Remove(path) {
		left, _ := measure(path)
		freed -= left
	}
	return max(0, freed)
}

// Unless returns a Remover that deletes all but the paths that spare picks.
func Unless(spare func(path string) bool) Remover {
	return func(path string) int64 {
		if spare(path) {
			return 0
		}
		return Free(path)
	}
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
