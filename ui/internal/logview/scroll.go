package logview

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

func isJump(rows int) bool { return rows == screen.ToTop || rows == screen.ToEnd }

// Scroll implements screen.Scroller. At an edge of the window it loads another page, and at the end of the log it
// resumes following. While a page is loading, only a jump to the top or the end has an effect.
func (v *View) Scroll(rows int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if isJump(rows) {
		v.cancelLoad()
	} else if v.loading != "" {
		return
	}
	wanted := v.moveScreen(rows)
	fromStart, pastEnd := wanted-v.buffer.Dropped, wanted-v.endLine()
	atEnd := pastEnd >= 0 && v.hiddenRows == 0
	v.paused = v.page != nil || !atEnd
	v.atMatch = false

	// The mirror does not report the retry of a single task, so a jump to the end looks for one.
	mayBeRetried := v.done && v.opened.Ref.Task != job.Whole
	// Until the tail has arrived, it is not known whether there is more above.
	tailPending := v.buffer.Len() == 0 && !v.done && v.job().State != job.Queued
	switch {
	case rows == screen.ToEnd && (v.page != nil || mayBeRetried), atEnd && v.page != nil && v.page.Last:
		v.follow()
	case rows == screen.ToTop && (v.moreAbove() || tailPending):
		v.loadPageAt(0, 0)
	case rows < 0 && fromStart < v.height && v.moreAbove():
		v.loadPageAt(v.buffer.Offset(0), fromStart)
	case rows > 0 && pastEnd >= 0 && v.moreBelow():
		v.loadPageAt(v.page.End-1, pastEnd+1)
	}
}

// ToggleWrap switches between wrapping and cutting long lines.
func (v *View) ToggleWrap() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.noWrap = !v.noWrap
	v.hiddenRows = 0
	if v.atMatch {
		v.showMatch(v.match)
	}
}

// moveScreen pauses the view and moves it down by rows, or up if rows is negative, but not beyond the window. It
// returns the value that bottom would have without that limit.
func (v *View) moveScreen(rows int) (wanted int) {
	if !v.paused {
		v.bottom, v.hiddenRows = v.endLine(), 0
	}
	v.paused = true
	if isJump(rows) { // too far to walk row by row
		v.bottom += rows
		v.hiddenRows = 0
	} else {
		v.hiddenRows -= rows
	}
	for v.hiddenRows >= v.rowCount(v.bottom-1) {
		v.hiddenRows -= v.rowCount(v.bottom - 1)
		v.bottom--
	}
	for v.hiddenRows < 0 {
		v.hiddenRows += v.rowCount(v.bottom)
		v.bottom++
	}
	wanted = v.bottom
	if first := v.buffer.Dropped; wanted <= first {
		v.bottom, v.hiddenRows = first+1, v.rowCount(first)-1
	}
	v.bottom = min(v.bottom, v.endLine())
	return wanted
}

// rowCount returns how many rows a line takes. A line outside the window counts as one row.
func (v *View) rowCount(line int) int {
	if !v.inWindow(line) {
		return 1
	}
	return len(v.render(line))
}

// visibleRows returns the rows on the screen. Near the top of the window it scrolls down until the screen is full.
func (v *View) visibleRows() []string {
	if !v.paused {
		return v.rowsAbove(v.endLine(), 0)
	}
	v.moveScreen(0) // the window or the screen size may have changed
	if missing := v.height - len(v.rowsAbove(v.bottom, v.hiddenRows)); missing > 0 {
		v.moveScreen(missing)
	}
	return v.rowsAbove(v.bottom, v.hiddenRows)
}

// rowsAbove returns up to one screen of rows, ending hiddenRows above the start of line bottom.
func (v *View) rowsAbove(bottom, hiddenRows int) (rows []string) {
	for line := bottom - 1; line >= v.buffer.Dropped && len(rows) < v.height+hiddenRows; line-- {
		rows = slices.Concat(v.render(line), rows)
	}
	rows = draw.Head(rows, len(rows)-hiddenRows)
	return rows[max(0, len(rows)-v.height):]
}

// render returns the rows of one line. Each row sets and resets its own colours.
func (v *View) render(number int) (rows []string) {
	line := v.buffer.Line(number - v.buffer.Dropped)
	if column := v.matchColumn(line); column >= 0 {
		line = v.highlight(line, column, number == v.match)
	}
	if v.noWrap {
		rows = []string{v.glyphs.Cut(line, v.width)}
	} else {
		rows = widget.Verbatim(line, v.width)
	}
	if strings.Contains(line, "\x1b") {
		carried := ""
		for i, row := range rows {
			rows[i] = carried + row + ansi.ResetStyle
			carried += strings.Join(text.Colours(row), "")
		}
	}
	return rows
}

// highlight replaces the colours of a line that has a match at column. If long lines are cut, it also shifts the line
// left to bring the match into view.
func (v *View) highlight(line string, column int, current bool) string {
	line = ansi.Strip(line)
	if v.noWrap && column+draw.Width(v.query) >= v.width {
		line = ansi.TruncateLeft(line, max(0, column-v.width/3), v.glyphs.Ellipsis)
	}
	if current {
		return style.Selected.Render(line)
	}
	return style.Strong.Underline(true).Render(line)
}
