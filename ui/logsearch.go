package ui

import (
	"context"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/logbuf"
)

// askSearch looks up from the end of a log that is followed, and otherwise down from the top of the screen.
func (l *logView) askSearch() tea.Cmd {
	l.console.open(l.console.newPrompt("search", "", func(typed string) tea.Cmd {
		l.search, l.match = strings.ToLower(typed), far
		if l.paused {
			return l.seek(+1)
		}
		return l.seek(-1)
	}))
	return nil
}

// column returns where a line has the text that is searched for, or -1.
func (l *logView) column(line string) int {
	if l.search != "" {
		if before, _, ok := strings.Cut(strings.ToLower(ansi.Strip(line)), l.search); ok {
			return draw.Width(before)
		}
	}
	return -1
}

// seek goes to the nearest match after the present one, or before it. A log that is all in the window wraps around.
func (l *logView) seek(by int) tea.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stay(); l.search == "" {
		l.console.say(strong, "/ starts a search")
		return nil
	}
	count, from := l.buffer.Len(), l.origin(by)-l.buffer.Dropped
	moreAbove, moreBelow := l.buffer.Offset(0) > 0, l.page != nil && !l.page.Last
	for step := 1; step <= count; step++ {
		i := from + by*step
		if (i < 0 || i >= count) && (moreAbove || moreBelow) {
			break
		} else if i = (i + count) % count; l.column(l.buffer.Line(i)) >= 0 {
			l.found(l.buffer.Dropped + i)
			return nil
		}
	}
	switch {
	case by < 0 && moreAbove:
		l.scan(l.buffer.Offset(0), by)
	case by > 0 && moreBelow:
		l.scan(l.page.End, by)
	case moreAbove || moreBelow:
		l.console.say(strong, noMatch(l.search, by).Error())
	default:
		l.console.say(strong, fmt.Sprintf("no line has %q", l.search))
	}
	return nil
}

// origin returns the line that a search leaves from: the present match, or one just out of sight.
func (l *logView) origin(by int) int {
	line := l.match
	if line == far && l.paused {
		if line = l.bottom; by > 0 {
			line -= l.height + 1
		}
	}
	return min(max(line, l.buffer.Dropped-1), l.end())
}

// found shows a match, two thirds of the way down the screen.
func (l *logView) found(line int) {
	if line < l.buffer.Dropped || line >= l.end() {
		return
	}
	l.match, l.atMatch, l.paused, l.console.status = line, true, true, message{}
	row := max(0, l.column(l.buffer.Line(line-l.buffer.Dropped))) / max(1, l.width)
	l.bottom, l.hidden = line+1, max(0, l.tall(line)-1-row)
	l.walk(l.height / 3)
}

func noMatch(search string, by int) error {
	if by < 0 {
		return fmt.Errorf("no line above has %q; n looks below", search)
	}
	return fmt.Errorf("no line below has %q; N looks above", search)
}

// scan goes on with a search outside the window.
func (l *logView) scan(from int64, by int) {
	search := l.search
	l.move("searching", func(ctx context.Context, read logbuf.Source) (int64, error) {
		offset, ok, err := read.Search(search, from, by, func(at int64) {
			l.console.post(func() {
				if ctx.Err() == nil {
					l.moving = "searching, at " + units.Bytes(at) + ": G gives up"
				}
			})
		})
		if err == nil && !ok {
			err = noMatch(search, by)
		}
		return offset, err
	}, l.found)
}
