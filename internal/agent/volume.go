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

// volume is a directory that holds attempts and their files. It is the agent's state directory, or a stage directory
// that a cluster's compute nodes see.
type volume struct {
	statedir.Dir
	areas *workspace.Manager
}

func (v *volume) dirOf(key job.Key) string { return v.Path("jobs", filepath.Base(key.String())) }

// volumes lists the agent's own volume first. The others are remembered by symlinks in its "stages" directory.
type volumes struct {
	mu   sync.Mutex
	all  []*volume
	open func(statedir.Dir) *volume
}

// stageDirs returns the stage directories that the agent has used.
func stageDirs(own statedir.Dir) (dirs []string) {
	links, _ := os.ReadDir(own.Path("stages"))
	for _, link := range links {
		if dir, err := os.Readlink(own.Path("stages", link.Name())); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (vs *volumes) list() []*volume {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return slices.Clip(vs.all)
}

func (vs *volumes) own() *volume { return vs.list()[0] }

// staged returns the volume in a cluster's stage directory. The node's id separates login hosts that share one.
func (vs *volumes) staged(stage, node string) *volume {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	dir := filepath.Join(inHome(stage), ".hecate-stage", node)
	if i := slices.IndexFunc(vs.all, func(known *volume) bool { return known.Machine == dir }); i >= 0 {
		return vs.all[i]
	}
	// If the link cannot be made, a later agent finds only the live attempts in this volume.
	links := vs.all[0].Path("stages")
	_ = os.MkdirAll(links, 0o700)
	_ = os.Symlink(dir, filepath.Join(links, statedir.Digest(dir)))
	v := vs.open(statedir.Dir{Machine: dir})
	vs.all = append(vs.all, v)
	return v
}

// containing returns the volume in which a path exists, or else the agent's own.
func (vs *volumes) containing(elem ...string) *volume {
	all := vs.list()
	for _, staged := range all[1:] {
		if _, err := os.Lstat(staged.Path(elem...)); err == nil {
			return staged
		}
	}
	return all[0]
}

// dirOf returns an attempt's directory, whether or not the agent still has the attempt.
func (st *storage) dirOf(key job.Key) string {
	return st.volumes.containing("jobs", filepath.Base(key.String())).dirOf(key)
}

func (st *storage) areasOf(owner string) *workspace.Manager {
	return st.volumes.containing("files", filepath.Base(owner)).areas
}

// provide returns the path of a file that a volume's attempts need, and copies the file there if it is missing.
func (st *storage) provide(v *volume, name string, open func() (io.ReadCloser, error)) (string, error) {
	path := v.Path("bin", name)
	defer st.providing.Lock(path)()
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
