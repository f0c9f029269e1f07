// Package screen is the contract between the console and its screens. A screen implements Screen, and reaches the
// rest of the console only through Host.
//
// Screens run on the console's one goroutine and must not block. They do I/O in a Task.
package screen

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/widget"
)

// Screen is one of the console's views, or a page or dialog that is opened on top of a view.
type Screen interface {
	// Scope selects the keys that apply while the screen is on top.
	Scope() keymap.Scope
	// Draw returns at most height lines. If it returns fewer, they go at the bottom of the window, and the screen
	// underneath is drawn above them.
	Draw(c widget.Canvas, width, height int) []string
}

// Optional interfaces of a Screen.
type (
	// Refresher is called after every event while the screen is open and the coordinator is connected, and so at least
	// once a second. It requests whatever data is stale.
	Refresher interface{ Refresh() }
	// Scroller moves down by rows, or up if rows is negative. See also ToTop and ToEnd.
	Scroller interface{ Scroll(rows int) }
	// Clicker selects what it drew at a column and a line of its own. It reports whether that was selected already.
	Clicker interface{ Click(x, y int) (again bool) }
	// TextReceiver gets all typed text, and the other keys that have no binding.
	TextReceiver interface{ Type(tea.KeyMsg) }
	// Closer is called after the screen has been dismissed.
	Closer interface{ Close() }
	// Filterer has a list that can be filtered. Filter returns the filter's text, for the console to edit.
	Filterer interface{ Filter() *string }
	// JobSelector names the job that the job keys act on.
	JobSelector interface{ SelectedJob() (clientapi.Job, bool) }
	// NodeSelector names the node that the node keys act on.
	NodeSelector interface{ SelectedNode() (clientapi.Node, bool) }
)

// Arguments to Scroll that reach either end of any content.
const (
	ToEnd = 1 << 30
	ToTop = -ToEnd
)

// Task is blocking work, run in the background. It must not touch a screen. It returns a function, or nil, that the
// console then runs on its own goroutine to apply the result.
type Task func(ctx context.Context, coordinator *client.Client) (apply func())

// Host is the console as a screen sees it. Only Post may be called from another goroutine.
type Host interface {
	// Swarm returns the console's copy of the coordinator's state.
	Swarm() *mirror.Mirror
	// Now returns the time of the event that is being handled.
	Now() time.Time

	// Open puts a screen on top.
	Open(Screen)
	// Dismiss closes a screen, if it is still open.
	Dismiss(Screen)
	// SetStatus replaces the message above the footer. The zero Status clears it.
	SetStatus(Status)

	// Go starts a task once the current event has been handled.
	Go(Task)
	// Post runs f on the console's goroutine and then redraws. Tasks use it to report progress. Calling it on the
	// console's goroutine would deadlock.
	Post(f func())
	// Suspend hands the terminal to run. Afterwards it shows run's error, or else the success message.
	Suspend(run func(context.Context, *client.Client) error, success string)
}
