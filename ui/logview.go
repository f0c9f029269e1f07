package ui

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/logbuf"
)

// logView shows a job's output. It follows the end until it is scrolled. Only a window
// of the log is in memory: the end, or a page from elsewhere.
type logView struct {
	console *console
	opened  clientapi.Job
	fetch   func(context.Context, clientapi.LogRequest, func(clientapi.LogPart) error) error

	mu       sync.Mutex // guards the next five, which the follower writes
	buffer   logbuf.Buffer
	attempt  int
	done     bool
	troubled bool // some output could not be had
	dirty    bool

	stopFollowing, stopMoving context.CancelFunc
	// page is nil while the window is the end.
	page *logbuf.Page
	// moving says what is being done to get another page.
	moving string

	// asked is the job's attempt when following began, and sawDown is set if its node has been away since.
	asked   int
	sawDown bool

	paused bool
	// While paused, bottom is the number of the line after the last in sight, counting dropped ones;
	// and hidden is how many rows of that last line are below the screen.
	bottom, hidden int
	width, height  int
	cut            bool
	search         string
	match          int
	atMatch        bool // nothing has moved the screen since the search
}

func (c *console) newLog(j clientapi.Job) *logView {
	return &logView{console: c, opened: j, fetch: c.client.Log, stopFollowing: func() {}, stopMoving: func() {}}
}

func (c *console) openLog() {
	j, _ := c.job()
	l := c.newLog(j)
	c.open(l)
	l.follow()
}

func (*logView) scope() scope { return inLog }

func (l *logView) close() {
	l.stopFollowing()
	l.stay()
	l.console.status = message{} // it was about this log
}

func (l *logView) job() clientapi.Job {
	if j := l.console.swarm.jobs[l.opened.Ref.Job]; j != nil && j.Ref == l.opened.Ref {
		return *j
	}
	return l.opened
}

// refresh reads the end again once there may be more of it: after a retry, or when the node is back.
func (l *logView) refresh() tea.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.job()
	up := l.console.swarm.nodes[j.Node].State.Up()
	if l.sawDown = l.sawDown || !up; l.done && !l.paused && (j.Attempt > max(l.attempt, l.asked) || l.troubled && l.sawDown && up) {
		l.follow()
	}
	return nil
}

func (l *logView) draw(width, height int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.job()
	l.width, l.height = width, height-1
	rows := l.rows()
	switch {
	case len(rows) > 0:
	case l.done || l.page != nil:
		rows = paragraph(faint, "It wrote nothing.", width)
	default:
		rows = paragraph(faint, "No output has come yet.", width)
	}
	title := text.Clean(fmt.Sprintf("Log of job %s: %s", j.Ref, text.Clip(j.Name, max(10, width-60))))
	state, place := string(j.State)+when(j.Node != "", " on "+j.Node), l.place(j)
	note := strings.TrimSuffix(state+", "+place, ", ")
	if draw.Width(title+note)+8 > width {
		note = cmp.Or(place, state)
	}
	return draw.Fill(append([]string{l.console.rule(title, note, width)}, rows...), height)
}

// place says what part of the log shows.
func (l *logView) place(j clientapi.Job) string {
	switch {
	case l.moving != "":
		return l.moving
	case l.paused && l.attempt != 0 && l.attempt < j.Attempt:
		return fmt.Sprintf("attempt %d: G follows", l.attempt)
	case l.page != nil:
		return "at " + units.Bytes(l.buffer.Offset(max(0, l.bottom-l.buffer.Dropped-l.height))) + ": G follows"
	case l.paused:
		return "paused: G follows"
	case l.buffer.Offset(0) > 0 && l.buffer.Len() < l.height:
		return "more is above"
	}
	return when(!l.done, "following")
}
