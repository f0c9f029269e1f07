package store

import (
	"cmp"
	"database/sql"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/job"
)

// storeTasks gives job 1 tasks with random work times, many of them equal, and returns those times in rising order.
func storeTasks(tb testing.TB, s *Store, count int) (sorted []time.Duration) {
	random := rand.New(rand.NewPCG(1, 0))
	var batch Batch
	for i := range count {
		sorted = append(sorted, time.Duration(1+random.IntN(count/3+1)))
		run := Run{State: job.Done, Result: &exec.Result{Work: sorted[i]}}
		batch.Tasks = append(batch.Tasks, Task{Ref: job.Ref{Job: 1, Task: job.Task(i)}, Run: run})
	}
	if err := s.Commit(tb.Context(), batch); err != nil {
		tb.Fatal(err)
	}
	slices.Sort(sorted)
	return sorted
}

func TestSpreadOfAnArrayThatTakesSeveralQueries(t *testing.T) {
	for _, count := range []int{3, scanRows - 1, scanRows, 2 * scanRows, 2*scanRows + 900} {
		s := mustOpen(t, databaseWithOneJob(t))
		sorted := storeTasks(t, s, count)
		spread, err := s.Spread(t.Context(), 1)
		must(t, cmp.Or(err, s.Close()))
		var got []time.Duration
		for _, task := range spread {
			got = append(got, task.Run.Result.Work)
		}
		want := []time.Duration{sorted[0], sorted[count/2], sorted[count-1], sorted[count-2], sorted[count-3]}
		if !slices.Equal(got, want) {
			t.Errorf("%d tasks: got %v, want %v", count, got, want)
		}
	}
}

// expectPlan checks that SQLite answers a query by a search that includes the words want, and without sorting.
func expectPlan(t *testing.T, s *Store, query string, args []any, want string) {
	t.Helper()
	var ignored int
	var step, plan string
	columns := []any{&ignored, &ignored, &ignored, &step}
	must(t, s.each(t.Context(), "EXPLAIN QUERY PLAN "+query, args, columns, func() { plan += step + "\n" }))
	if !strings.Contains(plan, want) || strings.Contains(plan, "TEMP B-TREE") {
		t.Errorf("%s\nhas the plan\n%swant %s", query, plan, want)
	}
}

func TestEachStepOfTheMedianStartsWhereTheLastEnded(t *testing.T) {
	s := mustOpen(t, databaseWithOneJob(t))
	defer s.Close()
	expectPlan(t, s, ranksAfter, rank{}.args(1, 1, 0), "(job=? AND (work,task)>(?,?))")
}

func TestACommitGoesBeforeTheReadsThatWait(t *testing.T) {
	s := mustOpen(t, databaseWithOneJob(t))
	defer s.Close()
	var all sync.WaitGroup
	defer all.Wait()
	err := s.query(t.Context(), "SELECT 1", nil, func(*sql.Rows) (bool, error) {
		for range 20 {
			all.Go(func() {
				if tasks, err := s.Tasks(t.Context(), 1, 1, 1); len(tasks) != 1 {
					t.Errorf("a read went before the commit: %v", err)
				}
			})
		}
		runtime.Gosched()
		all.Go(func() {
			if err := s.Commit(t.Context(), Batch{Tasks: []Task{{Ref: job.Ref{Job: 1, Task: 1}}}}); err != nil {
				t.Error(err)
			}
		})
		for s.db.Stats().WaitCount == 0 { // until the commit waits for the connection
			runtime.Gosched()
		}
		return false, nil
	})
	must(t, err)
}

func TestPurgeDeletesADroppedArrayAfterARestart(t *testing.T) {
	path := databaseWithOneJob(t)
	s := mustOpen(t, path)
	storeTasks(t, s, 2*tasksPerPurge+1)
	live, other := Task{Ref: job.Ref{Job: 1, Task: 0}, Live: true}, Task{Ref: job.Ref{Job: 2, Task: 0}}
	must(t, s.Commit(t.Context(), Batch{Tasks: []Task{live, other}}))
	must(t, s.Commit(t.Context(), Batch{DropJobs: []job.ID{1}}))
	must(t, s.Close())

	s = mustOpen(t, path)
	defer s.Close()
	if saved, err := s.Load(t.Context()); err != nil || len(saved.Tasks) > 0 {
		t.Errorf("Load gave the tasks %v, %v", saved.Tasks, err)
	}
	must(t, s.Purge(t.Context()))
	if left, err := records[Task](t.Context(), s, "SELECT record FROM tasks"); len(left) != 1 || left[0].Ref != other.Ref {
		t.Errorf("%d tasks are left, %v", len(left), err)
	}
}

// BenchmarkAMillionTasks times what show, retry and expiry do to the tasks of an array that has succeeded.
func BenchmarkAMillionTasks(b *testing.B) {
	s, err := Open(b.Context(), b.TempDir()+"/state.db")
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	storeTasks(b, s, 1_000_000)
	b.ReportMetric(0, "ns/op")
	measure := func(name string, work func() error) {
		begin := time.Now()
		if err := work(); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(time.Since(begin).Seconds()*1e3, name+"-ms")
	}
	measure("spread", func() error {
		_, err := s.Spread(b.Context(), 1)
		return err
	})
	measure("retry", func() error { return s.Commit(b.Context(), Batch{DropFailures: []job.ID{1}}) })
	measure("forget", func() error { return s.Commit(b.Context(), Batch{DropJobs: []job.ID{1}}) })
	measure("purge", func() error { return s.Purge(b.Context()) })
}
