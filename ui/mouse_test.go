package ui

import (
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/ui/internal/draw"
)

// point presses a mouse button on the first place of the screen that shows some text.
func (c *console) point(t *testing.T, button tea.MouseButton, text string) {
	t.Helper()
	frame := c.textAt(100, 30)
	for y, line := range strings.Split(frame, "\n") {
		if before, _, found := strings.Cut(line, text); found {
			c.handleMouse(tea.MouseMsg{X: draw.Width(before), Y: y, Button: button, Action: tea.MouseActionPress})
			return
		}
	}
	t.Fatalf("no %q in\n%s", text, frame)
}

func TestMouseSelectsOpensAndScrolls(t *testing.T) {
	c := newTestConsole(t)
	c.mirror.Overview.TableError = "a banner moves everything down"
	c.gpus.SetBoard(fourCards())
	c.triage.SetReport(threeFindings())
	c.capacity.SetData(risingLoad())
	for _, step := range []struct {
		button     tea.MouseButton
		text, want string
	}{
		{tea.MouseButtonLeft, "laptop", `> laptop`},
		{tea.MouseButtonWheelDown, "laptop", `> mac`},
		{tea.MouseButtonLeft, "python", `> +42 `},
		{tea.MouseButtonWheelUp, "python", `> +43 `},
		{tea.MouseButtonLeft, "render", `─ Job 43 ─`},
		{tea.MouseButtonLeft, "5 GPUs", `> gpu1:0`},
		{tea.MouseButtonLeft, "laptop:0", `> laptop:0`},
		{tea.MouseButtonLeft, "░░░", `> gpu1:1`},
		{tea.MouseButtonLeft, "3 Triage", `─ node-down on mac`},
		{tea.MouseButtonLeft, "swapping", `─ swapping on gpu1`},
		{tea.MouseButtonLeft, "4 Capacity", `> \(all\)`},
		{tea.MouseButtonLeft, "tests", `> tests`},
		{tea.MouseButtonLeft, "2 Jobs", `─ Job 43: `},
		{tea.MouseButtonLeft, "video-edit", `─ Job 44: `},
		{tea.MouseButtonLeft, "s submit", `─ Submit `},
		{tea.MouseButtonLeft, "1 Swarm", `─ Submit `},
	} {
		c.point(t, step.button, step.text)
		expectMatch(t, c.textAt(100, 30), step.want)
	}
}
