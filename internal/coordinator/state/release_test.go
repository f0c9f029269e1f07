package state_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// The fixtures are made by internal/testing/e2e, which also runs what is unfinished in them.
func TestTheDatabaseOfEveryReleaseOpensWhole(t *testing.T) {
	fixtures, _ := filepath.Glob("../../testing/e2e/testdata/state/*/state.db")
	if len(fixtures) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, fixture := range fixtures {
		path := filepath.Join(t.TempDir(), "state.db")
		if data, err := os.ReadFile(fixture); err != nil || os.WriteFile(path, data, 0o600) != nil {
			t.Fatal("cannot copy ", fixture)
		}
		db, err := store.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		saved, err := db.Load(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{t: t, State: state.New(state.Setup{Snapshot: saved, LocalName: "desk", Table: state.TableFile{Data: saved.Meta.Table}, Now: saved.Jobs[5].Submitted.Add(time.Minute)})}
		for id, want := range map[string]string{
			"1": "done on desk", "2": "failed on desk: task 2 failed", "3": "failed on peer: exit 9", "4": "rejected on no node: *999", "5": "running on desk", "6": "queued*waits for job 5",
		} {
			r.expect(id, want)
		}
		tail, _ := db.Tail(t.Context(), job.Key{Store: saved.Meta.ID, Ref: r.ref("3"), Attempt: 1, Stamp: saved.Jobs[2].Stamp})
		tasks, _ := db.Tasks(t.Context(), 2, 1, 3)
		peer, _ := r.Views.NodeDetail("peer")
		if len(tail) != 1 || string(tail[0].Data) != "far\n" || len(tasks) != 3 || !peer.Paused || peer.Profile == nil ||
			len(saved.History) != 1 || len(saved.Meta.Silences) != 1 || len(saved.Buckets) == 0 || len(r.job("1").Notes) != 1 {
			t.Errorf("%s has lost something: %+v, %+v, %+v, %+v", fixture, tail, tasks, peer, saved)
		}
	}
}
