package store

import (
	"maps"
	"slices"
	"testing"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
)

// manyJobs takes every search more than one query.
const manyJobs = scanRows + 100

// archiveOfMany returns a store in which job 1 is not archived. Its archived children have the ids from 2 to manyJobs,
// and one more far beyond. Each ended at the second that its id says.
func archiveOfMany(t *testing.T) (s *Store, ids []job.ID) {
	s = mustOpen(t, databaseWithOneJob(t))
	t.Cleanup(func() { _ = s.Close() })
	for id := job.ID(2); id <= manyJobs; id++ {
		ids = append(ids, id)
	}
	ids = append(ids, 1<<40)
	var batch Batch
	for _, id := range ids {
		ancestors := []job.Ref{{Job: 1, Task: job.Task(id % 2)}}
		batch.Jobs = append(batch.Jobs, JobChange{
			ID: id, Request: &jobspec.Request{Payload: jobspec.Payload{Ancestors: ancestors}},
			Summary: &Summary{
				State: []job.State{job.Done, job.Failed}[id%2], Ended: time.Unix(int64(id), 0), Ancestors: ancestors,
				Name: "name" + id.String(), Token: "token" + id.String(), CancelledBy: 1,
				Type: "t", Run: &ranks.Run{Nodes: int(id)}, Areas: []Area{{"node", "owner" + id.String()}},
				Bundles: []blob.Bundle{{Tree: blob.Blob{Size: int64(id)}}}, List: blob.Blob{Size: 1},
			},
		})
	}
	must(t, s.Commit(t.Context(), batch))
	return s, ids
}

func expectIDs(t *testing.T, what string, got, want []job.ID) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %d jobs, want %d; the first are %v", what, len(got), len(want), got[:min(len(got), 5)])
	}
}

func TestSearch(t *testing.T) {
	s, all := archiveOfMany(t)
	odd := slices.DeleteFunc(slices.Clone(all), func(id job.ID) bool { return id%2 == 0 })
	for name, c := range map[string]struct {
		filter Filter
		want   []job.ID
	}{
		"all":           {Filter{}, all},
		"states":        {Filter{States: []job.State{job.Failed, job.Lost}}, odd},
		"names":         {Filter{Names: []string{"name7", "name4100", "other"}}, []job.ID{7, 4100}},
		"times":         {Filter{EndedAfter: time.Unix(5, 0), EndedBefore: time.Unix(6, 0)}, []job.ID{5, 6}},
		"under a job":   {Filter{Under: new(job.ID(1).Ref())}, all},
		"under a task":  {Filter{Under: &job.Ref{Job: 1, Task: 1}}, odd},
		"under another": {Filter{Under: new(job.ID(2).Ref())}, nil},
	} {
		var got []job.ID
		must(t, s.Search(t.Context(), c.filter, func(m Match) { got = append(got, m.ID) }))
		expectIDs(t, name, got, c.want)
	}
}

func TestLookupsInTheArchive(t *testing.T) {
	s, all := archiveOfMany(t)
	ctx := t.Context()
	expectCount := func(what string, got, want int, err error) {
		t.Helper()
		if err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", what, got, err, want)
		}
	}
	cancelled, err := s.CancelledBy(ctx, 1)
	must(t, err)
	expectIDs(t, "cancelled", cancelled, all)
	runs, err := s.Runs(ctx, "t")
	must(t, err)
	expectIDs(t, "runs", slices.Sorted(maps.Keys(runs)), all)
	owners, err := s.Owners(ctx, "node")
	expectCount("owners", len(owners), len(all), err)
	id, err := s.WithToken(ctx, "token9")
	expectCount("the job of a token", int(id), 9, err)
	bundles, err := s.Bundles(ctx, time.Unix(4, 0)) // jobs 2 and 4 need only their list
	expectCount("bundles", len(bundles), len(all)-2+1, err)
	set, err := s.Jobs(ctx, append(all, 1<<41))
	expectCount("jobs", len(set.Jobs), len(all), err)
	expectCount("the family", set.Families[1], len(all), err)

	// Job 2 leaves the archive, and job 3 is forgotten.
	must(t, s.Commit(ctx, Batch{Jobs: []JobChange{{ID: 2}}, DropJobs: []job.ID{3}}))
	saved, err := s.Load(ctx)
	expectCount("loaded jobs", len(saved.Jobs), 2, err)
	expectCount("the family", saved.Families[1], len(all)-1, err)
	runs, err = s.Runs(ctx, "t")
	expectCount("runs", len(runs), len(all)-2, err)
	owners, err = s.Owners(ctx, "node")
	expectCount("owners", len(owners), len(all)-1, err)
}

func TestNoReadScansTheWholeArchive(t *testing.T) {
	s := mustOpen(t, databaseWithOneJob(t))
	defer s.Close()
	expectPlan(t, s, jobsQuery("NOT archived"), []any{0}, "unarchived_jobs")
	expectPlan(t, s, jobsQuery("id IN (1,2)"), []any{0}, "SEARCH jobs USING INTEGER PRIMARY KEY (rowid=?)")
	conditions, args := Filter{EndedAfter: time.Unix(1, 0), EndedBefore: time.Unix(2, 0)}.conditions()
	expectPlan(t, s, matchesQuery+"job BETWEEN 1 AND 9"+conditions, args, "(rowid>? AND rowid<?)")
}
