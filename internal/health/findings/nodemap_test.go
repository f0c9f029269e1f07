package findings

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"hecate/internal/health/counters"
)

func TestOnlyWhatBeganTogetherIsShared(t *testing.T) {
	h := newHarness(t, "a", "b", "c", "d", "e")
	h.run(time.Minute)
	h.set("a", packetDrops)
	h.run(10 * time.Minute)
	h.set("b", packetDrops)
	h.run(10 * time.Minute)
	h.set("c", packetDrops)
	h.run(time.Minute)
	h.expectOpen("warning nic-drops [a]", "warning nic-drops [b]", "warning nic-drops [c]")

	h.set("b")
	h.set("c")
	h.run(time.Minute)
	for _, name := range []string{"b", "c", "d"} {
		h.set(name, packetDrops)
	}
	h.run(time.Minute)
	h.expectOpen("warning nic-drops [a]", "warning nic-drops [b c d]")
}

func TestWhatNodesHadWhenTheyCameUpIsShared(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	for _, name := range []string{"a", "b"} {
		h.node(name).Up = false
		h.run(10 * time.Minute)
		h.set(name, packetDrops)
		h.connect(name)
		h.run(time.Minute)
	}
	h.expectOpen("warning nic-drops [a b]")
}

func TestMapShowsTheOddOnesAmong200Nodes(t *testing.T) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("n%03d", i))
	}
	h := newHarness(t, names...)
	slightSwapping := func(r *counters.Reading) { r.Memory.SwappedIn += 2 << 20 }
	h.set("n017", swapping)
	h.set("n150", slightSwapping)
	h.run(time.Minute)

	m := h.Report(Query{Map: true}).Map
	var odd []string
	for _, n := range m.Nodes {
		for aspect, cell := range n.Cells {
			if cell.Condition > Usual {
				odd = append(odd, fmt.Sprint(n.Name, " ", aspect, " ", cell.Condition, " ", cell.Finding))
			}
		}
	}
	expectList(t, "the odd cells", odd, []string{
		fmt.Sprint("n017 1 ", HasWarning, " ", h.first().ID), fmt.Sprint("n150 1 ", Unusual, " 0"),
	})
	if peers := m.PeerTrends["swapping"]; len(peers) != len(h.first().Trend) || slices.Max(peers) != 0 {
		t.Errorf("the peers' trend is %v, beside %v", peers, h.first().Trend)
	}
	if h.Report(Query{}).Map != nil {
		t.Error("a map was made without being asked for")
	}
}
