package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
)

// volume is a directory that holds attempts and their files: the agent's own, or one that a cluster's compute nodes see.
type volume struct {
	statedir.Dir
	areas *workspace.Manager
}

func (d *volume) dirOf(key job.Key) string { return d.Path("jobs", filepath.Base(key.String())) }

// volumes has the agent's own first. The others are remembered by symlinks in that.
type volumes struct {
	mu   sync.Mutex
	all  []*volume
	open func(statedir.Dir) *volume
}

func (a *agent) openVolumes() {
	a.volumes.open = func(dir statedir.Dir) *volume { return &volume{dir, workspace.New(dir, a.cache, a)} }
	a.volumes.all = []*volume{a.volumes.open(a.home)}
	for _, dir := range stageDirs(a.home) {
		a.volumes.all = append(a.volumes.all, a.volumes.open(statedir.Dir{Machine: dir}))
	}
}

func stageDirs(own statedir.Dir) (dirs []string) {
	links, _ := os.ReadDir(own.Path("stages"))
	for _, link := range links {
		if dir, err := os.Readlink(own.Path("stages", link.Name())); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (d *volumes) list() []*volume {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.all)
}

// staged returns the volume in a cluster's stage directory. node keeps login hosts that share one apart.
func (d *volumes) staged(stage, node string) *volume {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir := filepath.Join(inHome(stage), ".hecate-stage", node)
	if i := slices.IndexFunc(d.all, func(known *volume) bool { return known.Machine == dir }); i >= 0 {
		return d.all[i]
	}
	links := d.all[0].Path("stages")
	_, _ = os.MkdirAll(links, 0o700), os.Symlink(dir, filepath.Join(links, statedir.Digest(dir))) // without it, a later agent finds only its live attempts there
	d.all = append(d.all, d.open(statedir.Dir{Machine: dir}))
	return d.all[len(d.all)-1]
}

// holding returns the volume in which a path exists, or else the agent's own.
func (d *volumes) holding(elem ...string) *volume {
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
	return a.volumes.holding("jobs", filepath.Base(key.String())).dirOf(key)
}

func (a *agent) areasOf(owner string) *workspace.Manager {
	return a.volumes.holding("files", filepath.Base(owner)).areas
}

// provide returns the path of a file that a volume's attempts need, and copies it there if it is missing.
func (a *agent) provide(d *volume, name string, open func() (io.ReadCloser, error)) (string, error) {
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
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), statedir.Replace(path, source, 0o700))
}
