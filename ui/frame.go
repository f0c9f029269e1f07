package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// frame draws the whole window. From the top: the header, a banner, the screens, the status message and the footer.
func (c *console) frame() string {
	const minWidth, minHeight = 30, 8
	width, height := cmp.Or(c.width, 80), cmp.Or(c.height, 24)
	if width < minWidth || height < minHeight {
		return c.glyphs.Cut("hecate needs a larger window", width)
	}
	top := append([]string{c.header(width)}, c.banner(width)...)
	var bottom []string
	if c.status.Text != "" {
		bottom = c.glyphs.Clip(widget.Paragraph(c.status.Style, c.status.Text, width), width, min(3, height/6))
	}
	bottom = append(bottom, c.footer(width))
	canvas := widget.Canvas{Glyphs: c.glyphs, Now: c.now}
	lines := slices.Concat(top, drawScreens(canvas, c.screens(), width, height-len(top)-len(bottom)), bottom)
	for i, line := range lines {
		// Screens clean untrusted text themselves. This is the safety net for any that they miss.
		lines[i] = c.glyphs.Cut(text.CleanButColours(line), width)
	}
	return strings.Join(lines, "\n")
}

// drawScreens returns exactly height lines. The last screen is drawn at the bottom, and the earlier screens get the
// space that is left above it.
func drawScreens(canvas widget.Canvas, screens []screen.Screen, width, height int) []string {
	if len(screens) == 0 || height <= 0 {
		return draw.Fill(nil, height)
	}
	last := len(screens) - 1
	lines := draw.Head(screens[last].Draw(canvas, width, height), height)
	return append(drawScreens(canvas, screens[:last], width, height-len(lines)), lines...)
}

func (c *console) header(width int) string {
	name := " " + style.Strong.Render("hecate"+draw.When(c.mirror.Server != "", " on "+c.mirror.Server)) + "  "
	mode := draw.When(c.readOnly, "  "+style.Unusual.Render("read-only"))
	totals := c.totals()
	left := name + c.tabs(false) + mode
	if draw.Width(left)+draw.Width(totals)+2 > width {
		left = name + c.tabs(true) + mode
	}
	return c.glyphs.Ends(left, totals+" ", width)
}

// tabs draws a tab for each view, with the number of open findings on Triage's. If compact is set, only the current
// view's tab has a name.
func (c *console) tabs(compact bool) (line string) {
	for i, view := range Views() {
		tab := " " + strconv.Itoa(i+1) + " "
		if !compact || view == c.view {
			tab += view.title() + " "
		}
		tabStyle := style.Plain
		if count, worst := c.mirror.Overview.Findings.Sum(); view == Triage && count > 0 {
			tab += "(" + strconv.Itoa(count) + ") "
			tabStyle = style.Alarm(worst)
		}
		line += tabStyle.Reverse(view == c.view).Render(tab)
	}
	return line
}

func (v View) title() string { return strings.ToUpper(string(v[:1])) + string(v[1:]) }

func (c *console) totals() string {
	m := c.mirror
	if !m.Loaded {
		return ""
	}
	up, added := 0, 0
	for _, n := range m.Nodes {
		if n.State != clientapi.Seen {
			added++
		}
		if n.State.Up() {
			up++
		}
	}
	nodes := fmt.Sprintf("%d/%d up", up, added)
	if up < added {
		nodes = style.Bad.Render(nodes)
	}
	loadTest := draw.When(m.Overview.LoadTest, "  "+style.Unusual.Render("load test"))
	return fmt.Sprintf("%s%s  %d run  %d queued", nodes, loadTest, m.JobCounts[job.Running], m.JobCounts[job.Queued])
}

// banner reports a problem with hecate itself, if there is one.
func (c *console) banner(width int) []string {
	m := c.mirror
	var problem string
	switch {
	case m.DisconnectReason != "":
		problem = m.DisconnectReason
		if m.Loaded {
			problem += "; what shows is " + units.Age(c.now.Sub(m.DisconnectedAt)) + " old"
		}
	case m.Overview.StoreError != "":
		problem = m.Overview.StoreError
	case m.Overview.TableError != "":
		problem = m.Overview.TableError + " (the last good table is in force)"
	default:
		return nil
	}
	return c.glyphs.Clip(widget.Paragraph(style.Bad, text.Clean(problem), width), width, 2)
}

// footer lists the keys that can be used now, as many as fit. The last two, usually help and quit, are always listed.
func (c *console) footer(width int) string {
	var hints []string
	for _, b := range c.keys.In(c.top().Scope()) {
		if b.Hint != "" && c.disabledReason(b) == "" {
			hints = append(hints, style.Strong.Render(b.Keys[0])+" "+b.Hint)
		}
	}
	for len(hints) > 2 && draw.Width(strings.Join(hints, "  ")) >= width {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	return " " + strings.Join(hints, "  ")
}
