package state_test

import (
	"testing"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

func TestEveryFateIsCountedAndSurvivesARestart(t *testing.T) {
	r := newRig(t, "[job.api]\nslo = '3s'\nmax_queued = 3", "a")
	r.submit("type=api", "type=api", "type=api", "type=api max_wait=1s", "type=api", "type=api needs=metal")
	if _, err := r.try("type=api"); err == nil {
		t.Fatal("the queue is not full")
	}
	r.cancel("5")
	r.pass(2 * time.Second)
	r.end("1", 0, 2*time.Second)
	r.end("2", 1, 2*time.Second)
	r.pass(2 * time.Second)
	r.end("3", 0, 2*time.Second)
	r.pass(6 * time.Second)
	r.Close()
	r.settle()
	r.restart()
	r.connect("a")

	report := r.Stats.Books().Report(time.Hour)
	row := report.Types[0]
	if got, want := [...]int64{row.Arrived, row.Finished, row.Good, row.Refused, row.Expired, row.Rejected}, [...]int64{5, 3, 1, 1, 1, 1}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if row.Model().Utilisation() != 0.5 || *report.Fullness[0] != 6.0/18 || report.Fullness[2] != nil { // the nodes are first counted after a second
		t.Errorf("utilisation is %g, and the slots were %g full", row.Model().Utilisation(), *report.Fullness[0])
	}
}

func TestAnArrayCountsByItsTasks(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(100)
	r.pass(2 * time.Second)
	if queued, running := r.Stats.Census(); queued["default"] != 98 || running["default"] != 2 {
		t.Errorf("%v wait and %v run", queued, running)
	}
	if r.cancel("1"); r.Stats.Books().Report(time.Hour).Swarm.Arrived != 2 {
		t.Errorf("got %+v", r.Stats.Books().Report(time.Hour).Swarm)
	}
}

func TestCancellingWhatCameLongAgoLeavesThePresentAlone(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "", "after=1", "")
	r.submitArray(500)
	r.pass(time.Minute)
	r.end("1", 0, time.Minute) // which lets 3 go
	r.submit("", "", "")
	r.pass(6 * time.Second)
	r.cancel("5")
	r.cancel("4")
	r.cancel("6")
	expect := func() {
		t.Helper()
		if lately, all := r.Stats.Books().Report(20*time.Second).Swarm, r.Stats.Books().Report(time.Hour).Swarm; lately.Arrived != 2 || all.Arrived != 5 {
			t.Errorf("%d arrived lately and %d in all, want 2 and 5", lately.Arrived, all.Arrived)
		}
	}
	expect()
	r.Close()
	r.settle()
	r.restart()
	expect()
}

func TestAJobThatWaitedForAnotherIsWithdrawnFromWhenItCame(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "", "after=1 cpus=2")
	r.pass(time.Minute)
	r.end("1", 0, time.Minute)
	r.submit("cpus=2")
	r.cancel("3")
	if lately, all := r.Stats.Books().Report(20*time.Second).Swarm, r.Stats.Books().Report(time.Hour).Swarm; lately.Arrived != 1 || all.Arrived != 3 {
		t.Errorf("%d arrived lately and %d in all, want 1 and 3", lately.Arrived, all.Arrived)
	}
}

func (r *rig) beginLoadTest() {
	r.t.Helper()
	request := clientapi.LoadRequest{Ramp: capacity.Ramp{Rates: []float64{1, 2}, Length: 5 * time.Second}, Submission: clientapi.Submission{Type: "api", Argv: []string{"work"}}}
	if d, err := r.LoadTests.Begin(request); err != nil || d.Action != route.Run {
		r.t.Fatal(d.Line(), err)
	}
	r.LoadTests.BeginStep()
}

func TestALoadTestCountsFromWhenAJobWasDueAndLeavesNoTrace(t *testing.T) {
	r := newRig(t, notify+"[defaults]\nhistory_min_runs = 1\n[job.api]\nslo = '3s'", "a", "b")
	r.beginLoadTest()
	due := r.now
	r.LoadTests.Offer(due)
	r.settle()
	r.end("1", 0, time.Second)
	r.pass(5 * time.Second)
	r.LoadTests.EndStep()
	due = r.LoadTests.BeginStep()
	r.pass(4 * time.Second) // the generator is late
	r.LoadTests.Offer(due)
	r.LoadTests.Offer(due)
	r.settle()
	r.end("2", 0, time.Millisecond)
	if jobs, _ := r.Views.Listed(clientapi.JobQuery{All: true}); len(jobs)+len(r.Views.ActiveAndRecent(10))+len(r.TakeNews().Jobs)+len(r.Views.RecentRequests()) > 0 {
		t.Errorf("its jobs are listed: %v", jobs)
	}
	r.LoadTests.EndStep()
	during := r.Overview().LoadTest
	if r.LoadTests.End(); !during || r.Overview().LoadTest || r.LoadTests.Ramp().Interrupted() {
		t.Errorf("it showed: %t; it still does: %t; it is %+v", during, r.Overview().LoadTest, r.LoadTests.Ramp())
	}
	r.pass(3 * time.Second)
	ramp := r.LoadTests.Ramp()
	if knee, passed := ramp.Knee(); knee != 1 || !passed || ramp.Steps[1].Good != 0 || ramp.Steps[1].Unfinished != 1 || ramp.Steps[1].Latency.Mean != 4*time.Second {
		t.Errorf("got %+v", ramp)
	}
	r.expectTold()
	receipt, _ := r.try("type=api")
	if snapshot, _ := r.db.Load(t.Context()); len(snapshot.Jobs) != 1 || len(snapshot.History) > 0 || receipt.Decision.Action != route.Run {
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
	if snapshot, _ := r.db.Load(t.Context()); len(snapshot.Jobs)+len(r.agents["a"].attempts) > 0 || len(r.agents["a"].starts) != 2 {
		t.Errorf("%d jobs are left, and %d were started", len(snapshot.Jobs), len(r.agents["a"].starts))
	}
}

// Samples go stale by the number of sweeps, so nothing but the clock may cause one.
func TestTheAlarmsOfForgottenJobsAgeNoSample(t *testing.T) {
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
