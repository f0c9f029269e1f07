package agent

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/blob"
)

// This file tells the time that a job spends on preparing a node from its work, so that history compares like with like.

// setupMark returns the file that the attempt's shell creates when its --setup is done.
func (at *attempt) setupMark() string { return filepath.Join(at.dir, "set-up") }

// takeSetupMark returns when the attempt's --setup was done, or the zero time.
func (at *attempt) takeSetupMark() time.Time {
	if at.Setup == "" && at.Python == "" {
		return time.Time{}
	}
	info, err := os.Stat(at.setupMark())
	if err != nil {
		return time.Time{}
	}
	_ = os.Remove(at.setupMark())
	return info.ModTime()
}

// emptyKept lists the kept directories that an attempt starts without.
func emptyKept(at *attempt, start string) (paths []string) {
	if start == "" { // it has been adopted
		return nil
	}
	root := treeRoot(at, start)
	for _, kept := range at.Plan.Keep {
		for _, path := range slices.Compact([]string{filepath.Join(root, kept), filepath.Join(start, kept)}) {
			if !blob.Lstat(path).Found() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// filledOne reports whether the attempt's command, as opposed to its --setup, has made one of those directories.
func filledOne(paths []string, setUpAt time.Time) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		stat := blob.Lstat(path)
		return stat.Found() && time.Unix(0, stat.Changed).After(setUpAt)
	})
}
