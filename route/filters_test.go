package route_test

import (
	"testing"

	"hecate/route"
)

func supports(capabilities []string) func(*route.Node) {
	return func(n *route.Node) { n.Capabilities = capabilities }
}

func TestOldAgentVerdict(t *testing.T) {
	const fits, tooOld = "the only node that fits", "has an older hecate, which cannot honour its "
	none, one, both := []string{}, []string{"setup"}, []string{"setup", "keep"}
	for name, c := range map[string]struct {
		needed []string
		node   route.Node
		action route.Action
		code   route.Code
		detail string
	}{
		"all supported":       {both, idle("n", supports(both)), route.Run, route.Chosen, fits},
		"none needed":         {nil, idle("n", supports(none)), route.Run, route.Chosen, fits},
		"not known":           {both, idle("n", supports(nil)), route.Run, route.Chosen, fits},
		"not known, and down": {both, idle("n", supports(nil), down), route.Queue, route.IsDown, "is down"},
		"one missing":         {both, idle("n", supports(one)), route.Reject, route.OldAgent, tooOld + "keep"},
		"none supported":      {both, idle("n", supports(none)), route.Reject, route.OldAgent, tooOld + "setup"},
		"missing, and down":   {one, idle("n", supports(none), down), route.Reject, route.OldAgent, tooOld + "setup"},
	} {
		d := decide(route.DefaultTable(), route.Job{Type: route.DefaultType, Capabilities: c.needed}, c.node)
		if v := d.Verdicts[0]; d.Action != c.action || v.Code != c.code || v.Detail != c.detail {
			t.Errorf("%s:\ngot  %s %s %q\nwant %s %s %q", name, d.Action, v.Code, v.Detail, c.action, c.code, c.detail)
		}
	}
}

func TestJobSkipsAPreferredNodeWithAnOldAgent(t *testing.T) {
	table := route.DefaultTable()
	nodes := []route.Node{idle("old", supports([]string{})), idle("new", supports([]string{"setup"}))}
	j := job(t, table, "default", "prefer=old")
	j.Capabilities = []string{"setup"}
	const want = "new, the only node that fits (old: has an older hecate, which cannot honour its setup)"
	if got := decide(table, j, nodes...).Explanation(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
