package ui

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/palette"
)

func TestPaletteFindsActionsNodesAndJobsWithTheirCommandLines(t *testing.T) {
	for typed, want := range map[string]string{
		"drain laptop":  "hecate drain laptop",
		"LAPTOP drn":    "hecate drain laptop",
		"wake mac":      "hecate wake mac",
		"42":            "hecate show 42",
		"blender":       "hecate show 43",
		"log train":     "hecate logs -f 42",
		"cancel 42":     "hecate cancel 42",
		"kill train":    "hecate cancel 42",
		"retry resolve": "hecate retry 44",
		"hold 43":       "hecate hold 43",
		"book gpu1":     "hecate book gpu1 --for 2h",
		"gpus":          "hecate --view gpus",
		"who":           "hecate who",
		"edit":          "hecate edit",
		"retry 42":      "", // it still runs
		"stop train":    "hecate cancel 42",
		"release 43":    "", // a verb never does its opposite
		"resume gpu1":   "",
		"sleep mac":     "",
		"zzz":           "",
	} {
		c := newTestConsole(t)
		c.press("3:", typed)
		if got := c.top().(*palette.Palette).Command(); got != want {
			t.Errorf("%q gives %q, want %q:\n%s", typed, got, want, c.textAt(100, 24))
		}
	}
}

func TestPaletteActsOnWhatWasNamedAndNotOnTheSelection(t *testing.T) {
	c := newTestConsole(t)
	c.press("2m:", "cancel 42", "enter")
	expectMatch(t, c.textAt(80, 24), `Cancel job 42\? `)
	c.press("n:", "cancel", "enter")
	expectMatch(t, c.textAt(80, 24), `Cancel 1 job\? .*\n 43 `)
	c.press("n:", "mac", "enter")
	expectMatch(t, c.textAt(80, 24), `─ Node mac `)
	c.press(":", "time window", "enter")
	expectMatch(t, c.textAt(80, 24), `Capacity over the last 6h`)
}

func TestPaletteObeysReadOnlyAndOutlivesItsJob(t *testing.T) {
	c := newTestConsole(t)
	c.readOnly = true
	c.press(":", "cancel 42", "enter")
	if len(c.stack) > 0 || c.status.Text != "this console is read-only" {
		t.Errorf("got %q", c.status.Text)
	}
	c.press(":", "42")
	c.mirror.Apply(clientapi.Update{GoneJobs: []job.ID{42}})
	expectMatch(t, c.textAt(80, 24), "no longer listed")
	if c.press("enter"); len(c.stack) > 0 {
		t.Error("a page was opened")
	}
}

func TestPaletteFindsAnOldJobByItsID(t *testing.T) {
	c := newTestConsole(t)
	var newer clientapi.Update
	for id := range job.ID(500) {
		newer.Jobs = append(newer.Jobs, clientapi.Job{Ref: (4100 + id).Ref(), Name: fmt.Sprint("41 ", id), State: job.Done})
	}
	c.mirror.Apply(newer)
	c.press(":", "41")
	if got := c.top().(*palette.Palette).Command(); got != "hecate show 41" {
		t.Errorf("got %q", got)
	}
}

func TestMarkedJobsAreActedOnTogether(t *testing.T) {
	c := newTestConsole(t)
	c.press("2*")
	expectMatch(t, c.textAt(80, 24), "4 marked")
	for typed, want := range map[string]string{
		"cancel": "hecate cancel 42 43", "retry": "hecate retry 41; hecate retry 44", "hold": "hecate hold 43",
	} {
		c.press(":", typed)
		if got := c.top().(*palette.Palette).Command(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		c.press("esc")
	}
	c.press("esc", "/done", "enter", "*x")
	if !strings.Contains(c.status.Text, "none of the marked jobs") {
		t.Errorf("got %q", c.status.Text)
	}
}
