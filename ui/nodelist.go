package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// nodeList is the table of nodes.
type nodeList struct {
	console *console
	cursor  cursor[string]
	filter  string
	// madeFrom is what the rows were last worked out for.
	madeFrom struct {
		rev    int
		filter string
	}
}

var nodeColumns = []draw.Column{
	{Title: "NODE", Most: 20},
	{Title: "STATE", Least: 5},
	{Title: "TIER", Least: 6, Drop: 7},
	{Title: "SCORE", Right: true, Drop: 2},
	{Title: "SLOTS", Right: true, Drop: 6},
	{Title: "", Drop: 3, Sparse: true},
	{Title: "CPU", Right: true, Least: 4, Drop: 8},
	{Title: "MEM", Right: true, Least: 4, Drop: 5},
	{Title: "GPU", Right: true, Drop: 4, Sparse: true},
	{Title: "TAGS", Least: 16, Most: 30, Drop: 1, Sparse: true},
	{Title: "CONTENTION", Right: true, Drop: 1, Sparse: true},
	{Title: "EXECUTORS", Drop: 1, Sparse: true},
	{Title: "ADDRESS", Most: 24, Drop: 1, Sparse: true},
	{Title: "NOTE", Least: 24},
}

// sync puts the rows in order: this machine, the other nodes, then what has only been seen.
func (l *nodeList) sync() {
	m := &l.console.swarm
	if l.madeFrom.rev == m.nodesRev && l.madeFrom.filter == l.filter {
		return
	}
	l.madeFrom.rev, l.madeFrom.filter = m.nodesRev, l.filter
	var names []string
	for name, n := range m.nodes {
		if matches(l.filter, name, string(n.State), string(n.Tier), n.Reason, strings.Join(n.Tags, " ")) {
			names = append(names, name)
		}
	}
	group := func(name string) int {
		if n := m.nodes[name]; n.Local {
			return 0
		} else if n.State == clientapi.Seen {
			return 2
		}
		return 1
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(group(a)-group(b), strings.Compare(a, b)) })
	l.cursor.set(names)
}

func (l *nodeList) len() int {
	l.sync()
	return len(l.cursor.ids)
}

func (l *nodeList) current() (clientapi.Node, bool) {
	l.sync()
	name, ok := l.cursor.current()
	return l.console.swarm.nodes[name], ok
}

func (l *nodeList) scroll(rows int) {
	l.sync()
	l.cursor.move(rows)
}

func (l *nodeList) draw(width, height int, focused bool) []string {
	c := l.console
	count := l.len()
	if count > height-1 && height > 2 || l.filter != "" {
		height-- // for the line that says what is left out
	}
	var rows [][]string
	for _, name := range l.cursor.window(height - 1) {
		rows = append(rows, l.cells(c.swarm.nodes[name], width))
	}
	lines, _ := c.table(nodeColumns, rows, width, l.cursor.index-l.cursor.top, focused)
	switch {
	case !c.swarm.loaded:
		lines = append(lines, faint.Render("  starting the coordinator"))
	case l.filter != "":
		lines = append(lines, faint.Render(fmt.Sprintf("  %d of %d match %q; esc clears the filter", count, len(c.swarm.nodes), l.filter)))
	case len(rows) < count && len(rows) > 0:
		lines = append(lines, faint.Render(fmt.Sprintf("  %d-%d of %d", l.cursor.top+1, l.cursor.top+len(rows), count)))
	}
	return lines
}

func (l *nodeList) cells(n clientapi.Node, width int) []string {
	c := l.console
	cells := make([]string, len(nodeColumns))
	cells[0], cells[1] = text.Clean(n.Name), nodeStyle(n.State).Render(string(n.State))
	if cells[13] = text.Clean(n.Note(c.now)); n.State == clientapi.Seen {
		cells[13] += ": a adds it"
		return cells
	}
	if width >= wide {
		cells[10], cells[11], cells[12] = when(n.State.Up(), describe.Percent(n.Load.Contention)), strings.Join(text.Strings(n.Executors), " "), text.Clean(n.Address)
	}
	cells[2], cells[4], cells[9] = string(n.Tier), describe.Slots(n), text.Clean(strings.Join(n.Tags, " "))
	if n.Score != nil {
		cells[3] = fmt.Sprintf("%.1f", *n.Score)
	}
	if n.State.Up() {
		spark := min(max(width/12, 6), 12)
		cells[5] = c.Spark(n.Recent[max(0, len(n.Recent)-spark):], spark)
		cells[6], cells[7] = describe.Percent(n.Load.CPU), describe.Percent(n.Load.Memory)
	}
	if n.Load.GPU != nil {
		cells[8] = describe.Percent(n.Load.GPU)
	}
	if n.Load.CPU != nil {
		cells[5] = loadStyle(*n.Load.CPU).Render(cells[5])
	}
	return cells
}
