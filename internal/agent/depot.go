package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/internal/home"
	"hecate/internal/job"
	"hecate/internal/workdir"
)

// depot is a directory that holds attempts and their files: the agent's own, or one that a cluster's compute nodes see.
type depot struct {
	home.Dir
	areas *workdir.Manager
}

func (d *depot) dirOf(key job.Key) string { return d.Path("jobs", filepath.Base(key.String())) }

// depots has the agent's own first. The others are remembered by symlinks in that.
type depots struct {
	mu   sync.Mutex
	all  []*depot
	open func(home.Dir) *depot
}

func (a *agent) openDepots() {
	a.depots.open = func(dir home.Dir) *depot { return &depot{dir, workdir.New(dir, a.cache, a)} }
	a.depots.all = []*depot{a.depots.open(a.home)}
	for _, dir := range stageDirs(a.home) {
		a.depots.all = append(a.depots.all, a.depots.open(home.Dir{Machine: dir}))
	}
}

func stageDirs(own home.Dir) (dirs []string) {
	links, _ := os.ReadDir(own.Path("stages"))
	for _, link := range links {
		if dir, err := os.Readlink(own.Path("stages", link.Name())); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (d *depots) list() []*depot {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.all)
}

// staged returns the depot in a cluster's stage directory. node keeps login hosts that share one apart.
func (d *depots) staged(stage, node string) *depot {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir := filepath.Join(inHome(stage), ".hecate-stage", node)
	if i := slices.IndexFunc(d.all, func(known *depot) bool { return known.Machine == dir }); i >= 0 {
		return d.all[i]
	}
	links := d.all[0].Path("stages")
	_, _ = os.MkdirAll(links, 0o700), os.Symlink(dir, filepath.Join(links, home.Digest(dir))) // without it, a later agent finds only its live attempts there
	d.all = append(d.all, d.open(home.Dir{Machine: dir}))
	return d.all[len(d.all)-1]
}

// holding returns the depot in which a path exists, or else the agent's own.
func (d *depots) holding(elem ...string) *depot {
	all := d.list()
	for _, staged := range all[1:] {
		if _, err := os.Lstat(staged.Path(elem...)); err == nil {
			return staged
		}
	}
	return all[0]
}

// dirOf returns an attempt's directory, whether or not the agent still has the attempt.
func (a *agent) dirOf(key job.Key) string {
	return a.depots.holding("jobs", filepath.Base(key.String())).dirOf(key)
}

func (a *agent) areasOf(owner string) *workdir.Manager {
	return a.depots.holding("files", filepath.Base(owner)).areas
}

// provide returns the path of a file that a depot's attempts need, and copies it there if it is missing.
func (a *agent) provide(d *depot, name string, open func() (io.ReadCloser, error)) (string, error) {
	path := d.Path("bin", name)
	defer a.owners.Lock(path)()
	if os.Chtimes(path, time.Time{}, time.Now()) == nil {
		return path, nil
	}
	source, err := open()
	if err != nil {
		return "", err
	}
	defer source.Close()
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), home.Replace(path, source, 0o700))
}
