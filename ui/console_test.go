package ui

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// newTestConsole returns a console that shows smallSwarm at noon. It has no terminal and no coordinator, and the tasks
// that its screens start are never run.
func newTestConsole(t *testing.T) *console {
	c := newConsole(t.Context(), &client.Client{}, Options{}, draw.Unicode)
	c.send = func(tea.Msg) {}
	c.now = noon
	c.mirror.Apply(smallSwarm())
	c.swarm.Inspector.Detail = gpuNode()
	return c
}

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "up": tea.KeyUp, "down": tea.KeyDown,
}

// press sends each argument as one message: a named key, or else characters that arrive together.
func (c *console) press(keys ...string) {
	for _, key := range keys {
		if keyType, ok := namedKeys[key]; ok {
			c.handleInput(tea.KeyMsg{Type: keyType})
		} else {
			c.handleInput(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		}
	}
}

// frameAt resizes the console and draws it.
func (c *console) frameAt(width, height int) string {
	c.width, c.height = width, height
	return c.frame()
}

// textAt is frameAt without colours.
func (c *console) textAt(width, height int) string { return ansi.Strip(c.frameAt(width, height)) }

func expectMatch(t *testing.T, frame, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(frame) {
		t.Errorf("no /%s/ in\n%s", pattern, frame)
	}
}

func expectSelectedJob(t *testing.T, c *console, want job.ID) {
	t.Helper()
	if j, _ := newControls(c).selectedJob(); j.Ref.Job != want {
		t.Errorf("job %d is selected, want %d:\n%s", j.Ref.Job, want, c.textAt(80, 12))
	}
}

func TestSelectionFollowsTheJobThroughEveryOrder(t *testing.T) {
	c := newTestConsole(t)
	c.press("2jj")
	c.mirror.Apply(clientapi.Update{Jobs: []clientapi.Job{{Ref: job.ID(45).Ref(), State: job.Running}}})
	for _, order := range []string{"newest first", "by state", "longest first", "by node", "by type", "─ 4 of 5"} {
		c.press("o")
		expectSelectedJob(t, c, 44)
		expectMatch(t, c.textAt(80, 12), order)
	}
}

func TestFilterNarrowsWhileTypedAndEscClearsIt(t *testing.T) {
	c := newTestConsole(t)
	c.press("2/GPU1 done")
	if got := c.jobs.Len(); got != 1 {
		t.Errorf("%d jobs match, want 1", got)
	}
	c.press("enter")
	expectSelectedJob(t, c, 41)
	c.press("esc")
	if got := c.jobs.Len(); got != 4 {
		t.Errorf("%d jobs are listed, want 4", got)
	}
}

func TestDisabledKeySaysWhy(t *testing.T) {
	for keys, want := range map[string]string{
		"2R":  "job 43 is still queued",
		"2ja": "job 42 has no terminal",
		"GD":  "pi has only been seen",
	} {
		c := newTestConsole(t)
		c.press(keys)
		if !strings.HasPrefix(c.status.Text, want) {
			t.Errorf("%s: got %q, want %q", keys, c.status.Text, want)
		}
	}
}

func TestReadOnlyDisablesEveryKeyThatChangesSomething(t *testing.T) {
	for keys := range strings.FieldsSeq("s a b D X P L C E S ! 5b 5B 5n 2mx 2x 2R 2+ 2- 2a 3a 3z 3D 3S 3!") {
		c := newTestConsole(t)
		c.readOnly = true
		c.press(keys)
		if len(c.stack) > 0 || len(c.commands) > 0 || c.status.Text != "this console is read-only" {
			t.Errorf("%s: got %q", keys, c.status.Text)
		}
	}
}

func TestOnlyYAnswersYes(t *testing.T) {
	c := newTestConsole(t)
	c.press("2x")
	c.handleInput(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true})
	if len(c.commands) != 0 || len(c.stack) != 1 {
		t.Error("a paste was handled as a key")
	}
	c.press("enter")
	if len(c.commands) != 0 || len(c.stack) != 0 {
		t.Error("Enter did not answer no")
	}
	c.press("xy")
	if len(c.commands) != 1 || len(c.stack) != 0 {
		t.Error("y did not answer yes")
	}
}

func TestFormTakesBoundKeysAsText(t *testing.T) {
	c := newTestConsole(t)
	c.press("squit?", "tab", "down", "down", "down", "up")
	expectMatch(t, c.textAt(80, 24), `command quit\?_+ *\n>type +render`)
}

func TestKeysPressedDuringSubmissionApplyOnlyToANewJob(t *testing.T) {
	for _, created := range []bool{true, false} {
		c := newTestConsole(t)
		c.press("s", "make", "enter", "x")
		c.back()
		c.afterSubmit(clientapi.Job{Ref: job.ID(45).Ref(), State: job.Queued}, created)
		frame := c.textAt(80, 24)
		if asked := strings.Contains(frame, "Cancel job 45?"); asked != created || len(c.typeahead) > 0 {
			t.Errorf("created=%v: %d keys are left, and the screen is\n%s", created, len(c.typeahead), frame)
		}
	}
}

func TestOnlyAStickyStatusOutlivesItsLifetime(t *testing.T) {
	for sticky, want := range map[bool]string{true: "hello", false: ""} {
		c := newTestConsole(t)
		c.now = time.Now().Add(-statusLifetime - time.Second)
		c.SetStatus(screen.Status{Text: "hello", Style: style.Plain, Sticky: sticky})
		c.update(tickMsg{})
		if c.status.Text != want {
			t.Errorf("sticky=%v: got %q, want %q", sticky, c.status.Text, want)
		}
	}
}

func TestHelpBeginsWithTheKeysOfTheCurrentScreen(t *testing.T) {
	for keys, want := range map[string]string{"?": "Nodes", "2?": "Jobs", "3?": "Findings", "4?": "Capacity", "5?": "GPUs"} {
		c := newTestConsole(t)
		c.press(keys)
		expectMatch(t, c.textAt(80, 24), "─ Keys .*\n "+want+"\n")
	}
}

func TestHeaderCountsTasks(t *testing.T) {
	c := newTestConsole(t)
	array := clientapi.Job{Ref: job.ID(45).Ref(), State: job.Running}
	for running, want := range []string{"1 run  161 queued", "2 run  160 queued", "3 run  159 queued"} {
		counts := map[job.State]int64{job.Running: int64(running), job.Queued: int64(160 - running)}
		array.Tasks = &clientapi.Tasks{Size: 160, Counts: counts}
		c.mirror.Apply(clientapi.Update{Jobs: []clientapi.Job{array}})
		expectMatch(t, c.textAt(80, 24), `\A.*5 GPUs.*`+want)
	}
}

func TestSelectedRowKeepsItsSparklineUpright(t *testing.T) {
	lipgloss.SetColorProfile(termenv.ANSI)
	defer lipgloss.SetColorProfile(termenv.Ascii)
	row := strings.Split(newTestConsole(t).frameAt(120, 40), "\n")[2]
	reversed := strings.Join(regexp.MustCompile("\x1b\\[7m[^\x1b]*").FindAllString(row, -1), "")
	if !strings.Contains(reversed, "gpu1") || !strings.Contains(reversed, "1/2 free") ||
		!strings.Contains(row, "▂▃▅") || strings.Contains(reversed, "▅") {
		t.Errorf("got %q", row)
	}
}
