package describe

import (
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// JobTree follows a list in which each job comes under its parent. The zero value is at the start of a list.
type JobTree struct {
	// open holds the last job, after those of its ancestors that it is listed under.
	open []job.ID
}

// Next takes the next job of the list, and returns how many of its ancestors it is listed under.
func (t *JobTree) Next(j *clientapi.Job) (depth int) {
	for depth = len(t.open); depth > 0; depth-- {
		if slices.ContainsFunc(j.Ancestors, func(ref job.Ref) bool { return ref.Job == t.open[depth-1] }) {
			break
		}
	}
	t.open = append(t.open[:depth], j.Ref.Job)
	return depth
}

// Nested indents the name of a job that is listed under depth ancestors, in the way of `ps f`.
func Nested(name string, depth int) string {
	const deepest = 5 // a long chain would push the names out of sight
	if depth == 0 {
		return name
	}
	return strings.Repeat(" ", min(depth, deepest)-1) + `\_ ` + name
}
