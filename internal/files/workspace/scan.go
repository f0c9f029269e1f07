package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
)

// scan lists the files that differ from what was laid out, and the directories that were not. In
// those that stay, and in a Site, it looks only for what matches patterns. Once its owner has
// ended, it also undoes any chmod that would keep hecate out of a directory.
func (a *area) scan(patterns []string, ended bool) (files []File, dirs []string) {
	if ended && a.Plan.Site == "" {
		_ = os.Chmod(a.root(), 0o700)
	}
	a.intact = make([]bool, len(a.laid))
	w := walk{area: a, patterns: patterns, ended: ended, onlyMatches: a.Plan.Site != ""}
	w.stale = ended && statedir.OnNetwork(a.root())
	w.run()
	return w.files, w.dirs
}

// mostSurveyed keeps a record small enough to decode.
const mostSurveyed = 500_000

// survey notes the files that match Plan.Out and are there already, so that they do not pass for the new owner's.
func (a *area) survey() {
	// tick is the most by which a file's time may lag behind the clock.
	const tick = 20 * time.Millisecond
	a.Since, a.Before = time.Now().Add(-tick), map[string]blob.Stat{}
	if len(a.Plan.Out) == 0 || a.Plan.Site == "" && a.Plan.Project == "" {
		return
	}
	w := walk{area: a, patterns: a.Plan.Out, onlyMatches: true, found: map[string]blob.Stat{}}
	w.run()
	if a.Before = w.found; len(w.found) > mostSurveyed {
		a.Before = nil
	}
	for _, seen := range w.found {
		if seen.Changed > a.Since.UnixNano() { // a rewrite within the same tick would not show
			time.Sleep(tick)
			break
		}
	}
}

// predates reports whether a file in a Site or a kept directory is as it was before the owner began.
func (a *area) predates(path string, now blob.Stat) bool {
	if a.Before != nil && Matches(a.Plan.Out, path) {
		return a.Before[path] == now
	}
	return now.Changed <= a.Since.UnixNano()
}

// walk is one scan. What cannot be read cannot be fetched, but the rest can.
type walk struct {
	*area
	patterns []string
	ended    bool
	// onlyMatches has it look only for what matches patterns, everywhere.
	onlyMatches bool
	// stale is set if another machine may have changed files whose attributes are still cached here.
	stale   bool
	helpers errgroup.Group

	mu    sync.Mutex
	files []File
	dirs  []string
	// found, unless it is nil, takes every file that was not laid out, in place of files.
	found map[string]blob.Stat
}

func (w *walk) run() {
	w.helpers.SetLimit(runtime.GOMAXPROCS(0))
	w.enter("")
	_ = w.helpers.Wait() // none fails
	slices.SortFunc(w.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(w.dirs)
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
		aside := w.onlyMatches || w.keeps(path)
		if aside && !mayMatch(w.patterns, path) && !Matches(w.patterns, path) {
			continue
		}
		if w.stale {
			statedir.Refresh(w.root() + "/" + path)
		}
		switch now := blob.LstatIn(file.Fd(), name); {
		case now.Mode.IsDir():
			if below = append(below, path+"/"); !aside {
				w.directory(path, now.Mode)
			}
		case now.Found() && (!aside || Matches(w.patterns, path)):
			w.file(path, now, aside)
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

func (w *walk) file(path string, now blob.Stat, aside bool) {
	switch at, known := w.index[path]; {
	case known && w.laid[at].as == now:
		if w.intact != nil {
			w.intact[at] = true
		}
		return
	case w.found != nil:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.found[strings.Clone(path)] = now
		return
	case aside && w.predates(path, now):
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
