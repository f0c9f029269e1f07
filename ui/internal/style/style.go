// Package style maps meanings and states to the console's colours.
package style

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/profile"
	"hecate/route"
)

// The styles use the terminal's own ANSI colours and background. Colour is never the only sign of a state: show a
// word as well. Yellow (Waiting) and cyan (Active) are hard to read on white, especially in bold, so use them for a
// word or a bar and never for a sentence.
var (
	Plain    = lipgloss.NewStyle()
	Strong   = Plain.Bold(true)
	Faint    = Plain.Faint(true)
	Selected = Plain.Reverse(true)
	Good     = Plain.Foreground(lipgloss.Color("2"))
	Active   = Plain.Foreground(lipgloss.Color("6"))
	Waiting  = Plain.Foreground(lipgloss.Color("3"))
	Bad      = Plain.Foreground(lipgloss.Color("1"))
	Unusual  = Plain.Foreground(lipgloss.Color("5"))
)

// Configure assumes that every terminal has bold, reverse video and eight colours, and turns off the colours if
// NO_COLOR is set. lipgloss's own detection would turn off all three, both for NO_COLOR and for TERM=screen.
func Configure(getenv func(string) string) {
	lipgloss.SetColorProfile(termenv.ANSI)
	if getenv("NO_COLOR") != "" {
		Good, Active, Waiting, Unusual = Plain, Plain, Plain, Plain
		Bad = Strong
	}
}

// Badge returns a style with s's colour as its background, for a label that must stand out on light and dark alike.
func Badge(s lipgloss.Style) lipgloss.Style {
	colour, coloured := s.GetForeground().(lipgloss.Color)
	switch {
	case !coloured:
		return Selected
	case s.GetForeground() == Bad.GetForeground(), s.GetForeground() == Unusual.GetForeground():
		return Plain.Background(colour).Foreground(lipgloss.Color("15"))
	}
	return Plain.Background(colour).Foreground(lipgloss.Color("0"))
}

// Node returns the style of a node's state.
func Node(state clientapi.NodeState) lipgloss.Style {
	switch state {
	case clientapi.Ready:
		return Good
	case clientapi.Busy, clientapi.Connecting:
		return Waiting
	case clientapi.Drained:
		return Unusual
	case clientapi.Down:
		return Bad
	default:
		return Active
	}
}

// Job returns the style of a job's state.
func Job(state job.State) lipgloss.Style {
	switch state {
	case job.Done:
		return Good
	case job.Running:
		return Active
	case job.Queued:
		return Waiting
	case job.Cancelled:
		return Faint
	default:
		return Bad
	}
}

// Decision returns the style of a decision line.
func Decision(action route.Action) lipgloss.Style {
	return map[route.Action]lipgloss.Style{route.Run: Good, route.Queue: Strong, route.Reject: Bad}[action]
}

// Severity returns the style of a finding's severity.
func Severity(severity checks.Severity) lipgloss.Style {
	styles := map[checks.Severity]lipgloss.Style{checks.Critical: Bad, checks.Warning: Waiting, checks.Info: Active}
	return styles[severity]
}

// Alarm returns the style of a heading about findings, given their worst severity.
func Alarm(worst checks.Severity) lipgloss.Style {
	if worst == checks.Critical {
		return Bad.Bold(true)
	}
	return Strong
}

// Load returns the style of a utilisation between 0 and 1.
func Load(load float64) lipgloss.Style {
	switch {
	case load >= 0.85:
		return Bad
	case load >= 0.6:
		return Waiting
	}
	return Good
}

// Source returns the style of a profile figure's source. Figures that the user declared stand out.
func Source(source profile.Source) lipgloss.Style {
	if source == profile.Declared {
		return Unusual
	}
	return Faint
}
