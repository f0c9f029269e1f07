package state_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/ssh"
	"hecate/route"
)

const rentedPool = "[node.'r[1-3]']\nstart = 'on'\nstop = 'off'\nslots = 2\ncost_per_hour = 2\n"

// switches answers the starts and stops that have been asked for, and lists them.
func (r *rig) switches() (all []string) {
	for _, s := range r.Effects.TakeChores().Switch {
		all = append(all, fmt.Sprint(s.Node, " ", s.On))
		r.Power.Switched(s, state.Switched{})
	}
	r.settle()
	return all
}

func newRentedRig(t *testing.T) *rig {
	r := newRig(t, rentedPool)
	for _, name := range []string{"r1", "r2", "r3"} {
		r.Disconnected(name, &ssh.Failure{Problem: ssh.Unreachable}, time.Time{})
	}
	r.pass(time.Second)
	return r
}

func TestStartsAreCountedAndPaidForAcrossARestart(t *testing.T) {
	r := newRentedRig(t)
	r.submit("", "", "")
	if got := r.switches(); !slices.Equal(got, []string{"r1 true", "r2 true"}) {
		t.Errorf("three jobs have started %q", got)
	}
	r.now = r.now.Add(3 * time.Minute)
	r.restart()
	total := 0.0
	for _, day := range r.Money().Days {
		total += day.Amount
	}
	if math.Abs(total-0.2) > 0.01 {
		t.Errorf("two nodes have cost %g in three minutes", total)
	}
}

func TestPaidNodeIsStoppedBeforeItIsForgotten(t *testing.T) {
	r := newRentedRig(t)
	r.submit("")
	r.switches()
	r.cancel("1")
	r.setTable("")
	r.pass(11 * time.Minute) // it never answers
	if got := r.switches(); !slices.Equal(got, []string{"r1 false"}) {
		t.Errorf("got %q", got)
	}
	r.pass(time.Second)
	if names := r.Views.NodeNames(); !slices.Equal(names, []string{"desk"}) {
		t.Errorf("the nodes are %q", names)
	}
}

// newRentedRigWith returns a rig whose only paid node, "r", is up and costs 3600 an hour for its one slot.
func newRentedRigWith(t *testing.T, keys string, peers ...string) *rig {
	r := newRig(t, "[node.r]\nstart = 'on'\nstop = 'off'\nslots = 1\ncost_per_hour = 3600\n"+keys, peers...)
	r.agents["r"] = newAgent()
	r.connect("r")
	r.pass(time.Second)
	return r
}

func (r *rig) expectCost(id string, want float64) {
	r.t.Helper()
	detail, err := r.Views.JobDetail(r.ref(id))
	if err != nil || math.Abs(detail.Cost-want) > 0.01 {
		r.t.Errorf("job %s has cost %g (%v), want %g", id, detail.Cost, err, want)
	}
}

func TestANodeThatOnOrphanHasStoppedIsStartedForItsResults(t *testing.T) {
	r := newRentedRigWith(t, "idle_stop = '5m'\non_orphan = 'off'\n[defaults]\nbudget_per_day = 100")
	r.submit("")
	r.pass(time.Second)
	r.agents["r"].connected, r.agents["r"].dropsOrders = false, true
	r.end("1", 0, time.Minute)
	r.tick(8 * time.Hour)
	r.disconnect("r")
	r.pass(time.Second)
	for _, s := range r.Effects.TakeChores().Switch {
		r.Power.Switched(s, state.Switched{Error: "no capacity"})
	}
	r.pass(29 * time.Second)
	if got := r.switches(); got != nil {
		t.Errorf("after a failed start of a node with a job, got %q", got)
	}
	r.pass(2 * time.Second)
	if got := r.switches(); !slices.Equal(got, []string{"r true"}) {
		t.Errorf("got %q", got)
	}
	r.pass(61 * time.Second) // it may have gone off only after that start
	if got := r.switches(); !slices.Equal(got, []string{"r true"}) {
		t.Errorf("a minute later, got %q", got)
	}
	r.connect("r")
	r.expect("1", "done")
	r.expectCost("1", 60)
}

func TestAnAttemptThatFailsOverIsPaidForAndThenNotCounted(t *testing.T) {
	r := newRentedRigWith(t, "", "a")
	r.drain("", "a")
	r.submit("failover=10s")
	r.pass(20 * time.Second)
	r.resume("a")
	r.disconnect("r")
	r.pass(15 * time.Second)
	r.expect("1", "running on a")
	r.end("1", 0, time.Second)
	r.expectCost("1", 20)
	if snapshot := r.Stats.Snapshot(); len(snapshot.Waiting) > 0 || snapshot.Used[0] != 0 {
		t.Errorf("with no job left, %+v wait and %g slots are used", snapshot.Waiting, snapshot.Used[0])
	}
}

func TestAGangsFirstNodeStaysOnWhileTheSecondStarts(t *testing.T) {
	r := newRentedRigWith(t, "idle_stop = '10s'\n[node.s]\nstart = 'on'\nslots = 1")
	r.Disconnected("s", &ssh.Failure{Problem: ssh.Unreachable}, time.Time{})
	r.pass(time.Second)
	r.submit("nodes=2")
	r.pass(time.Minute)
	if got := r.switches(); !slices.Equal(got, []string{"s true"}) {
		t.Errorf("got %q", got)
	}
}

func TestANodeThatCanBeStartedNeedsNoAddress(t *testing.T) {
	table, err := route.ParseTable("table", []byte(rentedPool))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*rig{newRig(t, ""), newRentedRig(t)} {
		if warnings := r.Views.CheckTable("table", table); len(warnings) > 0 {
			t.Errorf("got %q", warnings)
		}
	}
}
