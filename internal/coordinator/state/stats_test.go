package state_test

import (
	"testing"
	"time"
)

func TestEveryOutcomeIsCountedAndSurvivesARestart(t *testing.T) {
	r := newRig(t, "[job.api]\nslo = '3s'\nmax_queued = 3", "a")
	r.submit("type=api", "type=api", "type=api", "type=api max_wait=1s", "type=api", "type=api needs=metal")
	if _, err := r.trySubmit("type=api"); err == nil {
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

	report := r.Stats.Snapshot().Report(time.Hour)
	row := report.Types[0]
	got := [...]int64{row.Arrived, row.Finished, row.Good, row.Refused, row.Expired, row.Rejected}
	if want := [...]int64{5, 3, 1, 1, 1, 1}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	// The two slots were used for 6 of 18 slot-seconds, not of 20: the nodes are first counted after a second.
	if row.Model().Utilisation() != 0.5 || *report.Fullness[0] != 6.0/18 || report.Fullness[2] != nil {
		t.Errorf("utilisation is %g, and the slots were %g full", row.Model().Utilisation(), *report.Fullness[0])
	}
}

func TestAnArrayIsCountedByItsTasks(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(100)
	r.pass(2 * time.Second)
	if queued, running := r.Stats.Census(); queued["default"] != 98 || running["default"] != 2 {
		t.Errorf("%v wait and %v run", queued, running)
	}
	r.cancel("1")
	if r.Stats.Snapshot().Report(time.Hour).Swarm.Arrived != 2 {
		t.Errorf("got %+v", r.Stats.Snapshot().Report(time.Hour).Swarm)
	}
}

func TestCancellingOldJobsDoesNotChangeRecentArrivals(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "", "after=1", "")
	r.submitArray(500)
	r.pass(time.Minute)
	r.end("1", 0, time.Minute) // this releases job 3
	r.submit("", "", "")
	r.pass(6 * time.Second)
	r.cancel("5")
	r.cancel("4")
	r.cancel("6")
	r.expectArrivals(2, 5)
	r.Close()
	r.settle()
	r.restart()
	r.expectArrivals(2, 5)
}

func TestCancellingAJobThatWasHeldRemovesItsOriginalArrival(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "", "after=1 cpus=2")
	r.pass(time.Minute)
	r.end("1", 0, time.Minute)
	r.submit("cpus=2")
	r.cancel("3")
	r.expectArrivals(1, 3)
}

// expectArrivals checks the arrivals of the last 20 s and of the last hour.
func (r *rig) expectArrivals(wantRecent, wantAll int64) {
	r.t.Helper()
	books := r.Stats.Snapshot()
	recent, all := books.Report(20*time.Second).Swarm.Arrived, books.Report(time.Hour).Swarm.Arrived
	if recent != wantRecent || all != wantAll {
		r.t.Errorf("%d arrived recently and %d in all, want %d and %d", recent, all, wantRecent, wantAll)
	}
}
