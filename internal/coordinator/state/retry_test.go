package state_test

import (
	"errors"
	"testing"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/route"
)

func TestARejectedTaskRetryLeavesItsArrayAlone(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(4)
	r.end("1_1", 3, time.Minute)
	if receipt, err := r.tryRetry("1_1", "mem=999G"); err != nil || receipt.Decision.Action != route.Reject {
		t.Fatalf("got %+v, %v", receipt.Decision, err)
	}
	r.expect("1_1", "failed on a: exit 3")
	r.expect("1_2", "running on a")
	r.end("1_2", 0, time.Minute)
	r.expect("1_4", "running on a")
}

func TestRetryFlagsApplyOnlyToTheRetriedTask(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(4)
	r.end("1_1", 3, time.Minute)
	r.retry("1_1", "mem=1G")
	r.restart()
	r.connect("a")
	r.end("1_2", 0, time.Minute)
	r.end("1_3", 0, time.Minute)
	offers := r.agents["a"].offers
	own, other := offers[r.ref("1_1")], offers[r.ref("1_4")]
	if own.Attempt != 2 || own.Memory != units.GB || other.Attempt != 1 || other.Memory != 0 {
		t.Errorf("task 1 got %+v\nand task 4 %+v", own, other)
	}
	r.end("1_1", 3, time.Minute)
	if _, err := r.tryRetry("1_1", "out=x"); !isKind(err, wire.Invalid) {
		t.Errorf("a flag of the whole array gave %v", err)
	}
}

func TestAWaitingOrRejectedTaskRetryDoesNotBlockOtherTasks(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.disconnect("b")
	r.submitArray(4)
	r.end("1_1", 3, time.Minute)
	r.retry("1_1", "node=b")
	r.end("1_2", 0, time.Minute)
	r.expect("1_4", "running on a")
	r.setTable("[node.b]\nslots = 0")
	r.expect("1_1", "rejected")
	r.expect("1_4", "running on a")
}

func TestAnArrayStaysQueuedIfAFullQueueRefusesATaskRetry(t *testing.T) {
	r := newRig(t, "[defaults]\nmax_queued = 1", "a", "b")
	r.disconnect("b")
	r.submitArray(5)
	r.end("1_1", 3, time.Minute)
	_, err := r.tryRetry("1_1", "")
	if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Kind != wire.TryLater {
		t.Fatalf("got %v", err)
	}
	r.connect("b")
	r.expect("1_5", "running on b")
}

func TestRemovingADeadNodeReportsOnlyTheJobsThatItEnded(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("prefer=a", "prefer=a")
	r.disconnect("a")
	r.cancel("1")
	r.retry("1", "")
	_, ended, err := r.Remove(clientapi.RemoveRequest{Node: "a"})
	if err != nil || len(ended) != 1 || ended[0] != job.ID(2).Ref() {
		t.Errorf("got %v, %v", ended, err)
	}
	r.expect("1", "running on b")
}

func TestACancelledArrayReportsTheFirstRetriedTaskToFail(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(4)
	r.cancel("1")
	r.retry("1_1", "")
	r.retry("1_2", "")
	r.end("1_1", 3, time.Minute)
	r.restart()
	r.connect("a", "desk")
	r.end("1_2", 4, time.Minute)
	r.expect("1", "failed on a: task 1 failed on a: exit 3")
}
