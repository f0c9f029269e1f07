package checkpoint

import (
	"path/filepath"
	"strings"
	"time"

	"hecate/internal/files/blob"
)

const (
	// quiet is how long a closed file must stay unchanged, since a program may reopen it to write the next part.
	quiet = time.Second
	// patience is how long a copy waits for that. After it, the job is taken to be saving all the time.
	patience = 10 * time.Second
	// maxLead bounds judge.lead.
	maxLead = 30 * time.Second
	// tick is the coarsest resolution of file times that is allowed for. A rewrite within it may go unseen.
	tick = 10 * time.Millisecond
)

// judge decides when a directory holds a whole save, from what it has seen of the files that differ from the last copy.
type judge struct {
	// lead is the longest that a save is expected to stand still.
	lead time.Duration
	seen map[string]sighting
	// since is when the directory was first seen to differ from the last copy, or when the last copy was taken.
	since time.Time
}

// sighting is what is known of a changed file.
type sighting struct {
	stat blob.Stat
	// began is when this version was first seen, and changed when it was last seen to change.
	began, changed time.Time
	open, appended bool
	// wasOpen is set if this version has been seen open.
	wasOpen bool
	// sizeBefore is that of the version before. Successive saves of a model have the same size.
	sizeBefore int64
}

// exclusions says which files a copy must not read.
type exclusions struct {
	// paths holds files, and directories with all that is in them.
	paths []string
	// midSave is set if a save may be incomplete, so that the files which it deleted must stay in the copy.
	midSave bool
}

func (e exclusions) has(path string) bool {
	for _, excluded := range e.paths {
		if path == excluded || strings.HasPrefix(path, excluded+"/") {
			return true
		}
	}
	return false
}

func (j *judge) forget() { j.seen, j.since = nil, time.Time{} }

// observe takes one look at the files. open says which of them the job is writing, and whether it appends.
func (j *judge) observe(now time.Time, files map[string]blob.Stat, last map[string]version, open map[string]bool) {
	if j.since.IsZero() {
		j.since = now
	}
	seen := map[string]sighting{}
	for path, stat := range files {
		if stat == last[path].stat || stat.Mode.IsDir() {
			continue
		}
		s, known := j.seen[path]
		if !known {
			s.stat = last[path].stat
		}
		if s.stat != stat {
			s.changed = now
			if !s.open {
				s.began, s.wasOpen, s.sizeBefore = now, false, s.stat.Size
			}
		}
		s.stat = stat
		s.appended, s.open = open[path]
		s.wasOpen = s.wasOpen || s.open
		seen[path] = s
	}
	j.seen = seen
}

// whileRunning reports whether a copy may be taken now.
func (j *judge) whileRunning(now time.Time, files map[string]blob.Stat, last map[string]version) (exclusions, bool) {
	var leftOut exclusions
	closed := 0
	for path, s := range j.seen {
		if s.open {
			if !j.leaveOut(&leftOut, now, path, last) {
				return leftOut, false
			}
			continue
		}
		closed++
		sameSize := s.stat.Size > 0 && s.stat.Size == s.sizeBefore
		settled := now.Sub(s.changed) >= quiet || sameSize || now.Sub(j.since) >= patience
		if age := now.Sub(time.Unix(0, s.stat.Changed)); !settled || age >= 0 && age < tick {
			return leftOut, false
		}
	}
	// If files have only gone, the job may be about to write their successors.
	if closed == 0 && (!hasFiles(files) || now.Sub(j.since) < max(j.lead, quiet)) {
		return leftOut, false
	}
	j.since = now
	return leftOut, true
}

func hasFiles(files map[string]blob.Stat) bool {
	for _, stat := range files {
		if !stat.Mode.IsDir() {
			return true
		}
	}
	return false
}

// leaveOut reports whether a copy can do without a file that is incomplete, and if so excludes it. A new file that has
// lately been written to may belong with the files that were closed before it.
func (j *judge) leaveOut(e *exclusions, now time.Time, path string, last map[string]version) bool {
	s := j.seen[path]
	if s.appended || j.overtaken(s) { // a log, which is open for as long as the job runs
		e.paths = append(e.paths, path)
		return true
	}
	if _, rewritten := last[path]; rewritten || now.Sub(s.changed) < j.lead {
		return false
	}
	// A new directory is one save, and is left out as a whole.
	for dir := filepath.Dir(path); dir != "." && !last[dir].Mode.IsDir(); dir = filepath.Dir(dir) {
		path = dir
	}
	e.paths, e.midSave = append(e.paths, path), true
	return true
}

// overtaken reports whether the job began another file long after it opened this one, and has finished that.
func (j *judge) overtaken(open sighting) bool {
	for _, other := range j.seen {
		if !other.open && other.began.Sub(open.began) >= j.lead {
			return true
		}
	}
	return false
}

// Ending says how an attempt ended.
type Ending struct {
	// Unfinished lists the files that were being written by a process when hecate killed it.
	Unfinished Writing
	// Stopped is set if hecate ended the attempt, Crashed if some other signal did, and Failed if it exited with an error.
	Stopped, Crashed, Failed bool
}

// atEnd reports whether a copy may be taken of what an attempt has left.
func (j *judge) atEnd(
	now time.Time, files map[string]blob.Stat, last map[string]version, end Ending, unfinished map[string]bool,
) (exclusions, bool) {
	torn, cutOff := map[string]bool{}, end.Stopped || end.Crashed || end.Failed
	for path, stat := range files {
		s, shrunk := j.seen[path], stat.Size < last[path].Size
		appended, killed := unfinished[path]
		switch {
		case killed:
			torn[path] = appended
		case s.appended && !end.Crashed: // a log, which the job has closed itself
		case (end.Crashed || end.Failed) && s.open, end.Crashed && shrunk && s.stat != stat, cutOff && s.wasOpen && shrunk:
			torn[path] = s.appended
		}
	}
	j.observe(now, files, last, torn)
	var leftOut exclusions
	for path, s := range j.seen {
		if s.open && !j.leaveOut(&leftOut, now, path, last) {
			return leftOut, false
		}
	}
	for _, s := range j.seen { // a crash just after a file was closed may have come between two files of a save
		leftOut.midSave = leftOut.midSave || end.Crashed && now.Sub(s.changed) < quiet
	}
	// It may have been cut off between deleting one save and writing the next.
	return leftOut, len(j.seen) > 0 || !cutOff
}
