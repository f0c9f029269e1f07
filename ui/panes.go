package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
)

func (c *console) profileAge(n clientapi.NodeDetail) string {
	switch p := n.Profile; {
	case p == nil || p.TakenAt.IsZero():
		return ""
	case p.Caveat != "":
		return "understated"
	case c.now.Sub(p.TakenAt) < time.Minute:
		return "new"
	default:
		return units.Age(c.now.Sub(p.TakenAt)) + " old"
	}
}

// profilePane shows as much of a profile as fits, and always the score.
func (c *console) profilePane(n clientapi.NodeDetail, width, height int) []string {
	switch {
	case n.State == clientapi.Seen:
		return paragraph(faint, "It answers at "+n.Address+". hecate logs in only to machines that you add.", width)
	case n.Cluster != nil:
		return c.clusterPane(n, width, height)
	case n.Profile == nil && n.Name != "" && n.Tier == "":
		return paragraph(faint, "Not measured yet.", width)
	case n.Profile == nil:
		return nil
	}
	tail := c.scoreLines(n, width)
	if height <= 5 {
		tail = tail[:min(len(tail), 1)]
	}
	if tail = c.Clip(tail, width, max(1, height-4)); height < 3 {
		return tail
	}
	rows := describe.Profile(n.Profile)
	if len(rows)+len(tail) > height {
		rows = describe.Summary(n.Profile)
	}
	return append(c.figures(rows[:min(len(rows), height-len(tail))], width), tail...)
}

const labelWidth = 8

func (c *console) labelled(label string, lines ...string) []string {
	for i, line := range lines {
		lines[i], label = " "+faint.Render(c.Fit(label, labelWidth))+line, ""
	}
	return lines
}

func (c *console) scoreLines(n clientapi.NodeDetail, width int) (lines []string) {
	if n.Score == nil {
		return nil
	}
	room := width - labelWidth - 2
	lines = c.labelled("score", describe.Score(n))
	if n.Slowdown != "" {
		lines = append(lines, c.labelled("slower", bad.Render(text.Clean(n.Slowdown)))...)
	}
	// A share stays on one line with its name.
	shares := draw.Wrap(strings.ReplaceAll(strings.ReplaceAll(strings.Join(describe.Shares(n.Profile), ","), " ", "_"), ",", ", "), room)
	for i := range shares {
		shares[i] = strings.ReplaceAll(shares[i], "_", " ")
	}
	lines = append(lines, c.labelled("from", shares...)...)
	if n.Profile.Caveat != "" {
		lines = append(lines, c.labelled("caveat", strong.Render(text.Clean(n.Profile.Caveat)))...)
	}
	return lines
}

// figures lines up values, their sources and, where there is room, their notes.
func (c *console) figures(rows describe.Rows, width int) (lines []string) {
	const sourceWidth = 8
	valueWidth := 0
	for _, row := range rows {
		valueWidth = max(valueWidth, draw.Width(row.Value))
	}
	valueWidth = min(valueWidth+1, width-labelWidth-sourceWidth-3)
	for _, row := range rows {
		line := c.Fit(row.Value, valueWidth) + " " + sourceStyle(row.Source).Render(c.Fit(string(row.Source), sourceWidth))
		if room := width - labelWidth - draw.Width(line) - 4; room >= 12 {
			line += "  " + faint.Render(c.Cut(row.Note, room))
		}
		lines = append(lines, c.labelled(row.Label, line)...)
	}
	return lines
}

