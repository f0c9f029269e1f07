package route_test

import (
	"strings"
	"testing"

	"hecate/route"
)

func TestSummaryIsSentencesWithTheCauseFirst(t *testing.T) {
	table := route.DefaultTable()
	noJobs := func(n *route.Node) { n.Slots = new(0) }
	tagged := func(n *route.Node) { n.DeclaredTags = []string{"keychain"} }
	loaded := func(n *route.Node) { n.Understated = true }
	four := []route.Node{idle("a"), idle("b"), idle("c"), idle("d")}
	for _, c := range []struct {
		flags string
		nodes []route.Node
		want  string
	}{
		{"needs=metal", four, "needs metal, which no node has"},
		{"cpus=64", four, "needs 64 slots, which no node has"},
		{"mem=1T", four, "needs 1 TB of RAM, which no node has"},
		{"gpus=2", []route.Node{idle("a", withCards("cuda", 24)), idle("b")}, "needs 2 GPUs, which no node has"},
		{"vram=40G", []route.Node{idle("a", withCards("cuda", 24))}, "needs 1 GPU with 40 GB of VRAM, which no node has"},
		// The first filter that a node fails is not the one that all fail.
		{"needs=keychain,metal", []route.Node{idle("a"), idle("b", tagged)}, "needs metal, which no node has"},
		{
			"needs=keychain", []route.Node{idle("a", tagged, noJobs), idle("b")},
			"needs keychain, which no node that takes jobs has",
		},
		// Some node has each of these, so neither may be blamed.
		{
			"needs=keychain gpus=1", []route.Node{idle("a", noJobs, tagged), idle("b", tagged), idle("c", withCards("cuda", 8))},
			"b has no GPU; c lacks keychain; a takes no jobs",
		},
		{
			"needs=tier>=high", []route.Node{idle("a", loaded)},
			"a has tier medium, needs tier>=high, but was measured under load",
		},
		{"node=b needs=metal", four, "b lacks metal"},
		{"node=z", four, "it is pinned to z, which is not in the swarm"},
		{"node=b", four, "b is the node that it is pinned to"},
		{"prefer=b", four, "b is its first preference; a fits, but is less preferred, like c and d"},
		{
			"needs=keychain", append([]route.Node{idle("e", tagged)}, four...),
			"e is the only node that fits; a lacks keychain, like 3 other nodes",
		},
		{"nodes=2", four[:2], "a and b are the only nodes that fit"},
		{"nodes=3", four[:2], "it needs 3 nodes, and only 2 can run it"},
	} {
		if got := decide(table, job(t, table, "default", strings.Fields(c.flags)...), c.nodes...).Summary(); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.flags, got, c.want)
		}
	}
}
