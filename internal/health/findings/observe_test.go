package findings

import (
	"fmt"
	"testing"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
)

func TestSymptomBecomesAFindingAfterItsGracePeriod(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", ioWait)
	h.run(step)
	firstSeen := h.swarm.Now
	h.run(10 * time.Second)
	h.expectOpen()

	h.run(step)
	h.expectOpen("warning io-wait [a]")
	h.expectEvents("opened io-wait [a]")
	if got := h.first().Since; !got.Equal(firstSeen) {
		t.Errorf("Since is %s, want %s", got, firstSeen)
	}
}

func TestGracePeriodRestartsAfterAHealthyReading(t *testing.T) {
	h := newHarness(t, "a")
	for range 3 {
		h.set("a", ioWait)
		h.run(15 * time.Second)
		h.set("a")
		h.run(step)
	}
	h.expectTimeline()
	h.expectEvents()
}

func TestFindingSurvivesAShortGapAndClearsAfterALongOne(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", ioWait)
	h.run(time.Minute)
	h.set("a")
	h.run(maxClearDelay - step)
	h.expectOpen("warning io-wait [a]")
	h.set("a", ioWait)
	h.run(step)

	h.set("a")
	h.run(maxClearDelay)
	h.expectOpen()
	h.expectTimeline("warning io-wait [a] cleared")
	h.expectEvents("opened io-wait [a]", "cleared io-wait [a]")
}

func TestEachSubjectIsAFindingUpToALimit(t *testing.T) {
	h := newHarness(t, "a")
	var disks []problem
	for i := range maxSubjects + 2 {
		disks = append(disks, diskAt(fmt.Sprint("/data", i), 100))
	}
	h.set("a", disks...)
	h.run(step)
	if got := h.Counts()[checks.Critical]; got != maxSubjects {
		t.Errorf("got %d findings, want %d", got, maxSubjects)
	}
	expectList(t, "extra evidence", h.first().Evidence[1:],
		[]string{"also: /data8 is 100% full", "also: /data9 is 100% full"})
}

func TestCountersAreNotComparedAcrossAReboot(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", eccErrors, func(r *counters.Reading) { r.Boot = "second boot" })
	h.run(step)
	h.expectOpen()
	h.run(step)
	h.expectOpen("warning ecc-errors [a]")
}

func TestRemovingANodeClosesItsFindings(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", diskWarning)
	h.run(step)
	h.swarm.Nodes = nil
	h.review()
	h.expectTimeline("warning disk-full [a] cleared")
}

func TestPeerLevelIsTheMedianOfTheOtherNodesThatAreUp(t *testing.T) {
	tracker := New(nil, nil)
	tracker.sortedLevels = map[int][]float64{}
	for name, level := range map[string]float32{"a": 1, "b": 2, "c": 3, "d": 4, "down": 100} {
		n := tracker.stateOf(name)
		n.node = &checks.Node{Up: name != "down"}
		n.byCheck[0].Trend = []float32{level}
	}
	for name, want := range map[string]float64{"a": 3, "b": 3, "c": 2, "d": 2, "down": 2} {
		if got, ok := tracker.peerLevel(0, tracker.stateOf(name)); !ok || got != want {
			t.Errorf("the peers of %s are at %g (%t), want %g", name, got, ok, want)
		}
	}
	if level, ok := tracker.peerLevel(1, tracker.stateOf("a")); ok {
		t.Errorf("a check with no levels has peers at %g", level)
	}
}
