package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// end returns the number of the line after the last.
func (l *logView) end() int { return l.buffer.Dropped + l.buffer.Len() }

// tall returns how many rows a line takes. One outside the window is taken to need one.
func (l *logView) tall(line int) int {
	if line < l.buffer.Dropped || line >= l.end() {
		return 1
	}
	return len(l.render(line))
}

// walk moves the screen down by rows, or up, as far as the window goes. It returns where its bottom would be with no such limit.
func (l *logView) walk(rows int) (wanted int) {
	if !l.paused {
		l.bottom, l.hidden = l.end(), 0
	}
	if rows == far || rows == -far {
		l.bottom, rows = l.bottom+rows, l.hidden
	}
	for l.hidden -= rows; l.hidden >= l.tall(l.bottom-1); l.bottom-- {
		l.hidden -= l.tall(l.bottom - 1)
	}
	for ; l.hidden < 0; l.bottom++ {
		l.hidden += l.tall(l.bottom)
	}
	if wanted = l.bottom; wanted <= l.buffer.Dropped {
		l.bottom, l.hidden = l.buffer.Dropped+1, l.tall(l.buffer.Dropped)-1
	}
	l.bottom, l.paused = min(l.bottom, l.end()), true
	return wanted
}

func (l *logView) scroll(rows int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if rows == far || rows == -far {
		l.stay()
	} else if l.moving != "" {
		return
	}
	first, wanted := l.buffer.Offset(0), l.walk(rows)
	above, below := wanted-l.buffer.Dropped, wanted-l.end()
	atEnd := below >= 0 && l.hidden == 0
	l.paused, l.atMatch = l.page != nil || !atEnd, false
	switch { // the console is not told of a task's retry, so G looks for one
	case rows == far && (l.page != nil || l.done && l.opened.Ref.Task != job.Whole), atEnd && l.page != nil && l.page.Last:
		l.follow()
	case rows == -far && (first > 0 || l.buffer.Len() == 0 && !l.done && l.job().State != job.Queued): // the end may not have come yet
		l.turnTo(0, 0)
	case rows < 0 && above < l.height && first > 0:
		l.turnTo(first, above)
	case rows > 0 && below >= 0 && l.page != nil && !l.page.Last:
		l.turnTo(l.page.End-1, below+1)
	}
}

func (l *logView) toggleWrap() tea.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut, l.hidden = !l.cut, 0; l.atMatch {
		l.found(l.match)
	}
	return nil
}

// rows returns those that end at the bottom of the screen or, near the top of the window, fill it.
func (l *logView) rows() []string {
	if !l.paused {
		return l.rowsAbove(l.end(), 0)
	}
	l.walk(0) // the window or the screen may have changed
	if lacking := l.height - len(l.rowsAbove(l.bottom, l.hidden)); lacking > 0 {
		l.walk(lacking)
	}
	return l.rowsAbove(l.bottom, l.hidden)
}

func (l *logView) rowsAbove(bottom, hidden int) (rows []string) {
	for line := bottom - 1; line >= l.buffer.Dropped && len(rows) < l.height+hidden; line-- {
		rows = slices.Concat(l.render(line), rows)
	}
	rows = rows[:max(0, len(rows)-hidden)]
	return rows[max(0, len(rows)-l.height):]
}

// render returns the screen rows of one line, each with its colours closed.
func (l *logView) render(number int) (rows []string) {
	line := l.buffer.Line(number - l.buffer.Dropped)
	if column := l.column(line); column >= 0 {
		style := strong.Underline(true)
		if line = ansi.Strip(line); number == l.match {
			style = selected
		}
		if l.cut && column+draw.Width(l.search) >= l.width {
			line = ansi.TruncateLeft(line, max(0, column-l.width/3), l.console.Ellipsis)
		}
		line = style.Render(line)
	}
	if rows = strings.Split(ansi.Hardwrap(line, l.width, true), "\n"); l.cut {
		rows = []string{l.console.Cut(line, l.width)}
	}
	if strings.Contains(line, "\x1b") {
		carried := ""
		for n, row := range rows {
			rows[n], carried = carried+row+ansi.ResetStyle, carried+strings.Join(text.Colours(row), "")
		}
	}
	return rows
}
