package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/profile"
)

func TestAFailedParentCancelsItsChildrenAndARetryRevivesThem(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "after=1", "after=2", "after_any=1")
	r.expect("2", "queued on no node: waits for job 1 to succeed")
	r.end("1", 1, time.Minute)
	r.expect("2", "cancelled on no node: job 1, which it comes after, failed")
	r.expect("3", "cancelled on no node: job 2, which it comes after, was cancelled")
	r.expect("4", "running")
	r.restart()
	r.connect("a")
	r.retry("1", "")
	r.expect("3", "queued on no node: waits for job 2")
	r.end("1", 0, time.Minute)
	r.end("2", 0, time.Minute)
	r.expect("3", "running")

	if _, err := r.tryRetry("1", "after=3"); err == nil || !strings.Contains(err.Error(), "wait for itself") {
		t.Errorf("a cycle gave %v", err)
	}
}

func TestRetriesBackOffAndAvoidNodesWhereTheyFailed(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.end(r.submit("retries=2 prefer=a"), 1, time.Minute)
	r.expect("1", "queued on no node: exit 1 on a; retry 1 of 2 after 1s")
	r.pass(time.Second)
	r.expect("1", "running on b: b is where it has not failed")
	r.end("1", 1, time.Minute)
	r.pass(time.Second)
	r.expect("1", "queued")
	r.pass(time.Second)
	r.end("1", 9, time.Minute)
	r.expect("1", "failed on a: exit 9")
	if env := r.agents["a"].offers[r.ref("1")].Env; !slices.Contains(env, "HECATE_ATTEMPT=3") {
		t.Errorf("got %v", env)
	}
}

func TestAFullQueueRefusesOnlyJobsThatWouldWait(t *testing.T) {
	r := newRig(t, "[defaults]\nmax_queued = 2\n[job.big]\ncpus = 2\nmax_queued = 1\ntime = '90s'", "a", "b")
	r.submit("type=big node=a", "type=big node=a")
	expectRefusal := func(flags, want string) {
		t.Helper()
		_, err := r.trySubmit(flags)
		if !isKind(err, wire.TryLater) || wire.AsError(err).RetryAfter != 90*time.Second ||
			!strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", flags, err)
		}
	}
	expectRefusal("type=big node=a", "the queue of big is full")
	r.submit("node=a")
	expectRefusal("node=a", "the queue is full")
	r.expect(r.submit("type=big"), "running on b")
	r.expect("4", "running")
}

func TestMaxWaitRefusesOrExpiresJobs(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("cpus=2 node=a time=1h", "cpus=2 node=b")
	if _, err := r.trySubmit("node=a max_wait=1m"); !isKind(err, wire.TryLater) {
		t.Errorf("a job behind one that takes an hour got %v", err)
	}
	r.submit("node=b max_wait=1m") // behind a job that may end at any time
	r.pass(59 * time.Second)
	r.expect("3", "queued")
	r.pass(time.Second)
	r.expect("3", "expired on no node: it did not start within its max_wait of 1m: b has 0 of 2 slots free")
}

func TestAJobStaysSensitiveAcrossTableChangesRetriesAndRestarts(t *testing.T) {
	r := newRig(t, "[node.a]\nsensitive = true", "a", "b")
	r.submit("cpus=2 node=a", "cpus=2 node=b", "node=b", "")
	r.setTable("[node.a]\nsensitive = true\n[sensitive]\npaths = ['**/project/**']") // only RealDir matches
	r.expect("3", "rejected on no node: b is not marked for sensitive jobs")
	r.end("2", 1, time.Minute)
	r.expect("4", "queued")
	r.retry("2", "sensitive=false")
	r.expect("2", "rejected")

	r.setTable("[node.a]\nsensitive = true")
	r.restart()
	r.connect("a", "b")
	r.expect("4", "queued")
}

func TestABrokenTableKeepsTheLastGoodOneEvenAcrossARestart(t *testing.T) {
	r := newRig(t, "[node.a]\ntags = ['big']", "a")
	r.submit("cpus=2", "needs=big")
	r.setTable("[node.a]\ntag = ['big']")
	r.restart()
	r.connect("a")
	if _, err := r.trySubmit(""); !isKind(err, wire.Invalid) || !strings.HasPrefix(err.Error(), "routing.toml:4:") {
		t.Errorf("a submission gave %v", err)
	}
	r.end("1", 0, time.Second)
	r.expect("2", "running on a")
}

