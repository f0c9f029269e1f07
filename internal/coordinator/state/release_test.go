package state_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// internal/testing/e2e makes the fixtures, and also tests that their unfinished jobs still run.
func TestTheDatabaseOfEveryReleaseLoadsCompletely(t *testing.T) {
	fixtures, _ := filepath.Glob("../../testing/e2e/testdata/state/*/state.db")
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(filepath.Dir(fixture)), func(t *testing.T) { checkFixture(t, fixture) })
	}
}

func checkFixture(t *testing.T, fixture string) {
	r := &rig{t: t}
	data, err := os.ReadFile(fixture)
	r.must(err)
	path := filepath.Join(t.TempDir(), "state.db")
	r.must(os.WriteFile(path, data, 0o600))
	db, err := store.Open(t.Context(), path)
	r.must(err)
	defer db.Close()
	saved, err := db.Load(t.Context(), 1, 2, 3, 4) // these have ended, and so may be archived
	r.must(err)
	if len(saved.Jobs) != 6 {
		t.Fatalf("%d jobs were loaded, not 6", len(saved.Jobs))
	}
	slices.SortFunc(saved.Jobs, func(a, b store.Job) int { return cmp.Compare(a.ID, b.ID) })
	r.State = state.New(state.Setup{
		Snapshot: saved, LocalName: "desk", Table: state.TableFile{Data: saved.Meta.Table},
		Now: saved.Jobs[5].Submitted.Add(time.Minute),
	})

	r.expect("1", "done on desk")
	r.expect("2", "failed on desk: task 2 failed")
	r.expect("3", "failed on peer: exit 9")
	r.expect("4", "rejected on no node: *999")
	r.expect("5", "running on desk")
	r.expect("6", "queued*waits for job 5")
	key := job.Key{Store: saved.Meta.ID, Ref: r.ref("3"), Attempt: 1, Stamp: saved.Jobs[2].Stamp}
	if tail, err := db.Tail(t.Context(), key); len(tail) != 1 || string(tail[0].Data) != "far\n" {
		t.Errorf("the tail of job 3 is %+v, %v", tail, err)
	}
	if tasks, err := db.Tasks(t.Context(), 2, 1, 3); len(tasks) != 3 {
		t.Errorf("the tasks of job 2 are %+v, %v", tasks, err)
	}
	if notes := r.job("1").Notes; len(notes) != 1 {
		t.Errorf("the notes of job 1 are %q", notes)
	}
	if peer, _ := r.Views.NodeDetail("peer"); !peer.Paused || peer.Profile == nil {
		t.Errorf("the peer is %+v", peer)
	}
	if len(saved.History) != 1 || len(saved.Meta.Silences) != 1 || len(saved.Buckets) == 0 {
		t.Errorf("history, silences or statistics are missing from %+v", saved)
	}
}
