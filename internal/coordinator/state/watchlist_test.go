package state_test

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/protocol/clientapi"
)

// repeatFault has a node drop packets for long enough to count as a fault, and then recover, several times.
func (r *rig) repeatFault(name string, times int) {
	for range times {
		r.setFault(drops, name)
		r.pass(15 * time.Second)
		r.setFault(nil, name)
		r.pass(15 * time.Second)
	}
}

// probe lets time pass, checks that one probe is then due, and reports that its benchmarks ran.
func (r *rig) probe(after time.Duration) {
	r.t.Helper()
	r.pass(after)
	names := r.Effects.TakeChores().Probe
	if len(names) != 1 {
		r.t.Fatalf("want one probe, got %q", names)
	}
	r.Health.Probed(names[0], "")
	r.settle()
}

const autoDrainTable = "[triage]\ndrain_after = 3\nprobe_after = '1m'\n"

func TestRepeatedFaultsDrainANodeUntilAProbePasses(t *testing.T) {
	r := newRig(t, autoDrainTable, "a", "b", "c")
	r.repeatFault("a", 2)
	r.expectFindings(0, "info watch-list [a]")
	r.repeatFault("a", 1)
	r.restart()
	r.connect("a", "b", "c", "desk")
	r.expectNode("a", clientapi.Drained, "by hecate, after 3 faults in a day; the last was nic-drops: eth0 loses")
	r.expectFindings(0, "warning watch-list [a]")

	r.setFault(drops, "a")
	r.probe(time.Minute)
	r.expectNode("a", clientapi.Drained, "by hecate")
	r.setFault(nil, "a")
	r.probe(2*time.Minute + time.Second)
	r.expectNode("a", clientapi.Ready, "")
	r.repeatFault("a", 1)
	r.expectNode("a", clientapi.Drained, "by hecate")
}

func TestHecateResumesOnlyWhatItDrainedItself(t *testing.T) {
	r := newRig(t, autoDrainTable, "a", "b", "c")
	r.repeatFault("a", 3)
	r.drain("new cable ordered", "a")
	r.pass(48 * time.Hour)
	if len(r.Effects.TakeChores().Probe) > 0 {
		t.Error("a node that its operator drained was probed")
	}
	r.expectNode("a", clientapi.Drained, "new cable ordered")
}

func TestAnIndispensableNodeIsNotDrained(t *testing.T) {
	for why, prepare := range map[string]func(*rig){
		"more than a third of the swarm would be": func(r *rig) { r.repeatFault("b", 3) },
		"it is the last node that can run a job of type ml": func(r *rig) {
			r.setTable(autoDrainTable + "[node.a]\ntags = ['big']\n[job.ml]\nneeds = ['big']")
		},
		"the table turns that off": func(r *rig) { r.setTable(autoDrainTable + "auto_drain = false") },
	} {
		r := newRig(t, autoDrainTable, "a", "b", "c")
		prepare(r)
		r.repeatFault("a", 4)
		r.expectNode("a", clientapi.Ready, "")
		if strings.Contains(why, "third") {
			r.expectNode("b", clientapi.Drained, "by hecate")
		}
		if findings := r.triage(0).Findings; findings[len(findings)-1].Evidence[0] != "it is not drained, as "+why {
			t.Errorf("got %+v", findings)
		}
	}
}

func TestANodeIsSetAsideIfItsFailingWorkSucceedsElsewhere(t *testing.T) {
	r := newRig(t, "[job.t]\nprefer = ['bad']", "bad", "good")
	failThrice := func() {
		for range 3 {
			r.end(r.submit("type=t"), 127, 5*time.Millisecond)
		}
	}
	expectNode := func(state clientapi.NodeState, reason string) {
		t.Helper()
		if n, _ := r.Views.Node("bad"); n.State != state || !strings.Contains(n.Reason, reason) {
			t.Errorf("got %s: %s", n.State, n.Reason)
		}
	}
	failThrice()
	expectNode(clientapi.Ready, "") // the work itself may be broken
	r.end(r.submit("type=t prefer=good node=good"), 0, time.Second)
	expectNode(clientapi.Drained,
		"its last 3 jobs failed at once (job 3: exit 127 after 5ms), but the same work succeeded on good")
	r.expect(r.submit("type=t"), "running on good")

	r.pass(6 * time.Minute)
	r.end(r.submit("type=t"), 127, 5*time.Millisecond)
	expectNode(clientapi.Drained, "set aside")
	r.end("5", 127, time.Minute) // now the work fails on the good node too
	expectNode(clientapi.Ready, "")
}

func TestWorkThatKeepsFailingOnOneNodeIsTriedOnAnother(t *testing.T) {
	r := newRig(t, "[job.t]\nprefer = ['bad']", "bad", "good")
	for range 3 {
		r.end(r.submit("type=t"), 1, time.Millisecond)
	}
	r.expect(r.submit("type=t"), "running on good")
	r.pass(time.Second)
	if n, _ := r.Views.Node("bad"); !strings.Contains(n.Reason, "keeps running on good") {
		t.Errorf("got %s: %s", n.State, n.Reason)
	}
}
