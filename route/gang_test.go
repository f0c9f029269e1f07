package route_test

import (
	"strings"
	"testing"

	"hecate/route"
	"hecate/tiering"
)

func TestGang(t *testing.T) {
	table := route.DefaultTable()
	full := func(n *route.Node) { n.SlotsUsed = 8 }
	tiny := func(n *route.Node) { n.Slots = new(1) }
	mac := func(n *route.Node) { n.OS, n.Arch = "darwin", "arm64" }
	fast := func(n *route.Node) { n.Tier, n.Score = tiering.High, 9 }
	for _, c := range []struct {
		flags string
		nodes []route.Node
		want  string
	}{
		{"", []route.Node{idle("a", fast), idle("b"), idle("c")}, "run: b and c, the best nodes that are alike"},
		{"node=a", []route.Node{idle("a", fast), idle("b"), idle("c")}, "run: a and b, the highest scores"},
		{"prefer=c,a", []route.Node{idle("a", fast), idle("b"), idle("c")}, "run: c and a, by preference"},
		{"", []route.Node{idle("a", fast, mac), idle("b"), idle("c", full)}, "queue: 1 of 2 nodes are ready; c has 0 of 8"},
		{"node=c", []route.Node{idle("a"), idle("b"), idle("c", down)}, "queue: 1 of 2 nodes are ready; c is down"},
		{"", []route.Node{idle("a", mac), idle("b")}, "reject: it needs 2 nodes, and only 1 can run it on one platform"},
		{"mix_platforms=true", []route.Node{idle("a", mac), idle("b")}, "run: a and b"},
		{"", []route.Node{idle("a"), cluster("big")}, "run: big, at once"},
		{"", []route.Node{idle("a"), idle("b", full), cluster("hpc")}, "queue: 1 of 2"},
		{"node=c cpus=2", []route.Node{idle("a"), idle("b"), idle("c", tiny)}, "reject: its first node, c, cannot"},
		{"nodes=3", []route.Node{idle("a"), cluster("hpc")}, "reject: it needs 3 nodes"},
	} {
		d := decide(table, job(t, table, route.DefaultType, strings.Fields("nodes=2 "+c.flags)...), c.nodes...)
		if got := string(d.Action) + ": " + d.Why; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.flags, got, c.want)
		}
	}
}
