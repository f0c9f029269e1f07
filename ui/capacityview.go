package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/capacity"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/plot"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
)

var windows = []time.Duration{time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour, capacity.Longest, time.Minute, 5 * time.Minute, 15 * time.Minute}

// capacityView lists the swarm and its types, with the queueing picture of the selected one.
type capacityView struct {
	console *console
	picture *clientapi.Picture
	window  int // in windows
	cursor  cursor[string]
	// What if there were this many percent more load, and this many more nodes? Either may be negative.
	moreLoad, moreNodes int
	poll
}

func (*capacityView) scope() scope { return inCapacity }

func (v *capacityView) scroll(rows int) {
	v.rows()
	v.cursor.move(rows)
}

func (v *capacityView) refresh() tea.Cmd {
	period := 2 * time.Second
	if v.picture != nil && v.picture.Ramp != nil && !v.picture.Ramp.Over {
		period = time.Second
	}
	if !v.due(v.console.now, period) {
		return nil
	}
	return ask(v.console, clientapi.Capacity, windows[v.window], func(picture clientapi.Picture, err error) tea.Cmd {
		if v.answered(); err == nil {
			v.picture = &picture
		}
		return nil
	})
}

func (v *capacityView) nextWindow() tea.Cmd {
	v.window = (v.window + 1) % len(windows)
	v.hurry()
	return nil
}

func suppose(load, nodes int) func(*console) tea.Cmd {
	return on(func(v *capacityView) tea.Cmd {
		v.moreLoad, v.moreNodes = min(max(v.moreLoad+load, -90), 900), max(v.moreNodes+nodes, -len(v.current().Nodes))
		return nil
	})
}

func (v *capacityView) forget() tea.Cmd {
	v.moreLoad, v.moreNodes, v.console.status = 0, 0, message{}
	return nil
}

func noModel(c *console) string {
	return when(!c.capacity.current().Modelled(), "there is no model until a job has finished in the window")
}

func (v *capacityView) rows() []capacity.Row {
	if v.picture == nil {
		return []capacity.Row{{}}
	}
	rows := append([]capacity.Row{v.picture.Swarm}, v.picture.Types...)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Type
	}
	v.cursor.set(names)
	return rows
}

func (v *capacityView) current() capacity.Row { return v.rows()[v.cursor.index] }

// whatIf returns the queue that is supposed, and says what it is. It is nil if nothing is.
func (v *capacityView) whatIf(row capacity.Row) (*capacity.Queue, string) {
	if v.moreLoad == 0 && v.moreNodes == 0 || !row.Modelled() {
		return nil, ""
	}
	q := row.WhatIf(1+float64(v.moreLoad)/100, v.moreNodes)
	parts := []string{when(v.moreLoad != 0, fmt.Sprintf("%+d%% load", v.moreLoad)), when(v.moreNodes > 0, text.Count(v.moreNodes, "node")+" more"), when(v.moreNodes < 0, text.Count(-v.moreNodes, "node")+" fewer")}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return &q, strings.Join(parts, " and ") + " (" + text.Count(q.Servers, "server") + "): " + describe.Outlook(q)
}

// The heights of the plots.
const (
	leastChart = 7
	mostChart  = 22
)

func (v *capacityView) draw(width, height int) []string {
	c, title := v.console, "Capacity over the last "+units.Duration(windows[v.window])
	if v.picture == nil {
		return draw.Fill(append([]string{c.rule(title, "", width)}, c.awaiting(width)...), height)
	}
	r, row := v.picture.Report, v.current()
	lines := []string{c.rule(title, fmt.Sprintf("%s%d of %d", when(r.Observed < r.Window*9/10, units.Age(r.Observed)+" observed, "), v.cursor.index+1, len(r.Types)+1), width)}
	lines = append(lines, v.table(width, max(3, height/5))...)
	if ramp := v.picture.Ramp; ramp != nil && !ramp.Over {
		lines = append(lines, " "+strong.Render(c.Cut("load test (L): "+describe.RampProgress(*ramp), width-2)))
	}
	if len(r.Types) == 0 {
		return draw.Fill(slices.Concat(lines, []string{""}, paragraph(faint, "No job came or went in this time. w changes the window, and `hecate loadtest` makes some load.", width)), height)
	}
	lines = append(lines, c.rule(describe.RowName(row), "", width))
	lines = append(lines, v.figures(row, width)...)
	q, _ := v.whatIf(row)
	if room := height - len(lines); room >= leastChart {
		gap := draw.Fill(nil, min(1, room-leastChart-1))
		lines = slices.Concat(lines, gap, c.charts(describe.Charts(row, q), width, min(room-len(gap), mostChart), 1))
	} else {
		lines = append(draw.Fill(lines, height-1), " "+faint.Render("enter shows "+when(room <= 0, "the rest, and ")+"the plots"))
	}
	return draw.Fill(lines, height)
}

