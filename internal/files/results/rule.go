package results

import (
	"path/filepath"
	"strconv"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
)

// action is what becomes of a local file that has the name of a result.
type action int

const (
	// keep leaves it alone. The result goes beside it.
	keep action = iota
	replace
	// moveAside renames it, as it is another result that its user may not have seen.
	moveAside
)

// decide is the delivery rule. local is the file that is there now, and record is what hecate last delivered under that name.
func (j *Job) decide(result string, local blob.Entry, record Record) action {
	delivered := unchanged(local, record.Entry)
	switch {
	case delivered && record.Origin == j.Origin && !j.Doubtful: // fetched earlier, while the job ran
		return replace
	case delivered && !record.before(j.Origin): // from a later job or attempt, or from another node
		return keep
	case j.Doubtful && delivered:
		return moveAside
	case j.Doubtful:
		return keep
	case j.names(result) && unchanged(local, j.Snapshot[local.Path]):
		return replace
	case !delivered:
		return keep
	case record.Stamp == j.Stamp && !j.Array, record.At.Before(j.Submitted):
		return replace
	}
	// Another job delivered it since this one was submitted, or an earlier attempt of this array did. The
	// latter may hold the work of tasks that have not run again.
	return moveAside
}

func (j *Job) names(result string) bool { return workspace.Matches(j.Out, result) }

// unchanged reports whether a local file still has the content of a known version, and has not been made read-only since.
func unchanged(local, known blob.Entry) bool {
	const writable = 0o200
	return known.Path != "" && sameContent(local, known) && (local.Mode&writable != 0 || known.Mode&writable == 0)
}

func sameContent(a, b blob.Entry) bool {
	if a.Link != "" || b.Link != "" {
		return a.Link == b.Link
	}
	return a.Mode.IsRegular() && b.Mode.IsRegular() && a.Blob == b.Blob
}

// beside turns "out/report.csv" into "out/report.hecate-7-gpu.csv", or "out/report.hecate-7.2-gpu.csv"
// for attempt 2. n counts from 1, and gives further names.
func beside(path string, origin Origin, n int) string {
	mark := ".hecate-" + origin.Job.String()
	if origin.Attempt > 1 {
		mark += "." + strconv.Itoa(origin.Attempt)
	}
	mark += "-" + origin.Node
	if n > 1 {
		mark += "-" + strconv.Itoa(n)
	}
	const longestName, longestExtension = 255, 20
	dir, name := filepath.Split(path)
	extension := filepath.Ext(strings.TrimLeft(name, "."))
	if len(extension) > longestExtension {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	if room := longestName - len(mark) - len(extension); len(stem) > room {
		stem = strings.ToValidUTF8(stem[:room], "")
	}
	return dir + stem + mark + extension
}
