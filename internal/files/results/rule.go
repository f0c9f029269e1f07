package results

import (
	"path/filepath"
	"strconv"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
)

// action says what happens to a local file that has the same name as a result.
type action int

const (
	// keep leaves the local file alone. The result gets another name beside it.
	keep action = iota
	// replace overwrites the local file.
	replace
	// moveAside renames the local file, because it is another result that the user may not have seen yet.
	moveAside
)

// decide applies the delivery rule of docs/files.md. result is the result's path in the job's tree, local is the file
// that has the name now, and record is what hecate last delivered under that name.
func (j *Job) decide(result string, local blob.Entry, record Record) action {
	delivered := unchanged(local, record.Entry)
	switch {
	case delivered && record.Origin == j.Origin && record.Result != result: // another of its files that has this name
		return keep
	case delivered && record.Origin == j.Origin && !j.MaybeDamaged: // fetched earlier from this same attempt
		return replace
	case delivered && !record.before(j.Origin): // from a later job or attempt, or from another node
		return keep
	case j.MaybeDamaged && delivered:
		return moveAside
	case j.MaybeDamaged:
		return keep
	case j.requested(result) && unchanged(local, j.Snapshot[local.Path]):
		return replace
	case !delivered:
		return keep
	case record.Stamp == j.Stamp && !j.Array, record.At.Before(j.Submitted) && !j.OwnDir:
		return replace
	}
	// The local file comes from another job and arrived after this job was submitted, or it comes from an earlier
	// attempt of this array and may hold the work of tasks that did not run again.
	return moveAside
}

// requested reports whether a result matches the job's --out patterns.
func (j *Job) requested(result string) bool { return workspace.Matches(j.Out, result) }

// unchanged reports whether a local file still has the content of a known version, and has not been made read-only.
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

// alternateName turns "out/report.csv" into "out/report.hecate-7-gpu.csv", or into "out/report.hecate-7.2-gpu.csv"
// for attempt 2. n counts from 1; each higher value gives a different name.
func alternateName(path string, origin Origin, n int) string {
	infix := ".hecate-" + origin.Job.String()
	if origin.Attempt > 1 {
		infix += "." + strconv.Itoa(origin.Attempt)
	}
	infix += "-" + origin.Node
	if n > 1 {
		infix += "-" + strconv.Itoa(n)
	}
	const maxName, maxExtension = 255, 20
	dir, name := filepath.Split(path)
	extension := filepath.Ext(strings.TrimLeft(name, "."))
	if len(extension) > maxExtension {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	if room := maxName - len(infix) - len(extension); len(stem) > room {
		stem = strings.ToValidUTF8(stem[:room], "")
	}
	return dir + stem + infix + extension
}