func (v *capacityView) table(width, height int) []string {
	drops := []int{0, 0, 6, 5, 0, 4, 3, 2, 1}
	columns := []draw.Column{}
	for i, title := range describe.CapacityTitles {
		columns = append(columns, draw.Column{Title: title, Right: i > 0, Most: 14, Drop: drops[i]})
	}
	var cells [][]string
	all := v.rows()
	for i := range v.cursor.window(height - 1) {
		row := all[v.cursor.top+i]
		line, bar := describe.CapacityRow(row), ""
		if row.Modelled() {
			style := loadStyle(row.Model().Utilisation())
			filled, empty := v.console.Bar(row.Model().Utilisation(), 20)
			line[4], bar = style.Render(line[4]), when(width >= roomy, style.Render(filled)+faint.Render(empty))
		}
		cells = append(cells, append(line, bar))
	}
	lines, _ := v.console.table(append(columns, draw.Column{}), cells, width, v.cursor.index-v.cursor.top, true)
	return lines
}

// figures sets the percentiles beside the judgement where there is room, and otherwise gives them a line for each phase.
func (v *capacityView) figures(row capacity.Row, width int) (lines []string) {
	const tableWidth = 30
	c, rows := v.console, describe.Judgement(v.picture.Report, row, capacity.DefaultTarget)
	if _, words := v.whatIf(row); words != "" {
		rows = slices.Insert(rows, 0, describe.Row{Label: "what if", Value: unusual.Render(words)})
	}
	percentiles := describe.Percentiles(row)
	if width < roomy {
		var phases []string
		for _, cells := range percentiles[1:] {
			phases = append(phases, cells[0]+"\u00a0"+strings.Join(cells[1:], "/"))
		}
		lines = c.facts(append(rows, describe.Row{Label: "p50/95/99", Value: strings.Join(phases, "  ")}), width)
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], "\u00a0", " ")
		}
		return lines
	}
	lines = c.facts(rows, width-tableWidth-2)
	lines = draw.Fill(lines, max(len(lines), len(percentiles)))
	for i, cells := range percentiles {
		line := faint.Render(c.Fit(cells[0], 7)) + c.Right(cells[1], 7) + c.Right(cells[2], 7) + c.Right(cells[3], 7)
		lines[i] = c.Fit(lines[i], width-tableWidth) + cmp.Or(when(i == 0, faint.Render(line)), line)
	}
	return lines
}

// charts sets plots side by side, as many as fit, on at most so many tiers.
func (c *console) charts(charts []plot.Chart, width, height, tiers int) (lines []string) {
	const leastWidth = 26
	for group := range slices.Chunk(charts, max(1, width/leastWidth)) {
		tier := make([]string, height)
		for _, chart := range group {
			each := min(width/len(group), 70)
			for i, line := range draw.Fill(chart.Draw(c.Plot, each-1, height, func(s string) string { return active.Render(s) }), height) {
				tier[i] += " " + c.Fit(cmp.Or(when(i == 0, faint.Render(line)), line), each-1)
			}
		}
		if lines, tiers = append(lines, tier...), tiers-1; tiers == 0 {
			break
		}
	}
	return lines
}

func (v *capacityView) openDetails() tea.Cmd {
	c := v.console
	c.openText("Capacity: "+describe.RowName(v.current()), func(width int) (lines []string) {
		row := v.current()
		var rates describe.Rows
		for i, cell := range describe.CapacityRow(row)[1:] {
			rates.Add(strings.ToLower(describe.CapacityTitles[i+1]), cell)
		}
		q, _ := v.whatIf(row)
		lines = slices.Concat(v.figures(row, width), []string{""})
		for _, chart := range describe.Charts(row, q) {
			lines = slices.Concat(lines, c.charts([]plot.Chart{chart}, width, 11, 1), []string{""})
		}
		return append(lines, c.facts(rates, width)...)
	})
	return nil
}

func noLoadTest(c *console) string {
	return when(c.capacity.picture == nil || c.capacity.picture.Ramp == nil, "no load test has run; `hecate loadtest` starts one")
}

func notLoaded(c *console) string { return when(c.capacity.picture == nil, "nothing is known yet") }

func (v *capacityView) openLoadTest() tea.Cmd {
	c, ramp := v.console, v.picture.Ramp
	c.openText("Load test", func(width int) []string {
		ramp = cmp.Or(v.picture.Ramp, ramp)
		var rows describe.Rows
		rows.Add("command", ramp.Command)
		rows.Add("began", describe.Clock(ramp.Began, c.now)+", with "+strconv.Itoa(len(ramp.Rates))+" steps of "+units.Duration(ramp.Length))
		rows.Add("now", when(!ramp.Over, describe.RampProgress(*ramp)))
		columns, cells := []draw.Column{}, [][]string{}
		for i, title := range describe.StepTitles {
			columns = append(columns, draw.Column{Title: title, Right: title != "SLO", Drop: []int{0, 1, 3, 0, 4, 2, 0, 5, 0}[i]})
		}
		for _, step := range ramp.Steps {
			cells = append(cells, describe.Step(step))
		}
		columns[len(columns)-1].Least = min(width/5, 16)
		table, _ := c.table(columns, cells, width, -1, false)
		return slices.Concat(c.facts(append(rows, describe.Knee(*ramp)...), width), []string{""}, table, []string{""}, c.charts(describe.RampCharts(*ramp), width, 10, 2))
	})
	return nil
}
