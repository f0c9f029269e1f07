// Package logview is the screen that shows a job's output.
//
// Only a window of the log is in memory. At first the window is the tail, which a background goroutine, the follower,
// keeps up to date. When the user scrolls or searches beyond the tail, the follower stops and the window becomes a
// page from elsewhere in the log.
//
// A "line" is a line of the log, and a "row" is a line of the screen: a wrapped line takes several rows. Lines are
// numbered from the start of the window, including those that the buffer has since dropped.
package logview

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/logbuf"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Fetcher streams part of a log to handle, as client.Client.Log does.
type Fetcher func(ctx context.Context, request clientapi.LogRequest, handle func(clientapi.LogPart) error) error

// View shows a job's log. It follows the end until the user scrolls or searches.
type View struct {
	ctx    context.Context
	host   screen.Host
	fetch  Fetcher
	opened clientapi.Job // the job as it was when the view was opened

	// mu guards the fields in this group, which the follower writes. The other fields belong to the console's
	// goroutine. Exported methods take the lock; unexported methods expect it to be held, unless they say otherwise.
	mu            sync.Mutex
	buffer        logbuf.Buffer
	attempt       int  // the attempt that the buffer ends with, or zero before any output
	done          bool // the follower has finished
	incomplete    bool // some output could not be fetched
	redrawPending bool

	stopFollowing context.CancelFunc
	// startAttempt is the job's attempt when the follower started. sawNodeDown is set if its node has been down since.
	startAttempt int
	sawNodeDown  bool

	page        *logbuf.Page // nil while the window is the tail
	stopLoading context.CancelFunc
	loading     string // describes the page load in progress, if there is one

	// paused is set when the screen does not move with new output. Then bottom is the number of the line after the last
	// visible line, and hiddenRows is how many rows of that last visible line are below the screen.
	paused             bool
	bottom, hiddenRows int
	noWrap             bool

	query   string // in lower case
	match   int    // the line of the current match, or noMatch
	atMatch bool   // the user has not scrolled since the last match

	// These are saved by Draw, because scrolling needs them too.
	glyphs        draw.Glyphs
	width, height int
	// part is the rank of the node whose output is shown, for a job on several.
	part int
}

// Open opens a job's log and follows it. Its goroutines stop when the view is closed or ctx ends.
func Open(ctx context.Context, h screen.Host, fetch Fetcher, j clientapi.Job) {
	(&View{ctx: ctx, host: h, fetch: fetch, opened: j}).open()
}

func (v *View) open() {
	v.stopFollowing, v.stopLoading = func() {}, func() {}
	v.host.Open(v)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.follow()
}

// NextPart replaces the view with that of the job's next node.
func (v *View) NextPart() {
	size := v.job().Gang.Size
	if size < 2 {
		screen.Say(v.host, style.Plain, "this job runs on one node")
		return
	}
	v.host.Dismiss(v)
	(&View{ctx: v.ctx, host: v.host, fetch: v.fetch, opened: v.opened, part: (v.part + 1) % size}).open()
}

// Close implements screen.Closer.
func (v *View) Close() {
	v.stopFollowing()
	v.cancelLoad()
	screen.ClearStatus(v.host) // any message was about this log
}

// SelectedJob implements screen.JobSelector.
func (v *View) SelectedJob() (clientapi.Job, bool) { return v.job(), true }

// job returns the job's current state. The mirror has no tasks, so for a task it returns the state at opening.
func (v *View) job() clientapi.Job {
	if j := v.host.Swarm().Job(v.opened.Ref.Job); j != nil && j.Ref == v.opened.Ref {
		return *j
	}
	return v.opened
}

// Refresh restarts the follower when there may be more output: after a retry, or when the job's node is back.
func (v *View) Refresh() {
	v.mu.Lock()
	defer v.mu.Unlock()
	j := v.job()
	nodeUp := v.host.Swarm().Nodes[j.Node].State.Up()
	v.sawNodeDown = v.sawNodeDown || !nodeUp
	retried := j.Attempt > max(v.attempt, v.startAttempt)
	nodeIsBack := v.incomplete && v.sawNodeDown && nodeUp
	if v.done && !v.paused && (retried || nodeIsBack) {
		v.follow()
	}
}

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.Log }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.glyphs = c.Glyphs
	v.width, v.height = width, height-1
	rows := v.visibleRows()
	switch {
	case len(rows) > 0:
	case v.done || v.page != nil:
		rows = widget.Paragraph(style.Faint, "It wrote nothing.", width)
	default:
		rows = widget.Paragraph(style.Faint, "No output has come yet.", width)
	}
	return draw.Fill(append([]string{v.heading(c, width)}, rows...), height)
}

func (v *View) heading(c widget.Canvas, width int) string {
	j := v.job()
	title := text.Clean(fmt.Sprintf("Log of job %s: %s", j.Ref, text.Clip(j.Name, max(10, width-60))))
	state := string(j.State) + draw.When(j.Node != "", " on "+j.Node)
	if nodes := j.Gang.Nodes; len(nodes) > max(1, v.part) {
		state = fmt.Sprintf("%s on %s, node %d of %d (tab: next)", j.State, nodes[v.part], v.part+1, len(nodes))
	}
	position := v.position(j)
	note := strings.TrimSuffix(state+", "+position, ", ")
	if draw.Width(title+note)+8 > width {
		note = cmp.Or(position, state)
	}
	return c.Heading(title, note, width)
}

// position says which part of the log is on the screen.
func (v *View) position(j clientapi.Job) string {
	switch {
	case v.loading != "":
		return v.loading
	case v.paused && v.attempt != 0 && v.attempt < j.Attempt:
		return fmt.Sprintf("attempt %d: G follows", v.attempt)
	case v.page != nil:
		return "at " + units.Bytes(v.buffer.Offset(max(0, v.bottom-v.buffer.Dropped-v.height))) + ": G follows"
	case v.paused:
		return "paused: G follows"
	case v.moreAbove() && v.buffer.Len() < v.height:
		return "more is above"
	}
	return draw.When(!v.done, "following")
}
