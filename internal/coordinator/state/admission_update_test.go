package state_test

import (
	"testing"
	"time"

	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
)

func TestAHeldJobWaitsAcrossARestartUntilItIsReleased(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("hold=true max_wait=1m")
	r.restart()
	r.connect("a")
	r.pass(time.Hour)
	r.expect("1", "queued on no node: held; `hecate release 1` lets it start")
	r.must(r.tryUpdate("1", "hold=false"))
	r.expect("1", "running")
	r.expectError(r.tryUpdate("1", "hold=true"), "no longer waiting")
}

func TestHoldingAnArrayLetsItsRunningTasksEnd(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitPayload(jobspec.Payload{Tasks: array.Range(1, 3)}, "")
	r.must(r.tryUpdate("1", "hold=true"))
	r.end("1_1", 0, time.Minute)
	r.expect("1_3", "queued on no node: held")
	r.expect("1_2", "running")
	r.must(r.tryUpdate("1", "hold=false"))
	r.expect("1_3", "running")
}

func TestBeginDelaysAJob(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("begin=now+90")
	r.pass(89 * time.Second)
	r.expect("1", "queued on no node: waits until *, as --begin says")
	r.pass(time.Second)
	r.expect("1", "running")
}

func TestAnUpdateThatWouldRejectAJobChangesNothing(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("cpus=2", "")
	r.expectError(r.tryUpdate("2", "cpus=64"), "job 2 is unchanged, because then no node can run it")
	r.end("1", 0, time.Minute)
	r.expect("2", "running")
}

func TestOnlyTheTimeLimitOfARunningJobChanges(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("time=1m")
	r.pass(30 * time.Second)
	r.expectError(r.tryUpdate("1", "time=2h cpus=2"), "only its --time can change")
	r.expectError(r.tryUpdate("1", "time=10s"), "has already run for")
	a := r.agents["a"]
	a.dropsOrders = true
	r.must(r.tryUpdate("1", "time=2h"))
	r.restart()
	r.expectError(r.tryUpdate("1", "time=3h"), "is down")
	r.connect("a")
	if got := a.adjusted[a.starts[0]]; got.Time != 2*time.Hour || got.Preempt {
		t.Errorf("the node was told %+v", got)
	}
}
