// Package retention measures disk space, and limits a directory's entries by age and total size.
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

// Policy says which entries of a directory a sweep removes: all that are older than Age, and then the oldest until
// the rest take at most Size bytes. If either field is zero, the sweep removes every entry.
type Policy struct {
	Age  time.Duration
	Size int64
}

const noSizeLimit = math.MaxInt64

// OlderThan returns a Policy that has no size limit.
func OlderThan(age time.Duration) Policy { return Policy{Age: age, Size: noSizeLimit} }

// Remover deletes a path, or decides to keep it. It returns the bytes of disk space that it freed.
type Remover func(path string) (freed int64)

// Sweep calls remove for each entry of dir that the policy selects, oldest first, and returns the bytes freed.
// An entry's age is that of its own modification time, even if it is a directory.
func (p Policy) Sweep(dir string, remove Remover) (freed int64) {
	entries := oldestFirst(dir)
	var total int64
	if p.Size > 0 && p.Size < noSizeLimit { // otherwise the total cannot matter, and measuring is slow
		total = Usage(dir)
	}
	for _, entry := range entries {
		if time.Since(entry.ModTime()) > p.Age || p.Size == 0 || total-freed > p.Size {
			freed += remove(filepath.Join(dir, entry.Name()))
		}
	}
	return freed
}

func oldestFirst(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return infos
}

// Usage returns the disk space that a tree takes, as du counts it.
func Usage(path string) int64 {
	own, linked := measure(path)
	return own + linked
}

// measure returns the bytes that deleting a tree would free (own), and the bytes of its files that also have a hard
// link outside the tree (linked).
func measure(path string) (own, linked int64) {
	const blockSize = 512
	linksSeen := map[uint64]uint64{} // by inode
	_ = filepath.WalkDir(path, func(file string, _ fs.DirEntry, walkErr error) error {
		var stat unix.Stat_t
		if walkErr != nil || unix.Lstat(file, &stat) != nil {
			return nil //nolint:nilerr // count the rest of the tree
		}
		size := stat.Blocks * blockSize
		links := uint64(stat.Nlink) //nolint:unconvert // the field is narrower on some systems
		if links <= 1 || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			own += size
			return nil
		}
		linksSeen[stat.Ino]++
		switch linksSeen[stat.Ino] {
		case 1:
			linked += size
		case links: // all of the file's links are inside the tree
			own += size
			linked -= size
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

// Unless returns a Remover that deletes every path for which keep returns false.
func Unless(keep func(path string) bool) Remover {
	return func(path string) int64 {
		if keep(path) {
			return 0
		}
		return Free(path)
	}
}

// Remove deletes a tree, even if a job made parts of it read-only, and reports whether it succeeded.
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
