// Package deliver writes a job's results into a directory here. Each is written
// whole or not at all, never outside that directory, and never over someone's work.
package deliver

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"hecate/internal/content"
	"hecate/internal/home"
	"hecate/internal/snapshot"
	"hecate/internal/wire"
	"hecate/internal/workdir"
)

// Target is a directory that receives one job's results.
type Target struct {
	root *os.Root
	job  string
	// since is when the job took its view of the directory. A file that is older may be replaced.
	since  time.Time
	ledger string

	mu sync.Mutex
	// delivered holds the files that were written for this job, which a later version may replace.
	delivered map[string]delivery
}

type delivery struct {
	Node  string
	Stamp content.Stamp
}

// Open returns a target. ledger is a file in which it remembers what it has written.
func Open(dir, job string, since time.Time, ledger string) (*Target, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	t := &Target{root: root, job: job, since: since, ledger: ledger, delivered: map[string]delivery{}}
	data, _ := os.ReadFile(ledger)
	saved, _ := wire.Unmarshal[map[string]delivery](data) // with none, nothing is replaced
	maps.Copy(t.delivered, saved)
	return t, nil
}

// Close saves the ledger.
func (t *Target) Close() {
	if data, err := wire.Marshal(t.delivered); err == nil && len(t.delivered) > 0 && os.MkdirAll(filepath.Dir(t.ledger), 0o700) == nil {
		_ = os.WriteFile(t.ledger, data, 0o600)
	}
	_ = t.root.Close()
}

// Put writes a node's file as path, or beside it, and returns where it is. fetch
// writes the content from an offset on. If that fails, a later Put resumes.
func (t *Target) Put(node, path string, file workdir.File, fetch func(offset int64, to io.Writer) error) (string, error) {
	inGit := slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
	if !filepath.IsLocal(path) || inGit || path != filepath.Clean(path) {
		return "", errors.New("hecate writes nothing there")
	}
	if err := t.makeDirs(filepath.Dir(path)); err != nil {
		return "", fmt.Errorf("its directory cannot be made here, so fetch it from another (%w)", err)
	}
	partial := filepath.Join(filepath.Dir(path), snapshot.PartialPrefix+home.Digest(fmt.Sprint(t.job, node, path, file.Stamp)))
	err := t.receive(partial, path, file, fetch)
	if err == nil {
		path, err = t.settle(node, path, partial)
	}
	if !errors.Is(err, wire.ErrBroken) {
		_ = t.root.Remove(partial)
	}
	return path, err
}

// makeDirs follows no symlink: one that a node has sent could lead into .git, or change where the next one leads.
func (t *Target) makeDirs(dir string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for above := dir; above != "."; above = filepath.Dir(above) {
		if info, err := t.root.Lstat(above); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a symlink", above)
		}
	}
	return t.root.MkdirAll(dir, 0o777)
}

// staysInside reports whether a symlink at path is sure to lead inside the directory, whatever others it passes through.
func staysInside(path, link string) bool {
	down := strings.Split(link, "/")
	for len(down) > 0 && (down[0] == ".." || down[0] == ".") {
		down = down[1:]
	}
	return !filepath.IsAbs(link) && !slices.Contains(down, "..") && filepath.IsLocal(filepath.Join(filepath.Dir(path), link))
}

func (t *Target) receive(partial, path string, file workdir.File, fetch func(int64, io.Writer) error) error {
	if file.Link != "" {
		if !staysInside(path, file.Link) {
			return fmt.Errorf("it is a symlink to %s, outside the directory", file.Link)
		}
		_ = t.root.Remove(partial)
		return t.root.Symlink(file.Link, partial)
	}
	out, err := t.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	offset, err := out.Seek(0, io.SeekEnd)
	if err == nil && offset < file.Stamp.Size {
		err = fetch(offset, out)
	}
	if err != nil {
		return err
	}
	if size, err := out.Seek(0, io.SeekEnd); err != nil || size != file.Stamp.Size {
		return cmp.Or(err, errors.New("it changed while it was fetched"))
	}
	return cmp.Or(out.Chmod(file.Stamp.Mode.Perm()), out.Sync())
}

// settle gives what has arrived the first name that it may take.
func (t *Target) settle(node, path, partial string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := path
	for n := 1; ; n++ {
		old, err := t.root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", err
		}
		if t.same(name, partial) {
			t.record(node, name, old)
			return name, nil
		}
		ours := t.delivered[name] == delivery{node, content.StampOf(old)}
		if _, taken := t.delivered[name]; ours || !taken && name == path && !old.IsDir() && content.Sight(filepath.Join(t.root.Name(), name)).Touched < t.since.UnixNano() {
			break
		}
		name = beside(path, t.job, node, n)
	}
	if err := t.root.Rename(partial, name); err != nil {
		return "", err
	}
	info, err := t.root.Lstat(name)
	if err == nil {
		t.record(node, name, info)
	}
	return name, err
}

// record notes a file as a node's, unless another node delivered it first.
func (t *Target) record(node, name string, info fs.FileInfo) {
	if earlier, taken := t.delivered[name]; !taken || earlier.Node == node {
		t.delivered[name] = delivery{node, content.StampOf(info)}
	}
}

// beside turns "out/report.csv" into "out/report.hecate-7-gpu.csv".
func beside(path, job, node string, n int) string {
	extension, mark := filepath.Ext(strings.TrimLeft(filepath.Base(path), ".")), ".hecate-"+job+"-"+node
	if n > 1 {
		mark += "-" + strconv.Itoa(n)
	}
	return strings.TrimSuffix(path, extension) + mark + extension
}

func (t *Target) same(a, b string) bool {
	first, firstErr := t.root.Lstat(a)
	second, secondErr := t.root.Lstat(b)
	if firstErr != nil || secondErr != nil || first.Size() != second.Size() || first.Mode().Type() != second.Mode().Type() {
		return false
	}
	sum := t.sum(a)
	return sum != nil && bytes.Equal(sum, t.sum(b))
}

func (t *Target) sum(path string) []byte {
	if link, err := t.root.Readlink(path); err == nil {
		return []byte(link)
	}
	file, err := t.root.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
