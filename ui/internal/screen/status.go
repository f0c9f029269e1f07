package screen

import (
	"github.com/charmbracelet/lipgloss"

	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Status is a message to the user. Its text must be safe to draw: see text.Clean.
type Status struct {
	Text  string
	Style lipgloss.Style
	// Sticky keeps the message until it is replaced or cleared. Other messages disappear after a while.
	Sticky bool
}

// ErrorStatus returns the message for an error.
func ErrorStatus(err error) Status { return Status{Text: text.Clean(err.Error()), Style: style.Bad} }

// DecisionStatus returns the message for a routing decision.
func DecisionStatus(d route.Decision) Status {
	return Status{Text: text.Clean(d.Line()), Style: style.Decision(d.Action), Sticky: true}
}

// Say shows a message for a while.
func Say(h Host, s lipgloss.Style, words string) {
	h.SetStatus(Status{Text: text.Clean(words), Style: s})
}

// Fail shows an error for a while.
func Fail(h Host, err error) { h.SetStatus(ErrorStatus(err)) }

// Report shows err or, if err is nil, the success message.
func Report(h Host, err error, success string) {
	if err != nil {
		Fail(h, err)
		return
	}
	Say(h, style.Plain, success)
}

// ClearStatus removes the message.
func ClearStatus(h Host) { h.SetStatus(Status{}) }

// Loading is drawn in place of data that the coordinator has not sent yet.
func Loading(h Host, width int) []string {
	if h.Swarm().DisconnectReason != "" {
		return widget.Paragraph(style.Faint, "This shows once the coordinator is back.", width)
	}
	return widget.Paragraph(style.Faint, "Asking the coordinator.", width)
}

// Trouble returns a line for the error of a screen's last request. It returns none if there was no error, or if the
// console's banner already says that the coordinator is gone.
func Trouble(h Host, err error, width int) []string {
	if err == nil || !h.Swarm().Connected {
		return nil
	}
	return widget.Error(err, width)[:1]
}
