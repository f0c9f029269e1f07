package ui

import (
	"reflect"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

func selectedJob(c *console) job.ID {
	j, _ := c.job()
	return j.Ref.Job
}

func TestTheSelectionFollowsAnIdNotARow(t *testing.T) {
	c := studio(t, 0)
	c.hit("2jj") // as one message, from a slow link
	c.swarm.apply(clientapi.Update{Jobs: []clientapi.Job{{Ref: job.ID(45).Ref(), State: job.Running}}})
	for range jobOrders {
		if c.hit("o"); selectedJob(c) != 44 {
			t.Errorf("sorted %s, job %d is selected", jobOrders[c.jobs.order].name, selectedJob(c))
		}
	}
}

func TestAFilterNarrowsAsItIsTypedAndEscClearsIt(t *testing.T) {
	c := studio(t, 0)
	if c.hit("2/GPU1 done"); c.jobs.len() != 1 {
		t.Errorf("%d jobs match", c.jobs.len())
	}
	if c.hit("enter"); selectedJob(c) != 41 {
		t.Errorf("job %d is selected", selectedJob(c))
	}
	if c.hit("esc"); c.jobs.len() != 4 {
		t.Errorf("%d jobs are listed", c.jobs.len())
	}
}

func TestAKeyThatDoesNothingSaysWhy(t *testing.T) {
	for keys, want := range map[string]string{"2R": "job 43 is still queued", "2ja": "job 42 has no terminal", "GD": "pi has only been seen"} {
		c := studio(t, 0)
		if c.hit(keys); !strings.HasPrefix(c.status.text, want) {
			t.Errorf("%s: got %q", keys, c.status.text)
		}
	}
}

func TestReadOnlyDisablesEveryKeyThatChangesSomething(t *testing.T) {
	for _, keys := range []string{"s", "a", "D", "X", "P", "L", "C", "E", "2x", "2R", "2+", "2-", "2a", "S", "!", "3a", "3z", "3D", "3S", "3!"} {
		c := studio(t, 0)
		c.readOnly = true
		if c.hit(keys); len(c.stack) > 0 || c.status.text != "this console is read-only" {
			t.Errorf("%s: got %q", keys, c.status.text)
		}
	}
}

func TestEnterAndAPasteNeverAnswerYes(t *testing.T) {
	c := studio(t, 0)
	c.hit("2x")
	if cmd := c.pressAll(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true}); cmd != nil || len(c.stack) != 1 {
		t.Error("a paste was taken for a key")
	}
	if cmd := c.press(tea.KeyMsg{Type: tea.KeyEnter}); cmd != nil || len(c.stack) != 0 {
		t.Error("Enter did not answer no")
	}
}

func TestTheFormCompletesAndRecalls(t *testing.T) {
	c := studio(t, 0)
	c.hit("squit?")
	f := c.top().(*form)
	f.recent = []clientapi.Request{{Type: "tests", Command: "go test"}, {Type: "default", Command: "make"}}
	expect := func(want client.Draft) {
		t.Helper()
		if got, err := f.submission(); err != nil || got.Type != want.Type || !reflect.DeepEqual(got.Argv, want.Argv) || !reflect.DeepEqual(got.Flags, want.Flags) {
			t.Errorf("got %q %q %v, %v", got.Type, got.Argv, got.Flags, err)
		}
	}
	c.hit("up", "up", "up", "down")
	expect(client.Draft{Type: "tests", Argv: []string{"go test"}})
	c.hit("down", "tab", "re", "tab", "down", "down", "tab", "tab", "ram>=8,me", "tab", "tab", "tab", "tab", "tab", "tab", "tab", "--sensitive --max-wait=5m --env 'A=b c'")
	expect(client.Draft{Type: "render", Argv: []string{"quit?"}, Flags: []route.Setting{
		{Key: "node", Value: "laptop"}, {Key: "needs", Value: "ram>=8,metal"},
		{Key: "sensitive", Value: "true"}, {Key: "max_wait", Value: "5m"}, {Key: "env", Value: "A=b c"},
	}})
}

func TestHelpBeginsWithTheKeysOfWhereItWasAskedFor(t *testing.T) {
	for keys, want := range map[string]string{"?": "Nodes", "2?": "Jobs", "3?": "Findings", "4?": "Capacity"} {
		c := studio(t, 0)
		if c.hit(keys); c.top().(*help).groups[0].title != want {
			t.Errorf("%s: got %s", keys, c.top().(*help).groups[0].title)
		}
	}
}
