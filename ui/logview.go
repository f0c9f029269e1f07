package ui

import (
	"context"
	"fmt"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/api"
	"hecate/internal/text"
	"hecate/internal/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/logbuf"
)

// logView shows a job's output. It follows the end until it is scrolled. Only a window
// of the log is in memory: the end, or a page from elsewhere.
type logView struct {
	console *console
	opened  api.Job
	fetch   func(context.Context, api.LogRequest, func(api.LogPart) error) error

	mu      sync.Mutex // guards the next four, which the follower writes
	buffer  logbuf.Buffer
	attempt int
	done    bool
	dirty   bool

	stopFollowing, stopMoving context.CancelFunc
	// page is nil while the window is the end.
	page *logPage
	// moving says what is being done to get another page.
	moving string

	paused bool
	bottom int // while paused, the number of the line after the last in sight, counting dropped ones
	height int
	cut    bool
	search string
	match  int
}

func (c *console) newLog(j api.Job) *logView {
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
}

func (l *logView) job() api.Job {
	if j := l.console.swarm.jobs[l.opened.Ref.Job]; j != nil && j.Ref == l.opened.Ref {
		return *j
	}
	return l.opened
}

// end returns the number of the line after the last.
func (l *logView) end() int { return l.buffer.Dropped + l.buffer.Len() }

func (l *logView) scroll(rows int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.paused {
		l.bottom = l.end()
	}
	first, wanted := l.buffer.Offset(0), l.bottom+rows
	above, below := wanted-l.buffer.Dropped, wanted-l.end()
	switch {
	case l.page != nil && (rows == far || below >= 0 && l.page.last):
		l.follow()
	case rows == -far && first > 0:
		l.turnTo(0, 1)
	case l.moving != "" && rows != far:
	case rows < 0 && above < l.height && first > 0:
		l.turnTo(first, above)
	case below > 0 && l.page != nil:
		l.turnTo(l.page.end-1, below+1)
	default:
		l.stay()
		l.bottom = max(wanted, l.buffer.Dropped+1)
		l.paused = l.page != nil || below < 0
	}
}

func (l *logView) toggleWrap() tea.Cmd {
	l.cut = !l.cut
	return nil
}

func (l *logView) draw(width, height int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.job()
	l.height = height - 1
	rows := l.rows(width)
	switch {
	case len(rows) > 0:
	case l.done || l.page != nil:
		rows = paragraph(faint, "It wrote nothing.", width)
	default:
		rows = paragraph(faint, "No output yet.", width)
	}
	title := text.Clean(fmt.Sprintf("Log of job %s: %s", j.Ref, text.Clip(j.Name, max(10, width-60))))
	return draw.Fill(append([]string{l.console.rule(title, l.note(j), width)}, rows...), height)
}

// rows returns the lines that end at the bottom of the screen or, near the top of the log, fill it.
func (l *logView) rows(width int) (rows []string) {
	next := l.buffer.Len()
	if l.paused {
		next = min(next, max(0, l.bottom-l.buffer.Dropped))
	}
	for i := next - 1; i >= 0 && len(rows) < l.height; i-- {
		rows = append(l.render(i, width), rows...)
	}
	rows = rows[max(0, len(rows)-l.height):]
	for ; len(rows) < l.height && next < l.buffer.Len(); next++ {
		rows, l.bottom = append(rows, l.render(next, width)...), l.buffer.Dropped+next+1
	}
	return rows
}

// render returns the screen rows of one line, each with its colours closed.
func (l *logView) render(i, width int) (rows []string) {
	line := l.buffer.Line(i)
	if l.matches(line) {
		style := strong.Underline(true)
		if l.buffer.Dropped+i == l.match {
			style = selected
		}
		line = style.Render(ansi.Strip(line))
	}
	if rows = strings.Split(ansi.Hardwrap(line, width, true), "\n"); l.cut {
		rows = []string{l.console.Cut(line, width)}
	}
	if strings.Contains(line, "\x1b") {
		carried := ""
		for n, row := range rows {
			rows[n], carried = carried+row+ansi.ResetStyle, carried+strings.Join(text.Colours(row), "")
		}
	}
	return rows
}

func (l *logView) note(j api.Job) string {
	note := string(j.State) + when(j.Node != "", " on "+j.Node)
	switch {
	case l.moving != "":
		return l.moving
	case l.page != nil:
		return note + ", at " + units.Bytes(l.buffer.Offset(max(0, l.bottom-l.height))) + ": G follows"
	case l.paused:
		return note + ", paused: G follows"
	case !l.done:
		return note + ", following"
	}
	return note
}
