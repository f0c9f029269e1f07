package findings

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
)

func TestSilencedFindingIsAnnouncedWhenTheSilenceEnds(t *testing.T) {
	h := newHarness(t, "a")
	h.silence(Selector{Codes: []checks.Code{"ecc-errors"}})
	h.set("a", eccErrors)
	h.run(time.Minute - step)
	h.expectOpen("warning ecc-errors [a] silenced")
	h.expectEvents()
	h.expectFaults()
	if counts, worst := h.Counts(), h.Report(Query{}).Worst(); counts != (Counts{}) || worst != checks.Info {
		t.Errorf("the silenced finding counts: %v, %s", counts, worst)
	}

	h.run(step)
	h.expectOpen("warning ecc-errors [a]")
	h.expectEvents("opened ecc-errors [a]")
	if left := h.Silences(); len(left) != 0 {
		t.Errorf("the silence did not expire: %v", left)
	}
}

func TestFindingThatClearsWhileSilencedIsNeverAnnounced(t *testing.T) {
	h := newHarness(t, "a")
	h.silence(Selector{})
	h.set("a", diskCritical)
	h.run(step)
	h.set("a")
	h.run(step)
	h.expectTimeline("critical disk-full [a] cleared")
	h.expectEvents()
}

func TestSilenceReplacesOneWithTheSameSelector(t *testing.T) {
	tracker := New(nil, nil)
	selector := Selector{Nodes: []string{"a"}}
	tracker.Silence(Silence{selector, noon.Add(time.Hour)})
	before := tracker.Silences()
	tracker.Silence(Silence{selector, noon})
	if got := tracker.Silences(); len(got) != 1 || !got[0].Until.Equal(noon) {
		t.Errorf("got %+v", got)
	}
	if !before[0].Until.Equal(noon.Add(time.Hour)) {
		t.Error("the slice that Silences returned was modified")
	}
}

func TestLift(t *testing.T) {
	selector := func(codes, nodes string) (s Selector) {
		for code := range strings.FieldsSeq(codes) {
			s.Codes = append(s.Codes, checks.Code(code))
		}
		s.Nodes = strings.Fields(nodes)
		return s
	}
	for name, c := range map[string]struct {
		silenced, lifted Selector
		left             []string
		err              string
	}{
		"everything":   {selector("x", "a"), selector("", ""), nil, ""},
		"one node":     {selector("x", "a b"), selector("", "a"), []string{"x b"}, ""},
		"one code":     {selector("x y", ""), selector("y", ""), []string{"x"}, ""},
		"one of each":  {selector("x y", "a b"), selector("x", "a"), []string{"y a b", "x y b"}, ""},
		"another node": {selector("x", "a"), selector("x", "b"), []string{"x a"}, "no such finding"},
		"too narrow":   {selector("x", ""), selector("x", "a"), []string{"x"}, "`hecate silence --lift x` ends all"},
	} {
		t.Run(name, func(t *testing.T) {
			tracker := New(nil, []Silence{{c.silenced, noon}})
			err := tracker.Lift(c.lifted)
			if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Errorf("got the error %v, want %q", err, c.err)
			}
			var left []string
			for _, s := range tracker.Silences() {
				left = append(left, s.args())
			}
			expectList(t, "silences", left, c.left)
		})
	}
}

func TestAcknowledgementLastsUntilTheFindingWorsens(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", diskWarning)
	h.run(step)
	for _, want := range []int{1, 0} {
		if got := h.Acknowledge(Selector{}); got != want {
			t.Errorf("Acknowledge returns %d, want %d", got, want)
		}
	}
	h.run(time.Minute)
	h.expectOpen("warning disk-full [a] acknowledged")

	h.set("a", diskCritical)
	h.run(step)
	h.expectOpen("critical disk-full [a]")
	h.expectEvents("opened disk-full [a]", "worsened disk-full [a]")
}

func TestAcknowledgedFindingSortsLowerUntilItIsLifted(t *testing.T) {
	h := newHarness(t, "a")
	h.set("a", diskCritical, diskAt("/other", 95))
	h.run(step)
	h.Acknowledge(Selector{Only: h.first().ID})
	h.expectOpen("warning disk-full [a]", "critical disk-full [a] acknowledged")

	if err := h.Lift(Selector{}); err != nil {
		t.Fatal(err)
	}
	h.expectOpen("critical disk-full [a]", "warning disk-full [a]")
}
