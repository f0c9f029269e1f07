package findings

import (
	"maps"
	"slices"
	"testing"
	"time"

	"hecate/internal/health/checks"
)

func TestTimelineKeepsAFindingAsItWasAtItsWorst(t *testing.T) {
	h := newHarness(t, "a")
	for _, disk := range []problem{diskWarning, diskCritical, diskWarning, diskCritical, diskWarning} {
		h.set("a", disk)
		h.run(step)
	}
	h.expectOpen("warning disk-full [a]")
	h.set("a")
	h.run(step)
	h.expectTimeline("critical disk-full [a] cleared")
	h.expectEvents("opened disk-full [a]", "worsened disk-full [a]", "cleared disk-full [a]")

	h.run(time.Minute)
	h.expectReport(Query{Since: time.Minute}, "critical disk-full [a] cleared")
	h.expectReport(Query{Since: time.Minute - step})
}

func TestTimelineDropsTheFindingsThatEndedFirst(t *testing.T) {
	for name, c := range map[string]struct {
		count   int
		now     time.Time
		dropped []ID
	}{
		"within bounds": {maxClosed, noon, nil},
		"too many":      {maxClosed + 2, noon, []ID{maxClosed + 2, maxClosed + 1}},
		"too old":       {3, noon.Add(retention - 2*time.Second), []ID{3}},
	} {
		t.Run(name, func(t *testing.T) {
			var saved []Finding
			for i := 1; i <= c.count; i++ { // finding N ended N seconds before noon
				saved = append(saved, Finding{ID: ID(i), Ended: noon.Add(-time.Duration(i) * time.Second)})
			}
			tracker := New(saved, nil)
			tracker.Review(&checks.Swarm{Now: c.now})
			if got := tracker.TakeUpdates().Dropped; !slices.Equal(got, c.dropped) {
				t.Errorf("dropped %v, want %v", got, c.dropped)
			}
			if got := len(tracker.Report(Query{Since: 2 * retention}).Findings); got != c.count-len(c.dropped) {
				t.Errorf("%d of %d findings are left", got, c.count)
			}
		})
	}
}

func TestRestoredFindingContinuesWithoutNewEventsOrFaults(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", packetDrops)
	h.run(time.Minute)
	h.Acknowledge(Selector{})
	before := h.first()
	h.expectEvents("opened nic-drops [a]")
	h.expectFaults("nic-drops a")

	h.restart()
	h.run(time.Minute)
	h.expectOpen("warning nic-drops [a] acknowledged")
	h.connect("a")
	h.run(time.Minute)
	h.expectTimeline("warning nic-drops [a] acknowledged")
	h.expectEvents()
	h.expectFaults()
	if after := h.first(); after.ID != before.ID || !after.Since.Equal(before.Since) {
		t.Errorf("finding %d since %s became %d since %s", before.ID, before.Since, after.ID, after.Since)
	}
}

func TestRestoredFindingClearsOnceItsCheckHasRun(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", diskWarning)
	h.run(step)
	h.restart()
	h.set("a")
	h.connect("a")
	h.run(step) // the checks need two readings
	h.expectOpen("warning disk-full [a]")
	h.run(step)
	h.expectTimeline("warning disk-full [a] cleared")

	h.restart()
	h.connect("a")
	h.set("a", diskWarning)
	h.run(2 * step)
	if got := h.first().ID; got != 2 {
		t.Errorf("the next finding has the id %d, want 2", got)
	}
}

func TestRestoredFindingWithAnUnknownCodeIsClosed(t *testing.T) {
	tracker := New([]Finding{{ID: 1, Code: "from-a-later-version", Nodes: []string{"a"}}}, nil)
	tracker.Review(&checks.Swarm{Now: noon, Nodes: []*checks.Node{{Name: "a"}}})
	if saved := tracker.TakeUpdates().Saved; len(saved) != 1 || label(saved[0]) != "info from-a-later-version [a] cleared" {
		t.Errorf("got %+v", saved)
	}
}

func TestBaselinesCanBeRestored(t *testing.T) {
	h := newHarness(t, "a")
	h.run(2 * time.Minute)
	saved := h.Baselines("a")
	if _, usable := saved["io-wait"].Level(); !usable {
		t.Fatalf("got %v", saved)
	}
	restored := New(nil, nil)
	restored.SetBaselines("a", saved)
	if got := restored.Baselines("a"); !maps.Equal(got, saved) {
		t.Errorf("got %v, want %v", got, saved)
	}
}
