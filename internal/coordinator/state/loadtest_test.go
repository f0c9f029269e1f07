package state_test

import (
	"testing"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

func (r *rig) beginLoadTest() {
	r.t.Helper()
	request := clientapi.LoadRequest{
		LoadTest:   capacity.LoadTest{Rates: []float64{1, 2}, Length: 5 * time.Second},
		Submission: clientapi.Submission{Type: "api", Argv: []string{"work"}},
	}
	if d, err := r.LoadTests.Begin(request); err != nil || d.Action != route.Run {
		r.t.Fatal(d.Line(), err)
	}
	r.LoadTests.BeginStep()
}

func TestALoadTestMeasuresFromTheDueTimeAndLeavesNoRecords(t *testing.T) {
	r := newRig(t, notifyTable+"[defaults]\nhistory_min_runs = 1\n[job.api]\nslo = '3s'", "a", "b")
	r.beginLoadTest()
	due := r.now
	r.LoadTests.Offer(due)
	r.settle()
	r.end("1", 0, time.Second)
	r.pass(5 * time.Second)
	r.LoadTests.EndStep()
	due = r.LoadTests.BeginStep()
	r.pass(4 * time.Second) // the jobs are submitted late
	r.LoadTests.Offer(due)
	r.LoadTests.Offer(due)
	r.settle()
	r.end("2", 0, time.Millisecond)
	jobs, active, news := r.allRows(r.State), r.Views.Active().ByAge(), r.TakeNews().Jobs
	if len(jobs)+len(active)+len(news) > 0 {
		t.Errorf("the load test's jobs are visible: %v, %v, %v", jobs, active, news)
	}
	r.LoadTests.EndStep()
	during := r.Overview().LoadTest
	r.LoadTests.End()
	if !during || r.Overview().LoadTest || r.LoadTests.Latest().Interrupted() {
		t.Errorf("shown during: %t, shown after: %t, ramp: %+v", during, r.Overview().LoadTest, r.LoadTests.Latest())
	}
	r.pass(3 * time.Second)
	ramp := r.LoadTests.Latest()
	knee, passed := ramp.Knee()
	late := ramp.Steps[1]
	if knee != 1 || !passed || late.Good != 0 || late.Unfinished != 1 || late.Latency.Mean != 4*time.Second {
		t.Errorf("got %+v", ramp)
	}
	r.expectNotified()
	receipt, _ := r.trySubmit("type=api")
	snapshot, err := r.db.Load(t.Context())
	r.must(err)
	if len(snapshot.Jobs) != 1 || len(snapshot.History) > 0 || receipt.Decision.Action != route.Run {
		t.Errorf("the store has %d jobs, and the history %v", len(snapshot.Jobs), snapshot.History)
	}
}

func TestALoadTestDoesNotOutliveItsCoordinator(t *testing.T) {
	r := newRig(t, "[job.api]\nslo = '3s'", "a")
	r.beginLoadTest()
	for range 5 {
		r.LoadTests.Offer(r.now)
	}
	r.settle()
	r.restart()
	r.connect("a")
	r.pass(2 * time.Second)
	snapshot, err := r.db.Load(t.Context())
	r.must(err)
	if len(snapshot.Jobs)+len(r.agents["a"].attempts) > 0 || len(r.agents["a"].starts) != 2 {
		t.Errorf("%d jobs are left, and %d were started", len(snapshot.Jobs), len(r.agents["a"].starts))
	}
}

// A sample becomes stale after a number of sweeps, so an alarm must not cause a sweep.
func TestAlarmsOfForgottenJobsDoNotMakeSamplesStale(t *testing.T) {
	r := newRig(t, "[job.api]\nslo = '3s'\nmax_wait = '5s'", "a")
	r.beginLoadTest()
	for range 30 {
		r.LoadTests.Offer(r.now)
	}
	r.settle()
	r.LoadTests.End()
	r.pass(4 * time.Second)
	r.Advance(r.now.Add(time.Second))
	r.expectNode("a", clientapi.Ready, "")
	if n, _ := r.Views.Node("a"); n.Load.Memory == nil {
		t.Errorf("got %+v", n)
	}
}
