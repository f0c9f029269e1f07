package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/ui/internal/draw"
)

// cursor is a selection in a list. It follows an id, not a row.
type cursor[K comparable] struct {
	ids []K
	id  K
	// pinned is set once someone has chosen. Until then the first row is selected.
	pinned     bool
	index, top int
}

// set takes the list's present rows. If the selected one has gone, its neighbour takes over.
func (c *cursor[K]) set(ids []K) {
	c.ids = ids
	if i := slices.Index(ids, c.id); i >= 0 && c.pinned {
		c.index = i
	} else if !c.pinned {
		c.index = 0
	}
	c.move(0)
}

func (c *cursor[K]) move(rows int) {
	if len(c.ids) == 0 {
		return
	}
	c.index = min(max(0, c.index+rows), len(c.ids)-1)
	c.id, c.pinned = c.ids[c.index], c.pinned || rows != 0
}

func (c *cursor[K]) choose(id K) {
	c.id, c.pinned = id, true
	c.set(c.ids)
}

func (c *cursor[K]) current() (K, bool) { return c.id, len(c.ids) > 0 }

// window scrolls as little as keeps the selection in sight, and returns the rows that show.
func (c *cursor[K]) window(height int) []K {
	height = max(0, height)
	c.top = max(0, min(c.top, c.index, len(c.ids)-height), c.index-height+1)
	return c.ids[min(c.top, len(c.ids)):min(len(c.ids), c.top+height)]
}

// table draws rows under their titles, and marks the selected one: fully if the list has the focus.
func (c *console) table(columns []draw.Column, rows [][]string, width, chosen int, focused bool) (lines []string, widths []int) {
	widths = draw.Widths(columns, rows, width-2)
	lines = []string{"  " + faint.Render(c.Row(columns, widths, draw.Titles(columns)))}
	for i, cells := range rows {
		switch line := c.Row(columns, widths, cells); {
		case i != chosen:
			lines = append(lines, "  "+line)
		case focused:
			lines = append(lines, selected.Render("> "+ansi.Strip(line)))
		default:
			lines = append(lines, faint.Render(c.Resting)+" "+line)
		}
	}
	return lines, widths
}

// matches reports whether every word of the filter is somewhere in the fields.
func matches(filter string, fields ...string) bool {
	return filter == "" || hasAll(wordsOf(fields...), strings.Fields(strings.ToLower(filter)))
}

func wordsOf(fields ...string) string { return strings.ToLower(strings.Join(fields, " ")) }

func hasAll(words string, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(words, word) })
}

// filter returns the filter of the list that has the focus.
func (c *console) filter() *string {
	if c.views[c.view].scope()&inNodes != 0 {
		return &c.nodes.filter
	} else if c.view == Triage {
		return &c.triage.filter
	}
	return &c.jobs.filter
}

func (c *console) askFilter() {
	filter := c.filter()
	p := c.newPrompt("filter", *filter, nil)
	p.changed = func(typed string) { *filter = typed }
	p.abandoned = func() { *filter = "" }
	c.open(p)
}