func TestHistoryHoldsOnlyRecentSuccesses(t *testing.T) {
	r := newRig(t, "[defaults]\nhistory_min_runs = 2\n[job.t]\nprefer = ['a']", "a", "b")
	for range 2 {
		r.end(r.submit("type=t node=a"), 0, 21*time.Second)
		r.end(r.submit("type=t node=b"), 1, time.Second)
	}
	r.end(r.submit("type=t node=b"), 0, 8*time.Second)
	decide := func(want string) {
		t.Helper()
		receipt, err := r.Admission.Preview(clientapi.Submission{Type: "t"})
		if err != nil || !strings.Contains(receipt.Decision.Line()+receipt.Decision.Undecided, want) {
			t.Errorf("got %+v, %v; want %s", receipt.Decision, err, want)
		}
	}
	decide("2 runs on a, 1 on b; needs 2 on two nodes")
	r.end(r.submit("type=t node=b"), 0, 8*time.Second)
	r.restart()
	r.connect("a", "b")
	decide("[history] run: t: b, median 8s over 2 runs (a: 21s over 2")
	r.pass(15 * 24 * time.Hour)
	decide("0 runs on a, 0 on b")
}

func TestMemoryIsReservedUntilItIsUsed(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("mem=8G", "mem=7G")
	r.expect("2", "queued on no node: a has 6 GB of memory free, needs 7 GB")
	r.agents["a"].load.MemoryAvailable, r.agents["a"].load.Claimed = 7*units.GB, 7*units.GB
	r.pass(2 * time.Second)
	r.expect("2", "queued on no node: a has 6 GB of memory free") // not counted twice
}

func TestVRAMIsReservedBeforeJobsAllocateIt(t *testing.T) {
	r := newRig(t, "[node.a]\nslots = 8", "a")
	card := profile.GPU{UUID: "GPU-1", API: "cuda", Total: 24 * units.GB, Live: true, Used: new(int64(0))}
	r.agents["a"].load.GPUs = []profile.GPU{card}
	r.connect("a")
	r.submit("vram=10G", "vram=10G", "vram=10G")
	r.pass(time.Minute)
	r.expect("2", "running")
	r.expect("3", "queued on no node: a has 4 GB of VRAM free, needs 10 GB")

	card.Used, card.Processes = new(9*units.GB), []profile.GPUProcess{{PID: 7, Memory: 9 * units.GB, Own: true}}
	r.agents["a"].load.GPUs = []profile.GPU{card}
	r.pass(time.Second)
	r.end("1", 0, time.Minute)
	r.expect("3", "running")
}

func TestAJobThatCanNoLongerRunSaysWhy(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.end(r.submit(""), 1, time.Minute)
	_, flags := settings("after=1")
	receipt, err := r.Admission.Preview(clientapi.Submission{Flags: flags})
	if err != nil || !strings.Contains(receipt.Decision.Line(), "reject: default: job 1, which") {
		t.Errorf("after a failed job: %s, %v", receipt.Decision.Line(), err)
	}
	r.disconnect("b")
	r.submit("node=b")
	if _, _, err := r.Remove(clientapi.RemoveRequest{Node: "b"}); err != nil {
		t.Fatal(err)
	}
	r.settle()
	r.expect("2", "rejected on no node: it is pinned to b, which is not in the swarm")
}

func TestAnArrayKeepsItsLimitAndItsCountsAcrossRestarts(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submitPayload(jobspec.Payload{Tasks: array.Range(1, 6), Limit: 3}, "retries=1")
	expect := func(want string) {
		t.Helper()
		r.restart()
		r.connect("a", "b")
		r.pass(time.Second)
		if j := r.job("1"); fmt.Sprint(j.State, " ", j.Tasks.Counts) != want {
			t.Errorf("got %s %v, want %s", j.State, j.Tasks.Counts, want)
		}
	}
	expect("running map[queued:3 running:3]")
	r.end("1_1", 0, time.Minute)
	r.end("1_2", 1, time.Minute)
	r.cancel("1_6")
	expect("running map[cancelled:1 done:1 queued:1 running:3]")
	r.end("1_3", 0, time.Minute)
	r.end("1_2", 1, time.Minute)
	r.disconnect("a")
	r.cancel("1")
	expect("cancelled map[cancelled:3 done:2 failed:1]")
	r.retry("1", "")
	expect("running map[done:2 queued:1 running:3]")
	for _, task := range []string{"1_2", "1_4", "1_5", "1_6"} {
		r.end(task, 0, time.Minute)
	}
	expect("done map[done:6]")
	r.expectNoRepeats()
}
