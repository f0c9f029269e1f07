package ui

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/api"
	"hecate/internal/text"
	"hecate/internal/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/logbuf"
)

const (
	// logWindow is how much of its end a log opens with, so that a huge one opens at once.
	logWindow = 1 << 20
	// logRedraw is how long output gathers before the screen is drawn again.
	logRedraw = 50 * time.Millisecond
)

// logView shows a job's output. It follows the end until it is scrolled.
type logView struct {
	console *console
	opened  api.Job
	stop    context.CancelFunc

	mu      sync.Mutex // guards the next four, which the reader writes
	buffer  logbuf.Buffer
	skipped int64 // bytes before the window
	done    bool
	dirty   bool

	paused bool
	bottom int // while paused, the number of the line after the last in sight, counting dropped ones
	height int
	cut    bool
	search string
	match  int
}

func (c *console) openLog() {
	j, _ := c.job()
	ctx, stop := context.WithCancel(c.ctx)
	l := &logView{console: c, opened: j, stop: stop, skipped: -1}
	c.open(l)
	go l.read(ctx)
}

func (*logView) scope() scope { return inLog }
func (l *logView) close()     { l.stop() }

func (l *logView) job() api.Job {
	if j := l.console.swarm.jobs[l.opened.Ref.Job]; j != nil && j.Ref == l.opened.Ref {
		return *j
	}
	return l.opened
}

func (l *logView) read(ctx context.Context) {
	attempt := 0
	err := l.console.client.Log(ctx, api.LogRequest{Ref: l.opened.Ref, Offset: -logWindow, Follow: true}, func(part api.LogPart) error {
		l.update(func() {
			if attempt != 0 && part.Attempt != attempt {
				l.buffer.Note(faint.Render(fmt.Sprintf("hecate: attempt %d", part.Attempt)))
			}
			if attempt = part.Attempt; part.Notice != "" {
				l.buffer.Note(unusual.Render("hecate: " + text.Clean(part.Notice)))
			}
			for _, chunk := range part.Chunks {
				if l.buffer.Write(chunk.Data); l.skipped < 0 {
					l.skipped = chunk.Offset
				}
			}
		})
		return nil
	})
	l.update(func() {
		if l.done = true; err != nil {
			l.buffer.Note(bad.Render("hecate: " + text.Clean(err.Error())))
		}
	})
}

// update changes what the reader writes, and has the screen drawn soon.
func (l *logView) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); !l.dirty {
		l.dirty = true
		time.AfterFunc(logRedraw, func() {
			l.mu.Lock()
			l.dirty = false
			l.mu.Unlock()
			l.console.post(func() {})
		})
	}
}

// end returns the number of the line after the last.
func (l *logView) end() int { return l.buffer.Dropped + l.buffer.Len() }

func (l *logView) scroll(rows int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.paused {
		l.bottom = l.end()
	}
	l.bottom = max(l.bottom+rows, l.buffer.Dropped+1)
	l.paused = l.bottom < l.end()
}

func (l *logView) toggleWrap() tea.Cmd {
	l.cut = !l.cut
	return nil
}

func (l *logView) askSearch() tea.Cmd {
	l.console.open(l.console.newPrompt("search", "", func(typed string) tea.Cmd {
		l.search, l.match = strings.ToLower(typed), far
		return l.seek(-1)
	}))
	return nil
}

// seek goes to the nearest match after the present one, or before it, wrapping around.
func (l *logView) seek(by int) tea.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := l.buffer.Len()
	from := min(max(0, l.match-l.buffer.Dropped), count)
	for step := 1; step <= count && l.search != ""; step++ {
		if i := (from + by*step + count) % count; l.matches(l.buffer.Line(i)) {
			l.match = l.buffer.Dropped + i
			l.bottom, l.paused, l.console.status = min(l.match+1+l.height/3, l.end()), true, message{}
			return nil
		}
	}
	l.console.say(strong, cmp.Or(when(l.search == "", "/ starts a search"), fmt.Sprintf("no line has %q", l.search)))
	return nil
}

func (l *logView) matches(line string) bool {
	return l.search != "" && strings.Contains(strings.ToLower(ansi.Strip(line)), l.search)
}

func (l *logView) draw(width, height int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := l.job()
	l.height = height - 1
	rows := l.rows(width)
	switch {
	case len(rows) > 0:
	case l.done:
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
	case l.paused && l.bottom-l.height <= l.buffer.Dropped && (l.skipped > 0 || l.buffer.Dropped > 0):
		return fmt.Sprintf("more is above%s: `hecate logs %s`", when(l.buffer.Dropped == 0, " ("+units.Bytes(l.skipped)+")"), j.Ref)
	case l.paused:
		return note + ", paused: G follows"
	case !l.done:
		return note + ", following"
	}
	return note
}
