package state_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// expectGiveWay checks which attempts have been told to give way, and then has them do so.
func (r *rig) expectGiveWay(want string) {
	r.t.Helper()
	var got []string
	for name, a := range r.agents {
		for _, key := range a.sortedKeys() {
			if a.adjusted[key].Preempt && a.attempts[key].Phase == job.Started {
				got = append(got, key.Ref.String())
				r.Report(name, agentapi.Report{Statuses: a.finish(key, exec.Result{Ending: exec.Preempted, Work: time.Minute})})
			}
		}
	}
	r.settle()
	if slices.Sort(got); strings.Join(got, " ") != want {
		r.t.Errorf("%v gave way, want %s", got, want)
	}
}

func TestAPreemptedJobQueuesAgainWithoutSpendingARetry(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("preemptible=true cpus=2 retries=1", "cpus=2")
	r.expectGiveWay("") // an equal priority is not enough
	r.submit("priority=1")
	r.expect("1", "running on a: giving way to job 3")
	r.expect("3", "queued on no node: a is stopping 1 job to make room")
	r.restart()
	r.connect("a")
	r.expectGiveWay("1")
	r.expect("3", "running on a")
	r.expect("1", "queued on no node: gave way to job 3; a has 1 of 2 slots free")
	r.end("3", 0, time.Minute)
	r.expect("1", "running on a: *attempt 1: gave way to job 3")
	r.end("1", 1, time.Minute)
	r.expect("1", "queued on no node: exit 1 on a; retry 1 of 1")
	r.expectNoRepeats()
}

func TestAsLittleIsPreemptedAsWillDo(t *testing.T) {
	const small, big = "preemptible=true cpus=1 ", "preemptible=true cpus=3 "
	for _, c := range []struct {
		running      []string
		urgent, want string
	}{
		{[]string{big, small}, "cpus=1", "2"},
		{[]string{big, small}, "cpus=2", "1"},
		{[]string{big, small}, "cpus=4", "1 2"},
		{[]string{small + "priority=-1", small + "priority=-2", small, small}, "cpus=2", "1 2"},
		{[]string{"cpus=2", small, small}, "cpus=3", ""}, // it would not fit even so
		{[]string{small, small, small}, "cpus=2", "3"},   // the youngest, and one slot is free
	} {
		r := newRig(t, "[node.a]\nslots = 4", "a")
		for _, flags := range c.running {
			r.submit(flags)
			r.pass(time.Second)
		}
		r.submit(c.urgent + " priority=5")
		r.pass(5 * time.Second) // later plans must not find more victims
		r.expectGiveWay(c.want)
	}
}

func TestEachUrgentJobGetsItsOwnRoomAtOnce(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("preemptible=true node=a", "preemptible=true node=a", "preemptible=true cpus=2 node=b")
	r.submit("priority=1", "priority=1")
	r.expectGiveWay("1 2")
	r.expect("4", "running on a")
	r.expect("5", "running on a")
}

func TestAPreemptibleJobFillsAReservedNodeUntilItIsNeeded(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "cpus=2 priority=1", "", "preemptible=true")
	r.expect("3", "queued on no node: a is reserved for job 2")
	r.expect("4", "running on a")
	r.expectGiveWay("")
	r.end("1", 0, time.Minute)
	r.expect("3", "queued")
	r.expectGiveWay("4")
	r.expect("2", "running on a")
}

func TestPreemptibleJobsGiveWayToTheOwnerAndStayAway(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("preemptible=true", "")
	load := &r.agents["a"].load
	load.OwnWork, load.CPU, load.Foreign = true, new(1.0), new(0.5)
	r.pass(3 * time.Second)
	r.expectGiveWay("1")
	load.CPU = new(0.7)
	r.pass(time.Minute)
	r.expect("1", "queued on no node: gave way to the node's owner; a is busy, yielding to")
	r.expect("2", "running")
	load.Foreign = new(0.1)
	r.pass(4 * time.Second)
	r.expect("1", "running")
}
