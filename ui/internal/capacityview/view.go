// Package capacityview is the Capacity view: load and latency for the swarm and for each job type, what-if estimates
// from the queueing model, and the results of a load test.
package capacityview

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// windows lists the periods that the view can report on, in the order that NextWindow visits them.
var windows = []time.Duration{
	time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour, capacity.MaxWindow,
	time.Minute, 5 * time.Minute, 15 * time.Minute,
}

// The range of the charts' height, in lines.
const (
	minChartHeight = 7
	maxChartHeight = 22
)

// View lists the swarm and its job types, with figures and charts for the selected row.
type View struct {
	host   screen.Host
	poller screen.Poller
	data   *clientapi.CapacityReport // nil until the coordinator has answered
	err    error                     // of the last request
	window int                       // an index of windows
	cursor widget.Cursor[string]
	whatIf whatIf
	// tableTop is the line of the first row in the last frame.
	tableTop int
}

// New returns the view. It fetches data only while it is on the screen.
func New(h screen.Host) *View { return &View{host: h} }

// Refresh fetches the data every two seconds, or every second during a load test.
func (v *View) Refresh() {
	period := 2 * time.Second
	if v.loadTestRunning() {
		period = time.Second
	}
	if !v.poller.Start(v.host.Now(), period) {
		return
	}
	screen.Ask(v.host, clientapi.Capacity, windows[v.window], func(data clientapi.CapacityReport, err error) {
		v.poller.Done()
		if v.err = err; err == nil {
			v.SetData(data)
		}
	})
}

// SetData replaces the report and the load test.
func (v *View) SetData(data clientapi.CapacityReport) { v.data = &data }

// NextWindow switches to the next period.
func (v *View) NextWindow() {
	v.window = (v.window + 1) % len(windows)
	v.poller.Expire()
}

// rows returns the swarm's row and then each type's, and updates the cursor to match. It is never empty.
func (v *View) rows() []capacity.Row {
	if v.data == nil {
		return []capacity.Row{{}}
	}
	rows := append([]capacity.Row{v.data.Swarm}, v.data.Types...)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Type
	}
	v.cursor.Set(names)
	return rows
}

func (v *View) selected() capacity.Row {
	rows := v.rows()
	return rows[v.cursor.Index()]
}

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) {
	v.rows()
	v.cursor.Move(rows)
}

// Click implements screen.Clicker.
func (v *View) Click(_, y int) bool { return v.cursor.Click(y - v.tableTop) }

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.Capacity }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	return draw.Fill(v.body(c, width, height), height)
}

func (v *View) body(c widget.Canvas, width, height int) []string {
	title := "Capacity over the last " + units.Duration(windows[v.window])
	if v.data == nil {
		return append([]string{c.Heading(title, "", width)}, screen.Loading(v.host, width)...)
	}
	row := v.selected()
	lines := append(screen.Trouble(v.host, v.err, width), c.Facts(describe.Present(v.data.Report, v.data.Swarm), width)...)
	v.tableTop = len(lines) + 2
	lines = append(append(lines, c.Heading(title, v.note(), width)), v.table(c, width, max(3, height/5))...)
	lines = append(lines, c.Facts(describe.Money(v.data.Money), width)...)
	if v.loadTestRunning() {
		progress := "load test (L): " + describe.RampProgress(*v.data.Ramp)
		lines = append(lines, " "+style.Strong.Render(c.Cut(progress, width-2)))
	}
	if len(v.data.Types) == 0 {
		const words = "No job came or went in this time. w changes the window, and `hecate loadtest` makes some load."
		return slices.Concat(lines, []string{""}, widget.Paragraph(style.Faint, words, width))
	}
	lines = append(lines, c.Heading(describe.RowName(row), "", width))
	lines = append(lines, v.figures(c, row, width)...)
	room := height - len(lines)
	if room < minChartHeight {
		hint := "enter shows " + draw.When(room <= 0, "the rest, and ") + "the plots"
		return append(draw.Fill(lines, height-1), " "+style.Faint.Render(hint))
	}
	gap := draw.Fill(nil, min(1, room-minChartHeight-1))
	charts := describe.Charts(row, v.whatIf.queue(row))
	return slices.Concat(lines, gap, c.ChartGrid(charts, width, min(room-len(gap), maxChartHeight), 1))
}

// note gives the position in the list and, if the data covers only part of the window, how much it covers.
func (v *View) note() string {
	r := v.data.Report
	position := fmt.Sprintf("%d of %d", v.cursor.Index()+1, len(r.Types)+1)
	return draw.When(r.Observed < r.Window*9/10, units.Age(r.Observed)+" observed, ") + position
}

func (v *View) table(c widget.Canvas, width, height int) []string {
	// These two follow the order of describe.CapacityTitles.
	const utilisationColumn = 4
	dropOrder := []int{0, 0, 6, 5, 0, 4, 3, 2, 1}

	var columns []draw.Column
	for i, title := range describe.CapacityTitles {
		columns = append(columns, draw.Column{Title: title, Right: i > 0, Max: 14, Drop: dropOrder[i]})
	}
	columns = append(columns, draw.Column{}) // the bar
	var rows [][]string
	all := v.rows()
	for i := range v.cursor.Window(height - 1) {
		row := all[v.cursor.Top()+i]
		cells := describe.CapacityRow(row)
		bar := ""
		if row.Modelled() {
			load := row.Model().Utilisation()
			cells[utilisationColumn] = style.Load(load).Render(cells[utilisationColumn])
			bar = draw.When(width >= widget.Medium, c.Meter(style.Load(load), load, 20))
		}
		rows = append(rows, append(cells, bar))
	}
	lines, _ := c.List(columns, rows, width, v.cursor.Selection(true))
	return lines
}
