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

// scan returns the files that differ from the snapshot, and the directories that are not in the snapshot. In kept
// directories and in a Site, it returns only new or changed files that match patterns. If the owner has ended, scan
// also restores access to any directory that the job locked with chmod. Callers must not change the results.
func (a *area) scan(patterns []string, ended bool) (files []File, dirs []string) {
	network := ended && statedir.OnNetwork(a.root())
	watched := ended && !network && a.cached != nil && len(a.placed) >= minWatched
	if watched {
		if last := a.cache.scanOf(a.cached, patterns); last != nil {
			a.intact = last.intact
			return last.files, last.dirs
		}
	}
	if ended && a.Plan.Site == "" {
		_ = os.Chmod(a.root(), 0o700)
	}
	a.intact = make([]bool, len(a.placed))
	s := scanner{area: a, patterns: patterns, ended: ended, matchesOnlyEverywhere: a.Plan.Site != "", refresh: network}
	if watched {
		s.watch = newWatch()
	}
	s.run()
	if watched {
		a.cache.keepScan(a.cached, &watchedScan{patterns, s.files, s.dirs, a.intact, s.watch})
	}
	return s.files, s.dirs
}

// minWatched is the fewest entries of a snapshot for which a watch costs less than a second scan.
const minWatched = 1000

// maxBaseline is the most files in record.Before. It keeps a record small enough to decode.
const maxBaseline = 500_000

// recordBaseline notes the existing files that match Plan.Out, so that they are not mistaken for the new owner's
// results.
func (a *area) recordBaseline() {
	// tick is how far a file's timestamps may lag behind the clock.
	const tick = 20 * time.Millisecond
	a.Since = time.Now().Add(-tick)
	a.Before = map[string]blob.Stat{}
	if len(a.Plan.Out) == 0 || a.Plan.usesPrivateTree() {
		return
	}
	s := scanner{area: a, patterns: a.Plan.Out, matchesOnlyEverywhere: true, baseline: map[string]blob.Stat{}}
	s.run()
	a.Before = s.baseline
	if len(s.baseline) > maxBaseline {
		a.Before = nil
	}
	for _, stat := range s.baseline {
		if stat.Changed > a.Since.UnixNano() { // a rewrite within the same tick would leave the Stat unchanged
			time.Sleep(tick)
			break
		}
	}
}

// predates reports whether a file in a Site or a kept directory is unchanged since the owner got the area.
func (a *area) predates(path string, stat blob.Stat) bool {
	if a.Before != nil && Matches(a.Plan.Out, path) {
		return a.Before[path] == stat
	}
	return stat.Changed <= a.Since.UnixNano()
}

// scanner walks an area's tree once, in parallel. It skips what it cannot read, so that the rest can still be fetched.
type scanner struct {
	*area
	patterns []string
	ended    bool
	// matchesOnlyEverywhere limits the whole scan to paths that match patterns. Kept directories are always so limited.
	matchesOnlyEverywhere bool
	// refresh is set if another machine may have changed files whose attributes are still cached on this one.
	refresh bool
	// watch, unless it is nil, is given each directory before that is read.
	watch   *watch
	workers errgroup.Group

	mu    sync.Mutex
	files []File
	dirs  []string
	// baseline, if it is not nil, collects every file that differs from the snapshot, and files stays empty.
	baseline map[string]blob.Stat
}

func (s *scanner) run() {
	s.workers.SetLimit(runtime.GOMAXPROCS(0))
	s.walk("")
	_ = s.workers.Wait() // the workers return no errors
	slices.SortFunc(s.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(s.dirs)
}

// walk scans dir recursively. dir ends with a slash, or is "" for the root.
func (s *scanner) walk(dir string) {
	for _, subdir := range s.scanDirectory(dir) {
		started := s.workers.TryGo(func() error {
			s.walk(subdir)
			return nil
		})
		if !started {
			s.walk(subdir)
		}
	}
}

// scanDirectory visits the entries of dir, and returns the subdirectories to scan next.
func (s *scanner) scanDirectory(dir string) (subdirs []string) {
	s.watch.add(s.root() + "/" + dir)
	file, err := os.Open(s.root() + "/" + dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	for _, name := range names {
		path := dir + name
		matchesOnly := s.matchesOnlyEverywhere || s.keeps(path)
		if matchesOnly && !mayMatch(s.patterns, path) && !Matches(s.patterns, path) {
			continue
		}
		if s.refresh {
			statedir.Refresh(s.root() + "/" + path)
		}
		switch stat := blob.LstatIn(file.Fd(), name); {
		case stat.Mode.IsDir():
			subdirs = append(subdirs, path+"/")
			if !matchesOnly {
				s.visitDirectory(path, stat.Mode)
			}
		case stat.Found() && (!matchesOnly || Matches(s.patterns, path)):
			s.visitFile(path, stat, matchesOnly)
		}
	}
	return subdirs
}

func (s *scanner) visitDirectory(path string, mode fs.FileMode) {
	if s.ended && mode&0o700 != 0o700 {
		_ = os.Chmod(filepath.Join(s.root(), path), mode.Perm()|0o700)
	}
	if at, known := s.index[path]; !known || !s.placed[at].Mode.IsDir() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dirs = append(s.dirs, path)
	}
}

func (s *scanner) visitFile(path string, stat blob.Stat, matchesOnly bool) {
	switch at, known := s.index[path]; {
	case known && s.placed[at].stat == stat:
		if s.intact != nil {
			s.intact[at] = true
		}
		return
	case s.baseline != nil:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.baseline[strings.Clone(path)] = stat
		return
	case matchesOnly && s.predates(path, stat):
		return
	}
	file := File{Path: strings.Clone(path), Stamp: stat.Stamp}
	if stat.Mode&fs.ModeSymlink != 0 {
		file.Link, _ = os.Readlink(filepath.Join(s.root(), path))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = append(s.files, file)
}
