package findings

import (
	"testing"
	"time"

	"hecate/internal/health/checks"
)

func TestFindingIsSharedOnlyByAMajorityWithTheSameSubject(t *testing.T) {
	h := newHarness(t, "a", "b", "c", "d")
	h.set("a", diskWarning)
	h.set("b", diskWarning)
	h.set("c", diskAt("/other", 95))
	h.run(step)
	h.expectOpen("warning disk-full [a]", "warning disk-full [b]", "warning disk-full [c]")

	h.set("c", diskCritical)
	h.run(step)
	h.expectOpen("critical disk-full [a b c]")
	f := h.first()
	if f.Summary != "/data is 100% full" || f.Evidence[0] != "3 of 4 nodes are affected: a,b,c; for example, on c:" {
		t.Errorf("got %q with %q", f.Summary, f.Evidence)
	}
}

func TestTimelineRecordsMergingAndSplitting(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	h.set("a", diskWarning)
	h.run(step)
	h.set("b", diskWarning)
	h.run(step)
	h.set("a")
	h.run(step)
	h.expectTimeline(
		"warning disk-full [b]",
		"warning disk-full [a b] no longer on most nodes",
		"warning disk-full [a] shared with other nodes",
	)
}

func TestStaggeredSymptomsGiveOneSharedFindingAndNoFault(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	h.set("a", packetDrops)
	h.run(step)
	h.set("b", packetDrops)
	h.run(time.Minute)
	h.set("a")
	h.run(step)
	h.set("b")
	h.run(time.Minute)
	h.expectEvents("opened nic-drops [a b]", "cleared nic-drops [a b]")
	h.expectFaults()
}

func TestSharedFindingUsesTheChecksSharedNextStep(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	h.disconnect("a")
	h.disconnect("b")
	h.run(step)
	h.expectOpen("critical node-down [a b]")
	if f := h.first(); f.Summary != "cannot be reached" || f.Next != checks.Find("node-down").SharedNext {
		t.Errorf("got %q, with the next step %q", f.Summary, f.Next)
	}

	h.connect("b")
	h.run(step)
	if f := h.first(); label(f) != "critical node-down [a]" || f.Next == checks.Find("node-down").SharedNext {
		t.Errorf("once b is back: got %s, with the next step %q", label(f), f.Next)
	}
}

func TestQueryForANodeSeesItsOwnSeverityAndSilence(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	h.set("a", diskWarning)
	h.set("b", diskCritical)
	h.run(step)
	h.expectOpen("critical disk-full [a b]")
	h.expectReport(Query{Nodes: []string{"a"}}, "warning disk-full [a b]")
	h.expectReport(Query{Nodes: []string{"c"}})

	h.silence(Selector{Nodes: []string{"b"}})
	h.expectOpen("warning disk-full [a b]")
	h.expectReport(Query{Nodes: []string{"b"}}, "critical disk-full [a b] silenced")
	h.expectReport(Query{PerNode: true}, "warning disk-full [a]", "critical disk-full [b] silenced")

	h.silence(Selector{Nodes: []string{"a"}})
	h.expectOpen("critical disk-full [a b] silenced")
}