// contentionPane shows the load and its recent past, and always the verdict of the guard.
func (c *console) contentionPane(n clientapi.NodeDetail, width, height int) []string {
	s := n.Sample
	switch {
	case n.State == clientapi.Down:
		return paragraph(bad, text.Clean(n.Note(c.now)), width)
	case n.State == clientapi.Seen || n.State == clientapi.Connecting:
		return paragraph(faint, "No samples until it is connected.", width)
	case n.Cluster != nil:
		return c.partitionPane(n, width, height)
	case s == nil && n.Load.Memory == nil && n.Name != "":
		return paragraph(strong, "It has sent no sample lately.", width)
	case s == nil:
		return nil
	}
	lines := []string{
		c.gauge("cpu", s.CPU, series(n.Trend, func(p clientapi.Point) float32 { return p.CPU }), width),
		c.gauge("memory", s.Memory, series(n.Trend, func(p clientapi.Point) float32 { return p.Memory }), width),
		c.gauge("contention", s.Contention, series(n.Trend, func(p clientapi.Point) float32 { return p.Contention }), width),
	}
	lines = append(lines, c.cardLines(n, width, height-len(lines)-1)...)
	lines = append(lines[:min(len(lines), max(0, height-1))], c.reading("effective", describe.Percent(s.Effective())+", "+guardWords(n.Guard)))
	if p := s.Pressure; p != nil {
		lines = append(lines, c.reading("stalls", fmt.Sprintf("cpu %s, mem %s, io %s", units.Percent(p.CPU), units.Percent(p.Memory), units.Percent(p.IO))))
	}
	label := "heaviest"
	for _, p := range s.Heaviest {
		process := fmt.Sprintf("%4s %7s  %s", units.Percent(p.Cores), units.Bytes(p.Memory), text.Clean(p.Name))
		if mark := " (a job)"; p.Own && p.Name != "hecate" && readingWidth+draw.Width(process+mark) < width {
			process += faint.Render(mark)
		}
		lines, label = append(lines, c.reading(label, process)), ""
	}
	return lines
}

func guardWords(guard string) string {
	if guard == "open" || guard == "off" {
		return "guard " + guard
	}
	return strong.Render(text.Clean(guard))
}

// cardLines gives each GPU two lines if there is room, then one, and otherwise one line for all.
func (c *console) cardLines(n clientapi.NodeDetail, width, height int) (lines []string) {
	cards := n.Sample.GPUs
	if len(cards) == 0 && n.Profile != nil && n.Profile.Host.GPUError != "" {
		return []string{c.reading("gpu", bad.Render("no reading: "+text.Clean(n.Profile.Host.GPUError)))}
	}
	var brief []string
	for i, card := range cards {
		label, load := "gpu "+strconv.Itoa(i), describe.Percent(card.Utilisation)
		if brief = append(brief, load); 2*len(cards) > height || !card.Live {
			lines = append(lines, c.reading(label, strings.TrimPrefix(load+" ", "- ")+describe.Card(card)))
			continue
		}
		trend := series(n.Trend, func(p clientapi.Point) float32 {
			return slices.Concat(p.GPUs, slices.Repeat([]float32{-1}, len(cards)))[i]
		})
		lines = append(lines, c.gauge(label, card.Utilisation, trend, width), c.reading("", describe.Card(card)))
	}
	if len(lines) > max(height, 1) {
		return []string{c.reading(text.Count(len(cards), "gpu"), strings.Join(brief, " "))}
	}
	return lines
}

const readingWidth = 11

func (c *console) reading(label, value string) string {
	return " " + faint.Render(c.Fit(label, readingWidth)) + value
}

// gauge is a bar for now and a plot of the last few minutes.
func (c *console) gauge(label string, load *float64, trend []float32, width int) string {
	if load == nil {
		return c.reading(label, "unknown")
	}
	room := width - readingWidth - 8
	barWidth := min(room*2/5, 20)
	filled, empty := c.Bar(*load, barWidth)
	return c.reading(label, loadStyle(*load).Render(filled)+faint.Render(empty)+c.Right(units.Percent(*load), 5)+" "+active.Render(c.Spark(trend, room-barWidth)))
}

func series(trend []clientapi.Point, of func(clientapi.Point) float32) []float32 {
	values := make([]float32, len(trend))
	for i, point := range trend {
		values[i] = of(point)
	}
	return values
}
