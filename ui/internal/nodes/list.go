// Package nodes holds the node list, the page and panes that describe one node, and the actions on a node.
package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// List is the table of nodes.
type List struct {
	// Filter is the filter as the user typed it.
	Filter string

	host     screen.Host
	cursor   widget.Cursor[string]
	builtFor listKey
}

// listKey holds everything that the rows and their order depend on.
type listKey struct {
	nodesRev int
	filter   string
}

// NewList returns a list of the nodes in the host's mirror.
func NewList(h screen.Host) *List { return &List{host: h} }

// sync filters and sorts the rows again, if they are out of date.
func (l *List) sync() {
	swarm := l.host.Swarm()
	key := listKey{swarm.NodesRev, l.Filter}
	if key == l.builtFor {
		return
	}
	l.builtFor = key
	filter := widget.ParseFilter(l.Filter)
	var names []string
	for name, n := range swarm.Nodes {
		if filter.Match(name, string(n.State), string(n.Tier), n.Reason, strings.Join(n.Tags, " ")) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(sortGroup(swarm.Nodes[a])-sortGroup(swarm.Nodes[b]), strings.Compare(a, b))
	})
	l.cursor.Set(names)
}

// sortGroup puts the queue's machine first, then the other nodes, then machines that have only been seen.
func sortGroup(n clientapi.Node) int {
	switch {
	case n.Local:
		return 0
	case n.State == clientapi.Seen:
		return 2
	}
	return 1
}

// Len returns the number of nodes that match the filter.
func (l *List) Len() int {
	l.sync()
	return l.cursor.Len()
}

// Selected returns the selected node, unless the list is empty.
func (l *List) Selected() (clientapi.Node, bool) {
	l.sync()
	name, ok := l.cursor.Current()
	return l.host.Swarm().Nodes[name], ok
}

// Scroll moves the selection.
func (l *List) Scroll(rows int) {
	l.sync()
	l.cursor.Move(rows)
}

// Click selects the node on a line of what Draw returned, and reports whether it was selected already.
func (l *List) Click(y int) bool {
	l.sync()
	return l.cursor.Click(y - 1)
}

// Draw draws the list and, if nodes are left out, a last line that says so.
func (l *List) Draw(c widget.Canvas, width, height int, focused bool) []string {
	swarm := l.host.Swarm()
	count := l.Len()
	if count > height-1 && height > 2 || l.Filter != "" {
		height-- // for the last line
	}
	var rows [][]string
	for _, name := range l.cursor.Window(height - 1) {
		rows = append(rows, cells(c, swarm.Nodes[name], width))
	}
	lines, _ := c.List(listColumns, rows, width, l.cursor.Selection(focused))
	var note string
	switch {
	case !swarm.Loaded && swarm.Server != "":
		note = "connecting to " + swarm.Server
	case !swarm.Loaded:
		note = "starting the coordinator"
	case l.Filter != "":
		note = fmt.Sprintf("%d of %d match %q; esc clears the filter", count, len(swarm.Nodes), l.Filter)
	case len(rows) < count && len(rows) > 0:
		note = fmt.Sprintf("%d-%d of %d", l.cursor.Top()+1, l.cursor.Top()+len(rows), count)
	default:
		return lines
	}
	return append(lines, style.Faint.Render("  "+note))
}

// Indexes of listColumns.
const (
	colName = iota
	colState
	colTier
	colScore
	colSlots
	colTrend
	colCPU
	colMemory
	colGPU
	colTags
	colContention
	colExecutors
	colAddress
	colNote
)

var listColumns = []draw.Column{
	colName:       {Title: "NODE", Max: 20},
	colState:      {Title: "STATE", Min: 5},
	colTier:       {Title: "TIER", Min: 6, Drop: 7},
	colScore:      {Title: "SCORE", Right: true, Drop: 2},
	colSlots:      {Title: "SLOTS", Right: true, Drop: 6},
	colTrend:      {Drop: 3, Sparse: true},
	colCPU:        {Title: "CPU", Right: true, Min: 4, Drop: 8},
	colMemory:     {Title: "MEM", Right: true, Min: 4, Drop: 5},
	colGPU:        {Title: "GPUS", Right: true, Drop: 4, Sparse: true},
	colTags:       {Title: "TAGS", Min: 16, Max: 30, Drop: 1, Sparse: true},
	colContention: {Title: "CONTENTION", Right: true, Drop: 1, Sparse: true},
	colExecutors:  {Title: "EXECUTORS", Drop: 1, Sparse: true},
	colAddress:    {Title: "ADDRESS", Max: 24, Drop: 1, Sparse: true},
	colNote:       {Title: "NOTE", Min: 24},
}

func cells(c widget.Canvas, n clientapi.Node, width int) []string {
	row := make([]string, len(listColumns))
	row[colName] = text.Clean(n.Name)
	row[colState] = style.Node(n.State).Render(string(n.State))
	if n.Resting() {
		row[colState] = style.Faint.Render(string(n.Power))
	}
	row[colNote] = text.Clean(n.Note(c.Now))
	if n.State == clientapi.Seen {
		row[colNote] += ": a adds it"
		return row
	}
	row[colTier] = describe.Tier(n)
	row[colSlots] = describe.Slots(n)
	row[colTags] = text.Clean(strings.Join(n.Tags, " "))
	if n.Score != nil {
		row[colScore] = fmt.Sprintf("%.1f", *n.Score)
	}
	if n.State.Up() {
		trendWidth := min(max(width/12, 6), 12)
		row[colTrend] = c.Spark(n.Recent[max(0, len(n.Recent)-trendWidth):], trendWidth)
		row[colCPU] = describe.Percent(n.Load.CPU)
		row[colMemory] = describe.Percent(n.Load.Memory)
	}
	if n.Load.CPU != nil {
		row[colTrend] = style.Load(*n.Load.CPU).Render(row[colTrend])
	}
	row[colGPU] = describe.FreeCards(n)
	if width >= widget.Wide {
		row[colContention] = draw.When(n.State.Up(), describe.Percent(n.Load.Contention))
		row[colExecutors] = strings.Join(text.Strings(n.Executors), " ")
		row[colAddress] = text.Clean(n.Address)
	}
	return row
}
