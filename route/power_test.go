package route_test

import (
	"strings"
	"testing"
	"time"

	"hecate/route"
)

func TestPower(t *testing.T) {
	table := route.DefaultTable()
	full := func(n *route.Node) { n.SlotsUsed = 8 }
	with := func(p route.Power) func(*route.Node) { return func(n *route.Node) { n.Power = &p } }
	off, paid := with(route.Power{Dormant: true}), with(route.Power{CostPerHour: 2})
	rented := with(route.Power{Dormant: true, CostPerHour: 1.2, Usually: 70 * time.Second, BurstAfter: 10 * time.Minute})
	for _, c := range []struct {
		flags   string
		overdue []string
		nodes   []route.Node
		want    string
	}{
		{"", nil, []route.Node{idle("a", off), idle("b")}, "run: b"},
		{"", nil, []route.Node{idle("a", paid), idle("b", off)}, "queue: starting b"},
		{"", nil, []route.Node{idle("a", full), idle("b", rented)}, "queue: a has 0 of 8"},
		{"", []string{"b"}, []route.Node{idle("a", full), idle("b", rented)}, "queue: starting b, usually 70 s, 1.20 an hour"},
		{"", nil, []route.Node{idle("b", rented)}, "queue: starting b"},
		{"gpus=1", nil, []route.Node{idle("a", off)}, "reject"},
		{"nodes=2", nil, []route.Node{idle("a", off), idle("b"), idle("c", paid)}, "queue: starting a"},
	} {
		j := job(t, table, route.DefaultType, strings.Fields(c.flags)...)
		j.Overdue = c.overdue
		if d := decide(table, j, c.nodes...); !strings.HasPrefix(string(d.Action)+": "+d.Why, c.want) {
			t.Errorf("got %s: %s, want %s", d.Action, d.Why, c.want)
		}
	}
}

func TestPools(t *testing.T) {
	table, err := route.ParseTable("t", []byte("[node.'R[1-2]']\nssh = 'me@{node}.lab'\nstart = 'up {node}'\n"))
	if err != nil || len(table.Nodes) != 2 || table.Nodes["r2"].SSH != "me@r2.lab" ||
		table.Nodes["r1"].Power.Start != "up r1" {
		t.Fatalf("got %+v, %v", table, err)
	}
	for text, want := range map[string]string{
		"[node.'r[1-2]']\n[node.r2]":   "t:2: r2 is also named on line 1",
		"[node.'r[1-2000]']":           "names over 1000 nodes",
		"[node.a]\nwake = 'aa:bb'":     "is not a hardware address",
		"[node.a]\nidle_stop = '5m'":   "idle_stop needs a stop command",
		"[node.a]\naddress = 'echo x'": "need start or wake",
	} {
		if _, err := route.ParseTable("t", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
