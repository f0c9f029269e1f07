package counters

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// The paths that these helpers take and return are relative to Config.Root.

// path returns the real path of a file.
func (r *Reader) path(elem ...string) string {
	return filepath.Join(r.Root+"/", filepath.Join(elem...))
}

func (r *Reader) procFS() (procfs.FS, error) { return procfs.NewFS(r.path("proc")) }

func (r *Reader) procSelf() (procfs.Proc, error) {
	root, err := r.procFS()
	if err != nil {
		return procfs.Proc{}, err
	}
	return root.Self()
}

// glob returns the paths that match a pattern, sorted.
func (r *Reader) glob(pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(r.path()), pattern)
	return paths
}

// readText returns the trimmed content of a small file, or "" if it cannot be read.
func (r *Reader) readText(path string) string {
	data, _ := os.ReadFile(r.path(path))
	return strings.TrimSpace(string(data))
}

// readNumber returns the number that a file holds, or zero.
func (r *Reader) readNumber(path string) uint64 {
	n, _ := strconv.ParseUint(r.readText(path), 10, 64)
	return n
}

// readField returns the sum of N over a file's lines of the form "KEY N". It fails if there is no such line.
func (r *Reader) readField(path, key string) (sum uint64, err error) {
	data, err := os.ReadFile(r.path(path))
	if err != nil {
		return 0, err
	}
	found := false
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+" "); ok {
			n, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
			sum += n
			found = true
		}
	}
	if !found {
		return 0, fmt.Errorf("/%s has no %s", path, key)
	}
	return sum, nil
}
