package state_test

import (
	"testing"
	"time"

	"hecate/internal/health/counters"
)

func TestFailoverStartsElsewhereAndKillsTheOldAttempt(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("failover=1m prefer=a", "prefer=a")
	r.pass(time.Second)
	r.disconnect("a")
	r.pass(59 * time.Second)
	r.expect("1", "running on a: a has been silent since *; it starts again elsewhere after 1m of silence")
	r.pass(time.Second)
	r.expect("1", "running on b: *attempt 1: a was silent for 1m")
	r.expect("2", "running on a: *the result comes when it returns")
	r.restart()
	r.connect("a", "b", "desk")
	if left := r.agents["a"].sortedKeys(); len(left) != 1 || left[0].Job != 2 {
		t.Errorf("a still has %v", left)
	}
	r.expect("1", "running on b")
	r.expectNoRepeats()
}

func TestAnAttemptThatSucceededAfterItsFailoverDoesNotEndTheJob(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("failover=10s prefer=a")
	r.pass(time.Second)
	r.disconnect("a")
	r.pass(10 * time.Second)
	r.end("1", 0, time.Minute)
	r.connect("a")
	r.expect("1", "running on b")
}

func TestAJobThatFitsNowhereElseDoesNotFailOver(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("failover=10s node=a")
	r.pass(time.Second)
	r.disconnect("a")
	r.pass(time.Minute)
	r.expect("1", "running on a: *the result comes when it returns")
}

func TestACoordinatorThatSleptOrWasCutOffFailsNothingOver(t *testing.T) {
	for name, trouble := range map[string]func(*rig){
		"asleep": func(r *rig) { r.tick(8 * time.Hour) },
		"lost both peers": func(r *rig) {
			r.disconnect("b")
			r.pass(90 * time.Second)
			r.expect("1", "running on a: *it does not fail over while desk reaches no other node")
			r.connect("b")
		},
		"unplugged": func(r *rig) {
			r.pass(40 * time.Second)
			r.agents["desk"].fault = func(v *counters.Reading) { v.Interfaces[0].Down = true }
			r.disconnect("b")
			r.pass(90 * time.Second)
			r.connect("b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", "a", "b")
			r.submit("failover=1m prefer=a")
			r.pass(time.Second)
			r.disconnect("a")
			trouble(r)
			r.pass(29 * time.Second)
			r.disconnect("a") // a dial fails, but the coordinator's network may not be back yet
			r.pass(90 * time.Second)
			r.expect("1", "running on a: *it starts again elsewhere after 1m of silence")
			r.disconnect("a")
			r.pass(59 * time.Second)
			r.expect("1", "running on a")
			r.pass(time.Second)
			r.expect("1", "running on b")
		})
	}
}

func TestALonePeerHasTimeToAnswerOnceTheCableIsBack(t *testing.T) {
	r := newRig(t, "", "a")
	r.table = "" // lets desk take jobs
	r.restart()
	r.connect("a", "desk")
	r.submit("failover=1s prefer=a")
	r.agents["desk"].fault = func(v *counters.Reading) { v.Interfaces[0].Down = true }
	r.pass(5 * time.Second)
	r.disconnect("a")
	r.pass(10 * time.Second)
	r.expect("1", "running on a: *it does not fail over while desk reaches no other node")
	r.agents["desk"].fault = func(v *counters.Reading) { v.Interfaces[0].Down = false }
	r.pass(20 * time.Second)
	r.connect("a")
	r.expect("1", "running on a")

	r.disconnect("a")
	r.pass(time.Second)
	r.expect("1", "running on desk: *a was silent for 1s")
}
