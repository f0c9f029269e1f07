package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

const (
	// mapHeight is the heading, a line of names and a row for each aspect.
	mapHeight   = 2 + len(checks.Aspects)
	aspectWidth = 9
	// valueWidth is the width of a node's column, while there is room for one each.
	valueWidth = 8
	// minRemarkWidth is kept for the words at the end of a row.
	minRemarkWidth = 30
	// maxNamedNodes is the most nodes that get a column each.
	maxNamedNodes = 12
)

// marks shows each condition by its shape as well as its colour.
var marks = [...]string{
	findings.Unmeasured: " ", findings.Unusual: "?", findings.HasWarning: "!", findings.HasCritical: "X",
}

func conditionStyle(condition findings.Condition) lipgloss.Style {
	return map[findings.Condition]lipgloss.Style{
		findings.Unmeasured: style.Faint, findings.Usual: style.Good, findings.Unusual: style.Badge(style.Unusual),
		findings.HasWarning: style.Badge(style.Waiting), findings.HasCritical: style.Badge(style.Bad),
	}[condition]
}

func markOf(c widget.Canvas, condition findings.Condition) string {
	return cmp.Or(marks[min(max(0, condition), findings.HasCritical)], c.Dot)
}

// drawMap draws a row for each aspect. A few nodes get a column with a value each. Many get one character each, or
// share one that shows the worst of them. Each row ends with the names of those that stand out.
func (v *View) drawMap(c widget.Canvas, width int) []string {
	nodes := v.nodeMap.Nodes
	room := width - aspectWidth - minRemarkWidth
	header, note := "", "? unlike its peers  ! warning  X critical"
	var cells func(aspect int) string
	if len(nodes) <= maxNamedNodes && len(nodes)*valueWidth <= room {
		for _, n := range nodes {
			header += c.Fit(text.Clean(n.Name), valueWidth-1) + " "
		}
		cells = func(aspect int) (line string) {
			for _, n := range nodes {
				line += c.Fit(value(c, n.Cells[aspect], aspect), valueWidth-1) + " "
			}
			return line
		}
	} else {
		each := (len(nodes) + max(1, room) - 1) / max(1, room)
		columns := (len(nodes) + each - 1) / each
		header = c.Ends(text.Clean(nodes[0].Name), text.Clean(nodes[len(nodes)-1].Name), columns)
		header += draw.When(each > 1, fmt.Sprintf("  each mark is the worst of %d", each))
		cells = func(aspect int) string { return strip(c, nodes, aspect, each) + " " }
	}
	title := "Map of " + text.Count(len(nodes), "node")
	lines := []string{c.Heading(title, note, width), draw.Spaces(aspectWidth) + style.Faint.Render(header)}
	for i, aspect := range checks.Aspects {
		line := " " + c.Fit(aspect.Name, aspectWidth-1) + cells(i) + " "
		lines = append(lines, line+c.Cut(v.remark(i), width-draw.Width(line)))
	}
	return lines
}

// value draws a cell as its level, with a mark if it stands out.
func value(c widget.Canvas, cell findings.Cell, aspect int) string {
	level := "-"
	if cell.Shown != nil {
		level = strings.ReplaceAll(checks.Aspects[aspect].Gauges[0].Format(float64(*cell.Shown)), " ", "")
	}
	switch cell.Condition {
	case findings.Unmeasured:
		return style.Faint.Render(level)
	case findings.Usual:
		return level
	default:
		return conditionStyle(cell.Condition).Render(markOf(c, cell.Condition) + " " + level)
	}
}

func gaugeOf(cell findings.Cell, aspect int) (checks.Gauge, bool) {
	if gauges := checks.Aspects[aspect].Gauges; cell.Gauge >= 0 && cell.Gauge < len(gauges) {
		return gauges[cell.Gauge], true
	}
	return checks.Gauge{}, false
}

// strip draws one mark for each group of nodes.
func strip(c widget.Canvas, nodes []findings.MapNode, aspect, each int) string {
	var line, run strings.Builder
	current := findings.Unmeasured
	for group := range slices.Chunk(nodes, each) {
		worst := findings.Unmeasured
		for _, n := range group {
			worst = max(worst, n.Cells[aspect].Condition)
		}
		if worst != current {
			line.WriteString(conditionStyle(current).Render(run.String()))
			run.Reset()
		}
		current = worst
		run.WriteString(markOf(c, worst))
	}
	return line.String() + conditionStyle(current).Render(run.String())
}

// remark names the nodes that stand out in an aspect, the worst first. If none does, it says what the row measures.
func (v *View) remark(aspect int) string {
	var odd []findings.MapNode
	measured := false
	for _, n := range v.nodeMap.Nodes {
		measured = measured || n.Cells[aspect].Condition > findings.Unmeasured
		if n.Cells[aspect].Condition > findings.Usual {
			odd = append(odd, n)
		}
	}
	switch {
	case !measured:
		return style.Faint.Render("not measured")
	case odd == nil:
		return style.Faint.Render(checks.Aspects[aspect].Gauges[0].Noun())
	}
	slices.SortStableFunc(odd, func(a, b findings.MapNode) int {
		return cmp.Compare(b.Cells[aspect].Condition, a.Cells[aspect].Condition)
	})
	var others []string
	for _, n := range odd[1:] {
		others = append(others, n.Name)
	}
	also := draw.When(others != nil, "; also "+text.Ranges(others))
	return style.Strong.Render(text.Clean(odd[0].Name)) + ": " + text.Clean(v.explain(odd[0].Cells[aspect], aspect)+also)
}

// explain says why a cell stands out.
func (v *View) explain(cell findings.Cell, aspect int) string {
	if i := slices.IndexFunc(v.report.Findings, func(f findings.Finding) bool { return f.ID == cell.Finding }); i >= 0 {
		if f := v.report.Findings[i]; len(f.Nodes) > 1 { // its summary is that of one example
			return string(f.Code)
		}
		return v.report.Findings[i].Summary
	}
	if gauge, ok := gaugeOf(cell, aspect); ok {
		return gauge.Describe(float64(cell.Level)) + "; its peers " + gauge.Format(float64(cell.Peers))
	}
	return "it had a finding a moment ago"
}
