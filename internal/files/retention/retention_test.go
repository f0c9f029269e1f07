package retention

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const fileSize = 256 << 10

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFile writes fileSize bytes that no file system can compress.
func writeFile(t *testing.T, path string, age time.Duration) {
	t.Helper()
	data := make([]byte, fileSize)
	_, _ = rand.Read(data)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

// inFiles rounds bytes to a number of files, to ignore the space that directories take.
func inFiles(bytes int64) int { return int(math.Round(float64(bytes) / fileSize)) }

func TestSweep(t *testing.T) {
	const day, roomForTwo = 24 * time.Hour, 5 * fileSize / 2
	for name, c := range map[string]struct {
		policy     Policy
		keep, left string
	}{
		"within both limits":           {policy: Policy{Age: day, Size: 10 * fileSize}, left: "a b c d"},
		"by age":                       {policy: OlderThan(90 * time.Minute), left: "b"},
		"by size, oldest first":        {policy: Policy{Age: day, Size: roomForTwo}, left: "b d"},
		"kept entries count in a size": {policy: Policy{Age: day, Size: roomForTwo}, keep: "c", left: "b c"},
		"a zero size":                  {policy: Policy{Age: day}},
		"the zero policy":              {keep: "a", left: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, hours := range map[string]time.Duration{"b": 1, "d": 2, "a": 3, "c": 4} {
				writeFile(t, filepath.Join(dir, file), hours*time.Hour)
			}
			freed := c.policy.Sweep(dir, Unless(func(path string) bool { return filepath.Base(path) == c.keep }))
			entries, err := os.ReadDir(dir)
			must(t, err)
			var left []string
			for _, entry := range entries {
				left = append(left, entry.Name())
			}
			if got := strings.Join(left, " "); got != c.left || inFiles(freed) != 4-len(left) {
				t.Errorf("left %q and freed %d bytes; want %q left", got, freed, c.left)
			}
		})
	}
}

func TestSweepOfAMissingDirectoryFreesNothing(t *testing.T) {
	if freed := (Policy{}).Sweep(filepath.Join(t.TempDir(), "missing"), Free); freed != 0 {
		t.Errorf("freed %d bytes", freed)
	}
}

func TestHardLinksCountOnceAndAreFreedOnlyWithTheLastLink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	writeFile(t, filepath.Join(dir, "inner"), 0)
	writeFile(t, filepath.Join(dir, "shared"), 0)
	must(t, os.Link(filepath.Join(dir, "inner"), filepath.Join(dir, "inner2")))
	must(t, os.Link(filepath.Join(dir, "shared"), filepath.Join(outside, "shared")))
	if used := Usage(dir); inFiles(used) != 2 {
		t.Errorf("Usage = %d, want two files' worth", used)
	}
	if freed := Free(dir); inFiles(freed) != 1 {
		t.Errorf("Free = %d, want one file's worth", freed)
	}
}

func TestRemoveDeletesReadOnlyDirectoriesAndFollowsNoSymlink(t *testing.T) {
	tree, outside := filepath.Join(t.TempDir(), "tree"), t.TempDir()
	locked, precious := filepath.Join(tree, "locked"), filepath.Join(outside, "precious")
	writeFile(t, filepath.Join(locked, "file"), 0)
	writeFile(t, precious, 0)
	must(t, os.Symlink(outside, filepath.Join(locked, "link")))
	must(t, os.Chmod(locked, 0))
	if !Remove(tree) {
		t.Error("Remove failed")
	}
	if _, err := os.Lstat(tree); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the tree is still there: %v", err)
	}
	if _, err := os.Stat(precious); err != nil {
		t.Error(err)
	}
}

func TestRequire(t *testing.T) {
	dir := t.TempDir()
	must(t, Require(dir, 0))
	const huge = 1 << 60
	if full, ok := errors.AsType[NoRoom](Require(dir, huge)); !ok || full.Needed != huge+Floor || full.Free < Floor {
		t.Errorf("got %#v", full)
	}
	if err := Require(filepath.Join(dir, "missing"), huge); err != nil {
		t.Errorf("unknown free space gave %v", err)
	}
}

func TestAsNoRoom(t *testing.T) {
	dir := t.TempDir()
	known := NoRoom{Needed: 9, Free: 2}
	if got, ok := AsNoRoom(fmt.Errorf("staging: %w", known), dir); !ok || got != known {
		t.Errorf("got %#v, %t", got, ok)
	}
	for err, want := range map[error]bool{
		&os.PathError{Op: "write", Path: "f", Err: syscall.ENOSPC}: true,
		errors.New("from a keeper: " + syscall.EDQUOT.Error()):     true,
		os.ErrPermission: false,
		nil:              false,
	} {
		if _, got := AsNoRoom(err, dir); got != want {
			t.Errorf("AsNoRoom(%v) = %t", err, got)
		}
	}
}
