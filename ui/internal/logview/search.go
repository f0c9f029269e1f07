package logview

import (
	"context"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/units"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/logbuf"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// noMatch is the value of View.match when there is no current match. It is greater than every line number.
const noMatch = 1 << 30

// Search prompts for text and finds it, ignoring case. It searches up from the end while the log is followed, and
// down from the top of the screen while the log is paused.
func (v *View) Search() {
	dialog.OpenPrompt(v.host, dialog.PromptOptions{Label: "search", OnAccept: func(typed string) {
		v.query = strings.ToLower(typed)
		v.match = noMatch
		if v.paused {
			v.MatchBelow()
		} else {
			v.MatchAbove()
		}
	}})
}

// MatchBelow goes to the next match.
func (v *View) MatchBelow() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.find(logbuf.Down)
}

// MatchAbove goes to the previous match.
func (v *View) MatchAbove() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.find(logbuf.Up)
}

// find goes to the nearest match in a direction. It looks in the window first, and then in the rest of the log.
func (v *View) find(dir logbuf.Direction) {
	v.cancelLoad()
	if v.query == "" {
		screen.Say(v.host, style.Strong, "/ starts a search")
		return
	}
	line, found := v.findInWindow(dir)
	switch {
	case found:
		v.showMatch(line)
	case dir == logbuf.Up && v.moreAbove():
		v.findOutsideWindow(v.buffer.Offset(0), dir)
	case dir == logbuf.Down && v.moreBelow():
		v.findOutsideWindow(v.page.End, dir)
	case v.moreAbove() || v.moreBelow():
		screen.Say(v.host, style.Strong, errNoMatch(v.query, dir).Error())
	default:
		screen.Say(v.host, style.Strong, fmt.Sprintf("no line has %q", v.query))
	}
}

// findInWindow wraps around only if the window holds the whole log.
func (v *View) findInWindow(dir logbuf.Direction) (line int, found bool) {
	count := v.buffer.Len()
	start := v.searchStart(dir) - v.buffer.Dropped
	wrap := !v.moreAbove() && !v.moreBelow()
	for step := 1; step <= count; step++ {
		i := start + int(dir)*step
		if !wrap && (i < 0 || i >= count) {
			break
		}
		i = (i + count) % count
		if v.matchColumn(v.buffer.Line(i)) >= 0 {
			return v.buffer.Dropped + i, true
		}
	}
	return 0, false
}

// searchStart returns the line that a search starts next to: the current match, or else a line just off the screen.
func (v *View) searchStart(dir logbuf.Direction) int {
	line := v.match
	if line == noMatch && v.paused {
		line = v.bottom
		if dir == logbuf.Down {
			line -= v.height + 1
		}
	}
	return min(max(line, v.buffer.Dropped-1), v.endLine())
}

// findOutsideWindow searches from an offset in the background, and loads the page that has the match.
func (v *View) findOutsideWindow(from int64, dir logbuf.Direction) {
	query := v.query
	v.loadPage("searching", func(ctx context.Context, source logbuf.Source) (int64, error) {
		offset, found, err := source.Search(query, from, dir, func(at int64) {
			v.host.Post(func() {
				if ctx.Err() == nil {
					v.loading = "searching, at " + units.Bytes(at) + ": G gives up"
				}
			})
		})
		if err == nil && !found {
			err = errNoMatch(query, dir)
		}
		return offset, err
	}, v.showMatch)
}

// matchColumn returns the column at which a line contains the query, or -1.
func (v *View) matchColumn(line string) int {
	if v.query == "" {
		return -1
	}
	if before, _, ok := strings.Cut(strings.ToLower(ansi.Strip(line)), v.query); ok {
		return draw.Width(before)
	}
	return -1
}

// showMatch makes a line the current match, and scrolls so that the match is two thirds of the way down the screen.
func (v *View) showMatch(line int) {
	if !v.inWindow(line) {
		return
	}
	screen.ClearStatus(v.host)
	v.match = line
	v.atMatch, v.paused = true, true
	row := max(0, v.matchColumn(v.buffer.Line(line-v.buffer.Dropped))) / max(1, v.width)
	v.bottom = line + 1
	v.hiddenRows = max(0, v.rowCount(line)-1-row)
	v.moveScreen(v.height / 3)
}

func errNoMatch(query string, dir logbuf.Direction) error {
	if dir == logbuf.Up {
		return fmt.Errorf("no line above has %q; n looks below", query)
	}
	return fmt.Errorf("no line below has %q; N looks above", query)
}
