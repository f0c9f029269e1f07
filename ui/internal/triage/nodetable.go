package triage

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/widget"
)

const nodeTableTitle = "Every node, the odd ones first"

// RequireMap returns "" once there is a map, and until then a message for the user.
func (v *View) RequireMap() string {
	return draw.When(len(v.nodeMap.Nodes) == 0, "no node has been checked yet")
}

// OpenMap opens a page with a row for every node.
func (v *View) OpenMap() {
	dialog.OpenText(v.host, nodeTableTitle, func(c widget.Canvas, width int) []string {
		return v.nodeTable(c, width, len(v.nodeMap.Nodes))
	})
}

// nodeTable lists the levels of at most count nodes, those that stand out first.
func (v *View) nodeTable(c widget.Canvas, width, count int) []string {
	columns := []draw.Column{{Title: "NODE", Max: 20}}
	for _, aspect := range checks.Aspects {
		columns = append(columns, draw.Column{Title: strings.ToUpper(aspect.Name), Right: true})
	}
	oddness := func(n findings.MapNode) findings.Condition {
		return max(findings.Usual, n.Cells[worstAspect(n)].Condition)
	}
	nodes := slices.SortedStableFunc(slices.Values(v.nodeMap.Nodes), func(a, b findings.MapNode) int {
		return cmp.Compare(oddness(b), oddness(a))
	})
	var rows [][]string
	for _, n := range draw.Head(nodes, count) {
		row := []string{text.Clean(n.Name)}
		for i, cell := range n.Cells {
			row = append(row, value(c, cell, i))
		}
		why := ""
		if worst := worstAspect(n); oddness(n) > findings.Usual {
			why = text.Clean(v.explain(n.Cells[worst], worst))
		}
		rows = append(rows, append(row, why))
	}
	return c.Table(append(columns, draw.Column{}), rows, width)
}

func worstAspect(n findings.MapNode) (worst int) {
	for i, cell := range n.Cells {
		if cell.Condition > n.Cells[worst].Condition {
			worst = i
		}
	}
	return worst
}
