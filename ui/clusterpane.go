package ui

import (
	"strconv"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// loadTitle names the pane that says how loaded a node is.
func loadTitle(n clientapi.NodeDetail) string {
	if n.Cluster != nil {
		return "Partitions"
	}
	return "Contention"
}

func (c *console) clusterPane(n clientapi.NodeDetail, width, height int) []string {
	lines := c.figures(describe.Cluster(n), width)
	return lines[:min(len(lines), max(0, height))]
}

var partitionColumns = []draw.Column{
	{Title: "PARTITION", Most: 14}, {Title: "IDLE", Right: true}, {Title: "ALLOC", Right: true}, {Title: "DOWN", Right: true, Drop: 3},
	{Title: "GPUS", Right: true, Sparse: true, Drop: 2}, {Title: "LIMIT", Drop: 1}, {Least: 6},
}

// partitionPane counts cores, and shows the allocated share of those that work.
func (c *console) partitionPane(n clientapi.NodeDetail, width, height int) []string {
	var rows [][]string
	all := n.Cluster.Partitions
	for _, p := range all[:min(len(all), max(0, height-1))] {
		share := float64(p.Allocated) / float64(max(1, p.Allocated+p.Idle))
		filled, empty := c.Bar(share, min(20, max(6, width-50)))
		bar := loadStyle(share).Render(filled) + faint.Render(empty)
		if !p.Up {
			bar = bad.Render("down")
		}
		rows = append(rows, []string{
			text.Clean(p.Name) + when(p.Default, "*"), strconv.Itoa(p.Idle), strconv.Itoa(p.Allocated), strconv.Itoa(p.Other),
			when(p.GPUs > 0, strconv.Itoa(p.GPUs)), text.Clean(p.Limit), bar,
		})
	}
	lines, _ := c.table(partitionColumns, rows, width, -1, false)
	return lines
}
