// Package jobs holds the job list and the Jobs view, the pages that describe one job or array, and the actions on a
// job.
package jobs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// List is the table of jobs. The Swarm and Jobs views share one, and with it the selection, filter and order.
type List struct {
	// Filter is the filter as the user typed it.
	Filter   string
	Forwards Forwards

	host     screen.Host
	readOnly bool
	cursor   widget.Cursor[job.ID]
	order    int // an index of orders
	builtFor listKey
	marked   map[job.ID]bool

	// depths says under how many ancestors each job is listed.
	depths map[job.ID]int
	// sync reuses these buffers.
	sortKeys []sortKey
	ids      []job.ID

	// lastAmendment is closed when the latest change of priority has been answered.
	lastAmendment chan struct{}
}

// listKey holds everything that the rows and their order depend on.
type listKey struct {
	jobsRev, order int
	filter         string
}

// NewList returns a list of the jobs in the host's mirror. If readOnly is set, an empty list suggests no keys.
func NewList(h screen.Host, readOnly bool) *List {
	return &List{host: h, readOnly: readOnly, marked: map[job.ID]bool{}}
}

// sync filters and sorts the rows again, if they are out of date.
func (l *List) sync() {
	swarm := l.host.Swarm()
	key := listKey{swarm.JobsRev, l.order, l.Filter}
	if key == l.builtFor {
		return
	}
	l.builtFor = key
	maps.DeleteFunc(l.marked, func(id job.ID, _ bool) bool { return swarm.Job(id) == nil })
	filter := widget.ParseFilter(l.Filter)
	rank := orders[l.order].rank
	now := l.host.Now()
	l.sortKeys = l.sortKeys[:0]
	for _, entry := range swarm.NewestFirst() { // usually close to the final order, which makes the sort fast
		if len(filter) == 0 || filter.MatchLower(entry.SearchText()) {
			number, word := rank(&entry.Job, now)
			l.sortKeys = append(l.sortKeys, sortKey{number, word, entry.Ref.Job})
		}
	}
	slices.SortFunc(l.sortKeys, sortKey.compare)
	l.ids = l.ids[:0]
	for i := range l.sortKeys {
		l.ids = append(l.ids, l.sortKeys[i].id)
	}
	l.ids, l.depths = nest(l.ids, swarm.Job)
	l.cursor.Set(l.ids)
}

// Len returns the number of jobs that match the filter.
func (l *List) Len() int {
	l.sync()
	return l.cursor.Len()
}

// Selected returns the selected job, unless the list is empty.
func (l *List) Selected() (clientapi.Job, bool) {
	l.sync()
	if id, ok := l.cursor.Current(); ok {
		return *l.host.Swarm().Job(id), true
	}
	return clientapi.Job{}, false
}

// Scroll moves the selection.
func (l *List) Scroll(rows int) {
	l.sync()
	l.cursor.Move(rows)
}

// Click selects the job on a line of what Draw returned, and reports whether it was selected already.
func (l *List) Click(y int) bool {
	l.sync()
	return l.cursor.Click(y - 2)
}

// NextOrder switches to the next sort order.
func (l *List) NextOrder() { l.order = (l.order + 1) % len(orders) }

// SelectSubmitted clears the filter and selects a job that has just been submitted. If the coordinator's update has
// not arrived yet, it adds the job to the mirror.
func (l *List) SelectSubmitted(j clientapi.Job) {
	swarm := l.host.Swarm()
	if swarm.Job(j.Ref.Job) == nil && swarm.Connected {
		swarm.Apply(clientapi.Update{Jobs: []clientapi.Job{j}})
	}
	l.Filter = ""
	l.sync()
	l.cursor.Select(j.Ref.Job)
}

// Draw draws the list under its heading. If the selected job's reason is cut, it is repeated in full at the bottom.
func (l *List) Draw(c widget.Canvas, width, height int, focused bool) []string {
	lines := []string{c.Heading("Jobs", l.note(), width)}
	j, ok := l.Selected()
	if !ok {
		return append(lines, widget.Paragraph(style.Faint, l.emptyMessage(), width)...)
	}
	table, reasonCut := l.table(c, width, height-1, focused)
	if !reasonCut || height < 6 {
		return append(lines, table...)
	}
	words := j.Ref.String() + ": " + describe.Why(j, c.Now)
	reason := c.Clip(widget.Paragraph(style.Plain, withNotes(words, &j), width), width, height/3)
	tableHeight := height - 1 - len(reason)
	table, _ = l.table(c, width, tableHeight, focused)
	return slices.Concat(lines, draw.Fill(table, tableHeight), reason)
}

// drawTable is Draw for a list that is not empty, and whose reasons are repeated elsewhere.
func (l *List) drawTable(c widget.Canvas, width, height int) []string {
	table, _ := l.table(c, width, height-1, true)
	return append([]string{c.Heading("Jobs", l.note(), width)}, table...)
}

// table draws the visible rows, and reports whether the selected job's reason did not fit its column.
func (l *List) table(c widget.Canvas, width, height int, focused bool) (lines []string, reasonCut bool) {
	var rows [][]string
	for _, id := range l.cursor.Window(height - 1) {
		row := cells(c, l.host.Swarm().Job(id), l.Forwards.URLs(id.Ref()), l.depths[id], width)
		row[colMark] = draw.When(l.marked[id], style.Unusual.Bold(true).Render("*"))
		rows = append(rows, row)
	}
	selection := l.cursor.Selection(focused)
	lines, widths := c.List(listColumns(width), rows, width, selection)
	visible := selection.Row >= 0 && selection.Row < len(rows)
	return lines, visible && draw.Width(rows[selection.Row][colWhy]) > widths[colWhy]
}

// note describes the filter, the order and the position, for the heading.
func (l *List) note() string {
	var parts []string
	if l.HasMarks() {
		parts = append(parts, fmt.Sprintf("%d marked", len(l.marked)))
	}
	if l.Filter != "" {
		parts = append(parts, fmt.Sprintf("matching %q", l.Filter))
	}
	if l.order != 0 {
		parts = append(parts, orders[l.order].name)
	}
	if count := l.Len(); count > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d", l.cursor.Index()+1, count))
	}
	return strings.Join(parts, ", ")
}

func (l *List) emptyMessage() string {
	swarm := l.host.Swarm()
	switch {
	case !swarm.Loaded:
		return "Waiting for the coordinator."
	case l.Filter != "":
		return "No job matches the filter; esc clears it."
	case l.readOnly:
		return "No jobs yet."
	case len(swarm.Nodes) == 1:
		return "No jobs yet: s submits one. For more nodes, a adds any machine that you can SSH into."
	}
	return "No jobs yet: s submits one."
}
