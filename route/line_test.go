package route_test

import (
	"testing"

	"hecate/route"
)

func TestCauseAndJustification(t *testing.T) {
	table := route.DefaultTable()
	swarm := route.Swarm{Table: table, Nodes: []route.Node{
		idle("mac", func(n *route.Node) { n.SlotsUsed = 4 }), idle("win", down),
	}}
	for _, c := range []struct{ flag, why, cause, others string }{
		{"prefer=mac", "mac, first preference", "first preference", " (win: down)"},
		{"node=mac", "mac, as pinned", "as pinned", ""},
		{"cpus=5", "mac has 4 of 8 slots free, needs 5; queued until enough are free",
			"mac has 4 of 8 slots free, needs 5", " (win: down)"},
		{"node=win", "win is down; queued until it is ready", "win is down", ""},
	} {
		d := route.Decide(swarm, job(t, table, "default", c.flag))
		if d.Why != c.why || d.Cause != c.cause {
			t.Errorf("%s: got Why %q and Cause %q, want %q and %q", c.flag, d.Why, d.Cause, c.why, c.cause)
		}
		if got, want := d.Justification(), c.cause+c.others; got != want {
			t.Errorf("%s: got justification %q, want %q", c.flag, got, want)
		}
		if got, want := d.Explanation(), c.why+c.others; got != want {
			t.Errorf("%s: got explanation %q, want %q", c.flag, got, want)
		}
	}
}
