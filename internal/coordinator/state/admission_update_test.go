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

func TestATableEditEndsNoRunningTask(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(4)
	r.setTable("[node.a]\nslots = 0")
	r.expect("1_2", "running")
	r.expect("1_3", "queued on no node: its other tasks will be rejected once these have ended: *takes no jobs")
	r.setTable("")
	r.end("1_1", 0, time.Minute)
	r.expect("1_3", "running")

	r.setTable("[node.a]\nslots = 0")
	r.end("1_2", 0, time.Minute)
	r.end("1_3", 0, time.Minute)
	r.expect("1_3", "done")
	r.expect("1_4", "rejected")
	r.expect("1", "rejected")
}

func TestATableEditLeavesAQueuedJobsInputsAsTheyWere(t *testing.T) {
	r := newRig(t, "[job.x]\nhold = true", "a")
	r.submit("type=x")
	r.setTable("[job.x]\nhold = true\ncheckpoint = 'ckpt'\nretries = 1")
	r.must(r.tryUpdate("1", "priority=1"))
	if request, _ := r.Jobs.Request(1); request.Options.Checkpoint != "" || request.Options.Retries != 1 {
		t.Errorf("it asks for %s", request.Options.Describe())
	}
}

func TestAFaultInTheTableBlocksNoHoldOrTimeLimit(t *testing.T) {
	for _, table := range []string{"", "[job.x]\nmem = 4"} {
		r := newRig(t, "[job.x]\nhold = true\ntime = '1m'", "a")
		r.submit("type=x")
		r.setTable(table)
		r.must(r.tryUpdate("1", "hold=false"))
		r.must(r.tryUpdate("1", "time=1h"))
		r.expect("1", "running")
	}
}

func TestAChangeOfTypeKeepsToThatTypesMaxQueued(t *testing.T) {
	r := newRig(t, "[job.x]\nmax_queued = 1", "a")
	r.submit("type=x hold=true", "hold=true")
	r.expectError(r.tryUpdate("2", "type=x"), "the queue of x is full")
}

func TestATimeLimitThatHasPassedCannotBeRaised(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("time=1m")
	r.pass(61 * time.Second)
	r.expectError(r.tryUpdate("1", "time=1h"), "has reached its time limit of 1m")
}

func TestMaxWaitDoesNotExpireAJobThatHasStarted(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("max_wait=1m retries=1")
	r.drain("", "a")
	r.end("1", 1, time.Second)
	r.pass(time.Hour)
	r.resume("a")
	r.settle()
	r.expect("1", "running")
}
