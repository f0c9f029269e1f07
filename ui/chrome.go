package ui

import (
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
)

func (c *console) header(width int) string {
	line := " " + strong.Render("hecate") + "  "
	tail := when(c.readOnly, "  "+unusual.Render("read-only"))
	if whole := line + c.tabs(false) + tail; draw.Width(whole)+draw.Width(c.totals())+2 <= width {
		return c.Ends(whole, c.totals()+" ", width)
	}
	return c.Ends(line+c.tabs(true)+tail, c.totals()+" ", width)
}

// tabs counts the open findings beside their view. Brief ones name only the view that shows.
func (c *console) tabs(brief bool) (line string) {
	for i, view := range Views() {
		tab, style := " "+strconv.Itoa(i+1)+" ", plain
		if !brief || view == c.view {
			tab += strings.ToUpper(string(view[:1])) + string(view[1:]) + " "
		}
		if count, worst := c.swarm.overview.Findings.Sum(); view == Triage && count > 0 {
			tab, style = tab+"("+strconv.Itoa(count)+") ", alarmStyle(worst)
		}
		line += style.Reverse(view == c.view).Render(tab)
	}
	return line
}

func (c *console) totals() string {
	if !c.swarm.loaded {
		return ""
	}
	up, known := 0, 0
	for _, n := range c.swarm.nodes {
		if n.State != clientapi.Seen {
			known++
		}
		if n.State.Up() {
			up++
		}
	}
	nodes := fmt.Sprintf("%d/%d up", up, known)
	if up < known {
		nodes = bad.Render(nodes)
	}
	nodes += when(c.swarm.overview.LoadTest, "  "+unusual.Render("load test"))
	return fmt.Sprintf("%s  %d run  %d queued", nodes, c.swarm.counts[job.Running], c.swarm.counts[job.Queued])
}

// banner says what is wrong with hecate itself.
func (c *console) banner(width int) (lines []string) {
	m := &c.swarm
	var trouble string
	switch {
	case m.trouble != "":
		trouble = m.trouble
		if m.loaded {
			trouble += "; what shows is " + units.Age(c.now.Sub(m.lostAt)) + " old"
		}
	case m.overview.StoreError != "":
		trouble = m.overview.StoreError
	case m.overview.TableError != "":
		trouble = m.overview.TableError + " (the last good table is in force)"
	default:
		return nil
	}
	return c.Clip(paragraph(bad, text.Clean(trouble), width), width, 2)
}

// awaiting stands in for what the coordinator has yet to send.
func (c *console) awaiting(width int) []string {
	if c.swarm.trouble != "" {
		return paragraph(faint, "This shows once the coordinator is back.", width)
	}
	return paragraph(faint, "Asking the coordinator.", width)
}

// footer lists the keys that would do something now, as many as fit. The last two always do.
func (c *console) footer(width int) string {
	var hints []string
	for _, b := range c.bindings() {
		if b.hint != "" && c.hindrance(b) == "" {
			hints = append(hints, strong.Render(b.name())+" "+b.hint)
		}
	}
	for len(hints) > 2 && draw.Width(strings.Join(hints, "  ")) >= width {
		hints = append(hints[:len(hints)-3], hints[len(hints)-2:]...)
	}
	return " " + strings.Join(hints, "  ")
}
