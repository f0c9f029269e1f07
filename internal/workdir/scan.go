package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"hecate/internal/content"
)

// scan lists the files that differ from what was laid out, and the directories that were not. In
// those that stay, and in a Site, it looks only for what matches patterns. Once its owner has
// ended, it also undoes any chmod that would keep hecate out of a directory.
func (a *area) scan(patterns []string, ended bool) (files []File, dirs []string) {
	if ended && a.Plan.Site == "" {
		_ = os.Chmod(a.root(), 0o700)
	}
	a.intact = make([]bool, len(a.laid))
	w := walk{area: a, patterns: patterns, ended: ended}
	w.helpers.SetLimit(runtime.GOMAXPROCS(0))
	w.enter("")
	_ = w.helpers.Wait() // none fails
	slices.SortFunc(w.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(w.dirs)
	return w.files, w.dirs
}

// walk is one scan. What cannot be read cannot be fetched, but the rest can.
type walk struct {
	*area
	patterns []string
	ended    bool
	helpers  errgroup.Group

	mu    sync.Mutex
	files []File
	dirs  []string
}

// enter takes a directory with its final slash, or "" for the root.
func (w *walk) enter(dir string) {
	for _, below := range w.look(dir) {
		if !w.helpers.TryGo(func() error { w.enter(below); return nil }) {
			w.enter(below)
		}
	}
}

// look returns the directories in dir that are to be entered.
func (w *walk) look(dir string) (below []string) {
	file, err := os.Open(w.root() + "/" + dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	for _, name := range names {
		path := dir + name
		aside := w.Plan.Site != "" || w.keeps(path)
		if aside && !mayMatch(w.patterns, path) && !Matches(w.patterns, path) {
			continue
		}
		switch now := content.SightIn(file.Fd(), name); {
		case now.Mode.IsDir():
			if below = append(below, path+"/"); !aside {
				w.directory(path, now.Mode)
			}
		case now.Found() && (!aside || Matches(w.patterns, path)):
			w.file(path, now)
		}
	}
	return below
}

func (w *walk) directory(path string, mode fs.FileMode) {
	if w.ended && mode&0o700 != 0o700 {
		_ = os.Chmod(filepath.Join(w.root(), path), mode.Perm()|0o700)
	}
	if at, known := w.index[path]; !known || !w.laid[at].Mode.IsDir() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.dirs = append(w.dirs, path)
	}
}

func (w *walk) file(path string, now content.Sighting) {
	if at, known := w.index[path]; known && w.laid[at].as == now {
		w.intact[at] = true
		return
	} else if w.Plan.Site != "" && now.Modified <= w.Since.UnixNano() {
		return
	}
	file := File{Path: strings.Clone(path), Stamp: now.Stamp}
	if now.Mode&fs.ModeSymlink != 0 {
		file.Link, _ = os.Readlink(filepath.Join(w.root(), path))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.files = append(w.files, file)
}
