package findings

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
)

func TestCauseHidesItsSymptomAndListsIt(t *testing.T) {
	h := newHarness(t, "a", "b", "c")
	h.set("a", swapping, ioWait)
	h.set("b", ioWait)
	h.run(time.Minute)
	h.expectOpen("warning swapping [a]", "warning io-wait [b]")
	h.expectEvents("opened swapping [a]", "opened io-wait [b]")
	if got := h.first().Evidence; !slices.Contains(got, "related: io-wait: processes wait for storage 50% of the time") {
		t.Errorf("the evidence is %q", got)
	}
}

func TestCauseIsAsSevereAsItsWorstSymptom(t *testing.T) {
	candidateOf := func(code checks.Code, severity checks.Severity) candidate {
		symptom := checks.Symptom{Severity: severity, Summary: "summary"}
		f := Finding{Code: code, Symptom: symptom, Nodes: []string{"a"}}
		return candidate{f, checks.Find(code), &observation{Symptom: symptom}, onset{}}
	}
	// nic-drops explains fs-retransmits, which explains io-wait.
	shown := resolution{hiddenBy: map[key]checks.Code{}}.hideExplained([]candidate{
		candidateOf("io-wait", checks.Critical),
		candidateOf("fs-retransmits", checks.Warning),
		candidateOf("nic-drops", checks.Warning),
	})
	if len(shown) != 1 || label(shown[0].Finding) != "critical nic-drops [a]" {
		t.Fatalf("got %+v", shown)
	}
	want := []string{"related: io-wait: summary", "related: fs-retransmits: summary"}
	expectList(t, "evidence", shown[0].Evidence, want)
}

func TestOpenFindingStaysOpenWhileItsNodeIsDown(t *testing.T) {
	h := newHarness(t, "a", "b")
	h.set("a", diskWarning)
	h.run(step)
	h.disconnect("a")
	h.run(time.Minute)
	h.expectOpen("critical node-down [a]")
	h.expectTimeline("critical node-down [a]", "warning disk-full [a] hidden by node-down")
	if got := h.Counts(); got != (Counts{checks.Critical: 1}) {
		t.Errorf("the counts are %v", got)
	}

	h.connect("a")
	h.run(step)
	h.expectOpen("warning disk-full [a]")
	h.expectEvents("opened disk-full [a]", "opened node-down [a]", "cleared node-down [a]")
}

func TestTextFromAPeerIsBounded(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", diskAt("/"+strings.Repeat("x", 10*maxTextLength), 100))
	for id := range job.ID(maxJobs + 3) {
		h.node("a").Jobs = append(h.node("a").Jobs, checks.Job{Key: job.Key{Ref: (id + 1).Ref()}})
	}
	h.run(step)
	f := h.first()
	for _, s := range []string{f.Summary, f.Subject, f.Evidence[0]} {
		if n := len([]rune(s)); n > maxTextLength {
			t.Errorf("%.20q has %d characters", s, n)
		}
	}
	if f.Command != "" || len(f.Jobs) != maxJobs || f.Affected != maxJobs+3 {
		t.Errorf("got the command %.20q, and %d of %d jobs", f.Command, len(f.Jobs), f.Affected)
	}
}

func TestFaultCountsOnceEachTimeAFindingOpens(t *testing.T) {
	h := newHarness(t, "a")
	for range 2 {
		h.set("a", packetDrops, diskWarning)
		h.run(2 * faultInterval)
		h.expectFaults("nic-drops a")
		if code, _ := h.Faulty("a"); code != "nic-drops" {
			t.Errorf("Faulty returns %q", code)
		}
		h.set("a")
		h.run(time.Minute)
	}
	if code, faulty := h.Faulty("a"); faulty {
		t.Errorf("Faulty returns %q for a healthy node", code)
	}
}

func TestContinuingEventsCountAsAFaultEveryFiveMinutes(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", eccErrors)
	h.run(faultInterval)
	h.expectFaults("ecc-errors a")
	h.run(step)
	h.expectFaults("ecc-errors a")
}
