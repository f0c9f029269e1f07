package route_test

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/render/units"
	"hecate/route"
	"hecate/tiering"
)

// idle returns a node that is up and empty, with 8 slots and 16 GB.
func idle(name string, changes ...func(*route.Node)) route.Node {
	n := route.Node{
		Name: name, Probed: true, OS: "linux", Arch: "amd64", Tier: tiering.Medium, Score: 3,
		Slots: new(8), FreeMemory: new(12 * units.GB),
		Cores: route.Quantity{Value: 8, Known: true}, RAMGB: route.Quantity{Value: 16, Known: true},
		Executors: []route.Executor{route.SSH, route.Tmux}, Commands: map[string]bool{"go": true, "cargo": false},
	}
	for _, change := range changes {
		change(&n)
	}
	return n
}

// cluster returns the login host of two 64-core machines, with a burst_after of 10m and a time limit of 1h.
func cluster(name string) route.Node {
	n := idle(name)
	n.Executors = []route.Executor{route.Slurm}
	n.Cores.Value = 64
	n.Slots = nil
	n.Cluster = &route.Cluster{
		Nodes: 2, Cores: 128, Room: 5, Most: 5,
		BurstAfter: 10 * time.Minute, Limits: map[string]time.Duration{"": time.Hour},
	}
	return n
}

// decide routes a job over nodes that have no history.
func decide(table *route.Table, j route.Job, nodes ...route.Node) route.Decision {
	return route.Decide(route.Swarm{Table: table, Nodes: nodes}, j)
}

func down(n *route.Node) { n.Link = route.Down }

func withCards(api string, gigabytes ...int64) func(*route.Node) {
	return func(n *route.Node) {
		n.Tags = append(n.Tags, api)
		for i, size := range gigabytes {
			uuid := "GPU-" + string(rune('a'+i))
			n.Cards = append(n.Cards, route.Card{UUID: uuid, API: api, Total: size * units.GB, Fresh: true})
			n.VRAMGB = route.Quantity{Value: max(n.VRAMGB.Value, float64(size)), Known: true}
		}
	}
}

// job returns a job of the given type, with flags such as "cpus=2".
func job(t testing.TB, table *route.Table, jobType string, flags ...string) route.Job {
	t.Helper()
	var settings []route.Setting
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		settings = append(settings, route.Setting{Key: route.Key(key), Value: value})
	}
	options, err := table.Resolve(jobType, settings)
	if err != nil {
		t.Fatal(err)
	}
	return route.Job{Type: jobType, Options: options}
}

func parse(t testing.TB, toml string) *route.Table {
	t.Helper()
	table, err := route.ParseTable("routing.toml", []byte(toml))
	if err != nil {
		t.Fatal(err)
	}
	return table
}
