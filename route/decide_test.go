package route_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/render/units"
	"hecate/route"
	"hecate/tiering"
)

const studioTable = `
[job.render]
needs = ["metal"]
prefer = ["mac"]
[job.tests]
needs = ["cmd:go", "ram>=8", "tier>=medium"]
prefer = ["mac", "win"]
[job.video-edit]
needs = ["display", "ram>=32"]
`

// win is named in the table, and has never had an agent.
var win = route.Node{
	Name: "win", Link: route.Down, DeclaredTags: []string{"display"}, Executors: []route.Executor{},
	RAMGB: route.Quantity{Value: 48, Known: true, Declared: true},
}

func TestDecisionLines(t *testing.T) {
	table := parse(t, studioTable)
	metal := withCards("metal", 16)
	blender := func(n *route.Node) { n.Cards[0].Foreign, n.FreeMemory = "blender, pid 412", new(8*units.GB) }
	for _, c := range []struct {
		jobType string
		mac     route.Node
		want    string
	}{
		{"render", idle("mac", metal), "[rule] run: render: mac, first preference (win: lacks metal)"},
		{"tests", idle("mac", metal, down),
			"[rule] queue: tests: mac is down; queued until it is ready (win: fits, but has no executor yet)"},
		{"video-edit", idle("mac", metal),
			"[rule] reject: video-edit: no node can run it (mac: lacks display; win: fits, but has no executor yet)"},
		{"render", idle("mac", metal, blender),
			"[rule] queue: render: mac has a GPU in use by blender, pid 412; queued until one is free (win: lacks metal)"},
	} {
		d := decide(table, job(t, table, c.jobType), win, c.mac)
		if got := d.Line(); got != "hecate route "+c.want {
			t.Errorf("got  %s\nwant hecate route %s", got, c.want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	type node = route.Node
	unchanged := func(*node) {}
	unprobed := func(n *node) { *n = node{Name: n.Name, Link: route.Connecting} }
	battery := func(past route.Past) func(*node) {
		return func(n *node) { n.Tags, n.Past = []string{"battery"}, past }
	}
	card := func(change func(*route.Card)) func(*node) {
		return func(n *node) {
			withCards("cuda", 24)(n)
			change(&n.Cards[0])
		}
	}
	reserved := func(n *node) {
		n.Reserved = &route.Reservation{Job: "7", Spare: route.Resources{Slots: 1}, Within: time.Minute}
	}
	for _, c := range []struct {
		flags  string
		change func(*node)
		action route.Action
		code   route.Code
		detail string
	}{
		{"needs=os:Linux,arch:x86_64,cores>=8,ram>=16G,tier=medium,cmd:go,!cmd:cargo,!local,!battery,!cuda", unchanged,
			route.Run, route.Chosen, "the only node that fits"},
		{"needs=os:macos", unchanged, route.Reject, route.Lacks, "is linux, needs os:darwin"},
		{"needs=!arch:amd64", unchanged, route.Reject, route.Lacks, "is amd64, needs !arch:amd64"},
		{"needs=local", unchanged, route.Reject, route.Lacks, "does not hold the queue, needs local"},
		{"needs=cmd:cargo", unchanged, route.Reject, route.Lacks, "lacks cmd:cargo"},
		{"needs=cmd:zig", unchanged, route.Queue, route.NotProbed, "has not been probed for cmd:zig"},
		{"needs=cores>8", unchanged, route.Reject, route.TooSmall, "has 8 cores, needs cores>8"},
		{"needs=vram>=10", unchanged, route.Reject, route.Unknown, "has unknown vram, needs vram>=10"},
		{"needs=vram<4", unchanged, route.Reject, route.Unknown, "has unknown vram, needs vram<4"},
		{"needs=ram>=16", func(n *node) { n.RAMGB.Value = 15.97 }, route.Run, route.Chosen, "the only node that fits"},
		{"needs=ram>=16", func(n *node) { n.RAMGB.Value = 15.5 }, route.Reject, route.TooSmall,
			"has 15.5 GB of RAM, needs ram>=16"},
		{"needs=ram>=32", func(n *node) { n.RAMGB.Declared = true }, route.Reject, route.TooSmall,
			"has a declared 16 GB of RAM, needs ram>=32"},
		{"needs=ram>=8", func(n *node) { n.RAMGB.Declared = true }, route.Run, route.Chosen,
			"the only node that fits; ram>=8 as declared"},
		{"needs=metal", func(n *node) { n.DeclaredTags = []string{"metal"} }, route.Run, route.Chosen,
			"the only node that fits; metal as declared"},
		{"needs=cuda,ram>=900", unprobed, route.Queue, route.IsDown, "is connecting"},
		{"needs=keychain", unprobed, route.Reject, route.Lacks, "lacks keychain"},
		{"needs=ram>=900", down, route.Reject, route.TooSmall, "has 16 GB of RAM, needs ram>=900"},
		{"needs=tier>=high", unchanged, route.Reject, route.TooSmall, "has tier medium, needs tier>=high"},
		{"needs=tier>=high", func(n *node) { n.Past.Tiers = []tiering.Tier{tiering.High} }, route.Queue, route.NotNow,
			"has tier medium at present, needs tier>=high"},
		{"needs=!battery", battery(route.Past{Mains: true}), route.Queue, route.NotNow, "is on battery, needs !battery"},
		{"needs=!battery", battery(route.Past{}), route.Reject, route.Lacks, "is on battery, needs !battery"},
		{"cpus=9", unchanged, route.Reject, route.TooSmall, "has 8 slots, needs 9"},
		{"cpus=1", func(n *node) { n.Slots = new(0) }, route.Reject, route.TooSmall, "takes no jobs"},
		{"cpus=4", func(n *node) { n.SlotsUsed = 5 }, route.Queue, route.NoSlots, "has 3 of 8 slots free, needs 4"},
		{"mem=17G", unchanged, route.Reject, route.TooSmall, "has 16 GB of RAM, needs 17 GB"},
		{"mem=13G", unchanged, route.Queue, route.LowMemory, "has 12 GB of memory free, needs 13 GB"},
		{"cpus=1", func(n *node) { n.FreeMemory = new(units.GB) }, route.Queue, route.LowMemory,
			"has 1 GB of memory free, below its floor of 2 GB"},
		{"cpus=1", func(n *node) { n.RAMGB.Value, n.FreeMemory = 4, new(units.GB) }, route.Run, route.Chosen,
			"the only node that fits"},
		{"cpus=1", func(n *node) { n.FreeMemory = nil }, route.Queue, route.NoReading,
			"has no fresh reading of its memory"},
		{"sensitive=true node=n", unchanged, route.Reject, route.NotSensitive, "is not marked for sensitive jobs"},
		{"node=n", func(n *node) { n.Busy = "yielding to firefox" }, route.Queue, route.IsBusy,
			"is busy, yielding to firefox"},
		{"cpus=1", func(n *node) { n.Drained = true }, route.Queue, route.IsDrained, "is drained"},
		{"executor=tmux", func(n *node) { n.Executors = n.Executors[:1] }, route.Reject, route.NoExecutor,
			"fits, but has no tmux executor"},
		{"gpus=1", unchanged, route.Reject, route.Lacks, "has no GPU"},
		{"gpus=1", func(n *node) { n.CardsError = "NVML: hung" }, route.Queue, route.NotProbed,
			"has unknown GPUs: NVML: hung"},
		{"cpus=1", withCards("cuda", 24), route.Run, route.Chosen,
			"the only node that fits; given no GPU, as it asked for none"},
		{"gpus=2 needs=vram>=12", withCards("cuda", 24, 10), route.Reject, route.TooSmall, "has 1 suitable GPU, needs 2"},
		{"vram=12G", withCards("cuda", 10, 10), route.Reject, route.TooSmall, "has 10 GB on its largest card, needs 12 GB"},
		{"needs=cuda", card(func(c *route.Card) { c.Fresh = false }), route.Queue, route.NoReading,
			"has no fresh reading of its GPU"},
		{"gpus=1", card(func(c *route.Card) { c.Shared = 1 }), route.Queue, route.NoGPU, "has a GPU in use by another job"},
		{"gpus=1", card(func(c *route.Card) { c.Others = units.GB }), route.Run, route.Chosen, "the only node that fits"},
		{"vram=10G", card(func(c *route.Card) { c.Others, c.Shared = 5*units.GB, 10*units.GB }), route.Queue, route.NoGPU,
			"has 9 GB of VRAM free, needs 10 GB"},
		{"cpus=1", reserved, route.Run, route.Chosen, "the only node that fits"},
		{"cpus=2 time=50s", reserved, route.Run, route.Chosen, "the only node that fits"},
		{"cpus=2 time=51s", reserved, route.Queue, route.Reserved, "is reserved for job 7"},
	} {
		table := route.DefaultTable()
		d := decide(table, job(t, table, "default", strings.Fields(c.flags)...), idle("n", c.change))
		if v := d.Verdicts[0]; d.Action != c.action || v.Code != c.code || v.Detail != c.detail {
			t.Errorf("%s:\ngot  %s %s %q\nwant %s %s %q", c.flags, d.Action, v.Code, v.Detail, c.action, c.code, c.detail)
		}
	}
}

func TestTheTightestFreeCardIsAssigned(t *testing.T) {
	table := route.DefaultTable()
	n := idle("n", withCards("cuda", 48, 12, 24, 8), func(n *route.Node) { n.Cards[1].Foreign = "train.py, pid 9" })
	d := decide(table, job(t, table, "default", "vram=10G"), n)
	if !slices.Equal(d.Cards, []string{"GPU-c"}) {
		t.Errorf("got %v: %s", d.Cards, d.Line())
	}
}

func TestChoosingAmongNodesThatFit(t *testing.T) {
	table := parse(t, "[job.tests]")
	nodes := []route.Node{idle("mac"), idle("win", func(n *route.Node) { n.Score = 5 })}
	slow := route.Runs{Count: 17, Median: 21 * time.Second}
	quick := route.Runs{Count: 12, Median: 8100 * time.Millisecond}
	for _, c := range []struct {
		flags, failed   string
		mac, win        route.Runs
		want, undecided string
	}{
		{"prefer=win", "", quick, slow, "[history] run: tests: mac, median 8.1s over 12 runs (win: 21s over 17)", ""},
		{"node=win", "", quick, slow, "[pinned] run: tests: win, as pinned", ""},
		{"", "", slow, route.Runs{}, "[rule] run: tests: win, highest score, 5 (mac: fits, but has a lower score)",
			"17 runs on mac, 0 on win; needs 5 on two nodes"},
		{"prefer=gone,mac", "", slow, route.Runs{Count: 4, Median: 1},
			"[rule] run: tests: mac, second preference (win: fits, but is less preferred)",
			"17 runs on mac, 4 on win; needs 5 on two nodes"},
		{"", "mac", quick, slow,
			"[rule] run: tests: win, where it has not failed (mac: fits, but the job has failed there)",
			"17 runs on win, the only node left; needs 5 on two nodes"},
		{"", "mac win", quick, slow, "[history] run: tests: mac, median 8.1s over 12 runs (win: 21s over 17)", ""},
	} {
		j := job(t, table, "tests", strings.Fields(c.flags)...)
		j.Failed = strings.Fields(c.failed)
		history := map[string]map[string]route.Runs{"tests": {"mac": c.mac, "win": c.win}}
		d := route.Decide(route.Swarm{Table: table, Nodes: nodes, History: history}, j)
		if d.Line() != "hecate route "+c.want || d.Undecided != c.undecided {
			t.Errorf("got  %s / %s\nwant hecate route %s / %s", d.Line(), d.Undecided, c.want, c.undecided)
		}
	}
}

// fleet returns nodes with random scores, loads and memory sizes. About one in ten is down.
func fleet(random *rand.Rand, size int) []route.Node {
	nodes := make([]route.Node, size)
	for i := range nodes {
		nodes[i] = idle(fmt.Sprintf("n%04d", i), func(n *route.Node) {
			n.Score = float64(random.IntN(3))
			n.SlotsUsed = random.IntN(9)
			n.RAMGB.Value = float64(4 + random.IntN(60))
			if random.IntN(10) == 0 {
				n.Link = route.Down
			}
		})
	}
	return nodes
}

func TestTheOrderOfNodesChangesNoDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	table := parse(t, studioTable)
	for range 500 {
		swarm := route.Swarm{Table: table, Nodes: fleet(random, 1+random.IntN(6))}
		runs := map[string]route.Runs{}
		swarm.History = map[string]map[string]route.Runs{"tests": runs}
		for _, n := range swarm.Nodes {
			runs[n.Name] = route.Runs{Count: 3 + random.IntN(4), Median: time.Duration(1+random.IntN(2)) * time.Second}
		}
		j := job(t, table, "tests", fmt.Sprint("cpus=", 1+random.IntN(8)))
		want := route.Decide(swarm, j)
		random.Shuffle(len(swarm.Nodes), reflect.Swapper(swarm.Nodes))
		if got := route.Decide(swarm, j); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestManyNodesStillMakeOneShortLine(t *testing.T) {
	table := parse(t, studioTable)
	nodes := fleet(rand.New(rand.NewPCG(2, 2)), 1000)
	line := decide(table, job(t, table, "tests", "cpus=4"), nodes...).Line()
	if len(line) > 250 || !strings.Contains(line, " more: too few free slots") {
		t.Errorf("got %s", line)
	}
}

func BenchmarkDecideOver1000Nodes(b *testing.B) {
	table := parse(b, studioTable)
	swarm := route.Swarm{Table: table, Nodes: fleet(rand.New(rand.NewPCG(3, 3)), 1000)}
	j := job(b, table, "tests", "cpus=4")
	for b.Loop() {
		route.Decide(swarm, j)
	}
}
