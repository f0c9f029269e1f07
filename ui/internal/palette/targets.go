package palette

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/job"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/mirror"
)

// maxTargets bounds the nodes, and the jobs, that are combined with actions.
const maxTargets = 30

// target is a node or a job that some words match.
type target struct {
	kind   keymap.Subject
	node   string
	job    job.ID
	scores scores
}

// finder collects the targets of one kind.
type finder struct {
	kind  keymap.Subject
	words []string
	// required holds the indexes of the words that a target must match. If there are none, it must match some word well.
	required []int
	found    []target
}

// consider adds t if its text, which is in lower case, matches.
func (f *finder) consider(t target, text string) {
	if slices.ContainsFunc(f.required, func(w int) bool { return !isSubsequence(f.words[w], text) }) {
		return // most fail here, and cheaply
	}
	t.kind, t.scores = f.kind, score(f.words, text)
	missed := slices.ContainsFunc(f.required, func(w int) bool { return t.scores[w] == none })
	if !missed && (f.required != nil || slices.Max(t.scores) >= prefix) {
		f.found = append(f.found, t)
	}
}

// nodes returns the nodes that match best.
func (f *finder) nodes(swarm *mirror.Mirror) []target {
	for _, name := range slices.Sorted(maps.Keys(swarm.Nodes)) {
		f.consider(target{node: name}, strings.ToLower(name))
	}
	slices.SortStableFunc(f.found, func(a, b target) int { return cmp.Compare(slices.Max(b.scores), slices.Max(a.scores)) })
	return f.found[:min(len(f.found), maxTargets)]
}

// jobs returns the jobs whose ids were typed, and the newest of the others that match.
func (f *finder) jobs(swarm *mirror.Mirror) []target {
	typed := map[job.ID]bool{}
	for _, word := range f.words {
		number, _ := strconv.ParseInt(word, 10, 64)
		if j := swarm.Job(job.ID(number)); j != nil && !typed[j.Ref.Job] {
			typed[j.Ref.Job] = true
			f.consider(target{job: j.Ref.Job}, (&mirror.Entry{Job: *j}).SearchText())
		}
	}
	for _, entry := range swarm.NewestFirst() {
		if len(f.found) >= maxTargets {
			break
		}
		if !typed[entry.Ref.Job] {
			f.consider(target{job: entry.Ref.Job}, entry.SearchText())
		}
	}
	return f.found
}
