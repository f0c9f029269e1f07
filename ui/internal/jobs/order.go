package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// sortKey sorts jobs by a number, then by a word, then newest first.
type sortKey struct {
	number int64
	word   string
	id     job.ID
}

func (a sortKey) compare(b sortKey) int {
	if a.number != b.number {
		return cmp.Compare(a.number, b.number)
	}
	return cmp.Or(strings.Compare(a.word, b.word), cmp.Compare(b.id, a.id))
}

// orders lists the ways to sort jobs. rank returns the number and the word of a job's sortKey.
var orders = []struct {
	name string
	rank func(j *clientapi.Job, now time.Time) (int64, string)
}{
	{"active first", func(j *clientapi.Job, _ time.Time) (int64, string) {
		if j.State.Ended() {
			return 1, ""
		}
		return 0, ""
	}},
	{"newest first", func(*clientapi.Job, time.Time) (int64, string) { return 0, "" }},
	{"by state and place in line", func(j *clientapi.Job, _ time.Time) (int64, string) {
		const noPlace = 1 << 30 // after every job that has a place
		return int64(slices.Index(stateOrder, j.State))<<32 + int64(cmp.Or(j.Place, noPlace)), ""
	}},
	{"longest first", func(j *clientapi.Job, now time.Time) (int64, string) {
		elapsed, _ := j.Elapsed(now)
		return -int64(elapsed), ""
	}},
	{"by node", func(j *clientapi.Job, _ time.Time) (int64, string) { return 0, j.Node }},
	{"by type", func(j *clientapi.Job, _ time.Time) (int64, string) { return 0, j.Type }},
}

// stateOrder puts active jobs first, and unsuccessful jobs before successful ones.
var stateOrder = []job.State{
	job.Running, job.Queued, job.Failed, job.Timeout, job.Lost, job.Rejected, job.Expired, job.Cancelled, job.Done,
}

// nest moves each job under its nearest listed ancestor, and says how deep each lies. A family takes the place of its
// first member in ids, and so does each of its branches.
func nest(ids []job.ID, get func(job.ID) *clientapi.Job) (nested []job.ID, depths map[job.ID]int) {
	if !slices.ContainsFunc(ids, func(id job.ID) bool { return len(get(id).Ancestors) > 0 }) {
		return ids, nil
	}
	const top job.ID = 0
	listed := make(map[job.ID]bool, len(ids))
	for _, id := range ids {
		listed[id] = true
	}
	below, depths := map[job.ID][]job.ID{}, map[job.ID]int{}
	for _, id := range ids {
		above, depth := top, 0
		for _, ref := range append(slices.Clip(get(id).Ancestors), id.Ref()) {
			if !listed[ref.Job] {
				continue
			}
			if _, placed := depths[ref.Job]; !placed {
				below[above], depths[ref.Job] = append(below[above], ref.Job), depth
			}
			above, depth = ref.Job, depth+1
		}
	}
	var visit func(job.ID)
	visit = func(parent job.ID) {
		for _, id := range below[parent] {
			nested = append(nested, id)
			visit(id)
		}
	}
	visit(top)
	return nested, depths
}
