package store

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
)

func mustOpen(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// invalidUTF8 is an argument that must be stored byte for byte.
const invalidUTF8 = "caf\xe9"

// databaseWithOneJob returns the path of a closed database. The name has characters that a URL must escape.
func databaseWithOneJob(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	s := mustOpen(t, path)
	request := &jobspec.Request{Argv: []string{invalidUTF8}}
	must(t, s.Commit(t.Context(), Batch{Jobs: []JobChange{{ID: 1, Request: request}}}))
	must(t, s.Close())
	return path
}

// migrateWith applies one more migration after the released ones.
func migrateWith(t *testing.T, s *Store, step string) error {
	return s.migrate(t.Context(), slices.Concat(migrations, []string{step}))
}

func TestMigrationIsAtomicAndKeepsTheData(t *testing.T) {
	s := mustOpen(t, databaseWithOneJob(t))
	defer s.Close()
	const step = "ALTER TABLE jobs ADD COLUMN extra TEXT"
	if migrateWith(t, s, step+"; nonsense") == nil {
		t.Fatal("a broken step passed")
	}
	must(t, migrateWith(t, s, step)) // this fails if the broken step left its column behind
	snapshot, err := s.Load(t.Context())
	must(t, err)
	if len(snapshot.Jobs) != 1 || snapshot.Jobs[0].Request.Argv[0] != invalidUTF8 || snapshot.Meta.ID == "" {
		t.Errorf("got %+v", snapshot)
	}
}

func TestOpenDoesNotChangeAnUnusableDatabase(t *testing.T) {
	for want, spoil := range map[string]func(path string){
		"newer hecate": func(path string) {
			s := mustOpen(t, path)
			must(t, migrateWith(t, s, "SELECT 1"))
			must(t, s.Close())
		},
		"is damaged":  func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 4096), 0o600)) },
		"it is empty": func(path string) { must(t, os.Truncate(path, 0)) },
	} {
		path := databaseWithOneJob(t)
		spoil(path)
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path)
		after, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(before, after) {
			t.Errorf("want %q and no change, got %v", want, err)
		}
	}
}

func TestOnlyDamageLeadsToAdviceToReplaceTheFile(t *testing.T) {
	expect := func(err error, want string, advisesReplacing bool) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "move it") != advisesReplacing {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	path := databaseWithOneJob(t)
	holder := mustOpen(t, path)
	_, err := open(t.Context(), path, time.Millisecond)
	expect(err, "locked by another", false)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = holder.Load(cancelled)
	expect(err, "leave it in place", false)

	_, err = holder.db.Exec("UPDATE jobs SET status = x'ff'")
	must(t, err)
	_, err = holder.Load(t.Context())
	expect(err, "is damaged", true)
	must(t, holder.Close())
}

func TestTaskQueries(t *testing.T) {
	s := mustOpen(t, databaseWithOneJob(t))
	defer s.Close()
	expect := func(want ...job.Task) func([]Task, error) {
		return func(tasks []Task, err error) {
			t.Helper()
			var got []job.Task
			for _, task := range tasks {
				got = append(got, task.Ref.Task)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got tasks %v, %v; want %v", got, err, want)
			}
		}
	}
	var batch Batch
	for i, run := range []Run{
		{State: job.Done, Turn: 3, Result: &exec.Result{Work: 30}},
		{State: job.Done, Result: &exec.Result{Work: 10}},
		{State: job.Failed, Turn: 1, Result: &exec.Result{Work: 50}},
		{State: job.Done, Turn: 2, Result: &exec.Result{Work: 20}},
		{State: job.Done, Result: &exec.Result{Work: 40}},
		{State: job.Running},
	} {
		ref := job.Ref{Job: 1, Task: job.Task(i + 1)}
		batch.Tasks = append(batch.Tasks, Task{Ref: ref, Run: run, Live: !run.State.Ended()})
	}
	must(t, s.Commit(t.Context(), batch))

	snapshot, err := s.Load(t.Context())
	expect(6)(snapshot.Tasks, err)
	expect(2, 3, 4)(s.Tasks(t.Context(), 1, 2, 4))
	expect(4, 1)(s.EndedTasks(t.Context(), 1, 1))
	expect(2, 1, 3, 5, 1)(s.Spread(t.Context(), 1))

	must(t, s.Commit(t.Context(), Batch{DropFailures: []job.ID{1}}))
	expect(1, 2, 4, 5)(s.Tasks(t.Context(), 1, 1, 6))
	must(t, s.Commit(t.Context(), Batch{DropJobs: []job.ID{1}}))
	must(t, s.Purge(t.Context()))
	expect()(s.Tasks(t.Context(), 1, 1, 6))
}
