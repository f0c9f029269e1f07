package ui

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/profile"
	"hecate/ui/internal/draw"
)

// Colours are the terminal's own, by meaning, on its own background. Every state has a word as well.
// Yellow and cyan are faint on white, and more so in bold: they mark a word or a bar, never a sentence.
var (
	plain    = lipgloss.NewStyle()
	strong   = plain.Bold(true)
	faint    = plain.Faint(true)
	selected = plain.Reverse(true)
	good     = plain.Foreground(lipgloss.Color("2"))
	active   = plain.Foreground(lipgloss.Color("6"))
	waiting  = plain.Foreground(lipgloss.Color("3"))
	bad      = plain.Foreground(lipgloss.Color("1"))
	unusual  = plain.Foreground(lipgloss.Color("5"))
)

// chooseColours takes every terminal to have bold, reverse and eight colours. lipgloss would
// drop all three for one called "screen", and under NO_COLOR, which asks only for the last.
func chooseColours(getenv func(string) string) {
	if lipgloss.SetColorProfile(termenv.ANSI); getenv("NO_COLOR") != "" {
		good, active, waiting, bad, unusual = plain, plain, plain, strong, plain
	}
}

func nodeStyle(state clientapi.NodeState) lipgloss.Style {
	switch state {
	case clientapi.Ready:
		return good
	case clientapi.Busy, clientapi.Connecting:
		return waiting
	case clientapi.Drained:
		return unusual
	case clientapi.Down:
		return bad
	default:
		return active
	}
}

func jobStyle(state job.State) lipgloss.Style {
	switch state {
	case job.Done:
		return good
	case job.Running:
		return active
	case job.Queued:
		return waiting
	case job.Cancelled:
		return faint
	default:
		return bad
	}
}

func severityStyle(severity checks.Severity) lipgloss.Style {
	return map[checks.Severity]lipgloss.Style{checks.Critical: bad, checks.Warning: waiting, checks.Info: active}[severity]
}

// alarmStyle is for a heading about findings.
func alarmStyle(worst checks.Severity) lipgloss.Style {
	if worst == checks.Critical {
		return bad.Bold(true)
	}
	return strong
}

func loadStyle(load float64) lipgloss.Style {
	switch {
	case load >= 0.85:
		return bad
	case load >= 0.6:
		return waiting
	}
	return good
}

func sourceStyle(source profile.Source) lipgloss.Style {
	if source == profile.Declared {
		return unusual
	}
	return faint
}

// rule draws a pane's top edge, with a title and, at the far end, a note.
func (c *console) rule(title, note string, width int) string {
	line := faint.Render(c.Rule) + " " + strong.Render(c.Cut(title, width-4)) + " "
	if note = " " + note + " "; note == "  " || draw.Width(line)+draw.Width(note)+2 > width {
		note = ""
	}
	return line + faint.Render(strings.Repeat(c.Rule, max(0, width-draw.Width(line)-draw.Width(note)-1))+note+c.Rule)
}

// beside joins two panes, each of which begins with its rule.
func (c *console) beside(left, right []string, leftWidth, height int) (lines []string) {
	left, right = draw.Fill(left, height), draw.Fill(right, height)
	for i := range left {
		lines = append(lines, c.Fit(left[i], leftWidth)+faint.Render(cmp.Or(when(i == 0, c.Junction), c.Divider))+right[i])
	}
	return lines
}

// paragraph wraps text within a margin, in one style.
func paragraph(style lipgloss.Style, text string, width int) []string {
	lines := draw.Wrap(text, width-2)
	for i, line := range lines {
		lines[i] = " " + style.Render(line)
	}
	return lines
}
