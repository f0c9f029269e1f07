package nodes

import (
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

const loadLabelWidth = 11

func loadTitle(n clientapi.NodeDetail) string {
	if n.Cluster != nil {
		return "Partitions"
	}
	return "Contention"
}

// loadPane draws a node's current and recent load, or a cluster's partitions. It may return more than height lines,
// but the guard's state is always within the first height.
func loadPane(c widget.Canvas, n clientapi.NodeDetail, width, height int) []string {
	s := n.Sample
	switch {
	case n.State == clientapi.Down:
		return widget.Paragraph(style.Bad, text.Clean(n.Note(c.Now)), width)
	case n.State == clientapi.Seen || n.State == clientapi.Connecting:
		return widget.Paragraph(style.Faint, "No samples until it is connected.", width)
	case n.Cluster != nil:
		return partitionTable(c, n, width, height)
	case s == nil && n.Load.Memory == nil && n.Name != "":
		return widget.Paragraph(style.Strong, "It has sent no sample lately.", width)
	case s == nil:
		return nil
	}
	cpu := series(n.Trend, func(p clientapi.Point) float32 { return p.CPU })
	memory := series(n.Trend, func(p clientapi.Point) float32 { return p.Memory })
	contention := series(n.Trend, func(p clientapi.Point) float32 { return p.Contention })
	lines := []string{
		gauge(c, "cpu", s.CPU, cpu, width),
		gauge(c, "memory", s.Memory, memory, width),
		gauge(c, "contention", s.Contention, contention, width),
	}
	lines = append(lines, gpuLines(c, n, width, height-len(lines)-1)...)
	lines = draw.Head(lines, height-1)
	lines = append(lines, reading(c, "effective", describe.Percent(s.Effective())+", "+guardState(n.Guard)))
	if p := s.Pressure; p != nil {
		stalls := fmt.Sprintf("cpu %s, mem %s, io %s", units.Percent(p.CPU), units.Percent(p.Memory), units.Percent(p.IO))
		lines = append(lines, reading(c, "stalls", stalls))
	}
	return append(lines, processLines(c, n)...)
}

func guardState(guard string) string {
	if guard == "open" || guard == "off" {
		return "guard " + guard
	}
	return style.Strong.Render(text.Clean(guard))
}

func processLines(c widget.Canvas, n clientapi.NodeDetail) []string {
	var values []string
	for _, p := range describe.Heaviest(n) {
		values = append(values, fmt.Sprintf("%4s %7s  %s", units.Percent(p.Cores), units.Bytes(p.Memory), p.Name))
	}
	return c.Labelled("heaviest", loadLabelWidth, values...)
}

// gpuLines uses the first layout that fits: two lines for each GPU, one line for each, or one line for all.
func gpuLines(c widget.Canvas, n clientapi.NodeDetail, width, height int) (lines []string) {
	cards := n.Sample.GPUs
	if len(cards) == 0 && n.Profile != nil && n.Profile.Host.GPUError != "" {
		return []string{reading(c, "gpu", style.Bad.Render("no reading: "+text.Clean(n.Profile.Host.GPUError)))}
	}
	var loads []string
	for i, card := range cards {
		label := "gpu " + strconv.Itoa(i)
		load := describe.Percent(card.Utilisation)
		loads = append(loads, load)
		if 2*len(cards) > height || !card.Live {
			lines = append(lines, reading(c, label, draw.When(card.Utilisation != nil, load+" ")+describe.Card(card)))
			continue
		}
		trend := series(n.Trend, func(p clientapi.Point) float32 {
			if i >= len(p.GPUs) {
				return -1 // drawn as a gap
			}
			return p.GPUs[i]
		})
		lines = append(lines, gauge(c, label, card.Utilisation, trend, width), reading(c, "", describe.Card(card)))
	}
	if len(lines) > max(height, 1) {
		return []string{reading(c, text.Count(len(cards), "gpu"), strings.Join(loads, " "))}
	}
	return lines
}

func reading(c widget.Canvas, label, value string) string {
	return c.Labelled(label, loadLabelWidth, value)[0]
}

// gauge draws a bar for the current load and a sparkline of the last few minutes.
func gauge(c widget.Canvas, label string, load *float64, trend []float32, width int) string {
	if load == nil {
		return reading(c, label, "unknown")
	}
	room := width - loadLabelWidth - 8
	barWidth := min(room*2/5, 20)
	bar := c.Meter(style.Load(*load), *load, barWidth)
	spark := style.Active.Render(c.Spark(trend, room-barWidth))
	return reading(c, label, bar+c.Right(units.Percent(*load), 5)+" "+spark)
}

func series(trend []clientapi.Point, value func(clientapi.Point) float32) []float32 {
	values := make([]float32, len(trend))
	for i, point := range trend {
		values[i] = value(point)
	}
	return values
}

var partitionColumns = []draw.Column{
	{Title: "PARTITION", Max: 14},
	{Title: "IDLE", Right: true},
	{Title: "ALLOC", Right: true},
	{Title: "DOWN", Right: true, Drop: 3},
	{Title: "GPUS", Right: true, Sparse: true, Drop: 2},
	{Title: "LIMIT", Drop: 1},
	{Min: 6}, // the bar
}

// partitionTable counts each partition's cores. Its bar shows the allocated share of the cores that are not down.
func partitionTable(c widget.Canvas, n clientapi.NodeDetail, width, height int) []string {
	var rows [][]string
	for _, p := range draw.Head(n.Cluster.Partitions, height-1) {
		share := float64(p.Allocated) / float64(max(1, p.Allocated+p.Idle))
		bar := c.Meter(style.Load(share), share, min(20, max(6, width-50)))
		if !p.Up {
			bar = style.Bad.Render("down")
		}
		rows = append(rows, []string{
			text.Clean(p.Name) + draw.When(p.Default, "*"),
			strconv.Itoa(p.Idle),
			strconv.Itoa(p.Allocated),
			strconv.Itoa(p.Other),
			draw.When(p.GPUs > 0, strconv.Itoa(p.GPUs)),
			text.Clean(p.Limit),
			bar,
		})
	}
	return c.Table(partitionColumns, rows, width)
}
