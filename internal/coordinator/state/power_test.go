package state_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/ssh"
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
