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
	"hecate/ui/internal/keymap"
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
	c.hits = hitMap{}
	top := append([]string{c.header(width)}, c.banner(width)...)
	var bottom []string
	if c.status.Text != "" {
		bottom = c.glyphs.Clip(widget.Paragraph(c.status.Style, c.status.Text, width), width, min(3, height/6))
	}
	bottom = append(bottom, c.footer(width, height-1))
	canvas := widget.Canvas{Glyphs: c.glyphs, Now: c.now}
	body, topHeight := drawScreens(canvas, c.screens(), width, height-len(top)-len(bottom))
	c.hits.topUntil = len(top) + len(body)
	c.hits.topFrom = c.hits.topUntil - topHeight
	lines := slices.Concat(top, body, bottom)
	for i, line := range lines {
		// Screens clean untrusted text themselves. This is the safety net for any that they miss.
		lines[i] = c.glyphs.Cut(text.CleanButColours(line), width)
	}
	return strings.Join(lines, "\n")
}

// drawScreens returns exactly height lines, and how many of them are the last screen's. That screen is drawn at the
// bottom, and the earlier screens get the space that is left above it.
func drawScreens(canvas widget.Canvas, screens []screen.Screen, width, height int) (lines []string, lastHeight int) {
	if len(screens) == 0 || height <= 0 {
		return draw.Fill(nil, height), 0
	}
	last := len(screens) - 1
	lines = draw.Head(screens[last].Draw(canvas, width, height), height)
	above, _ := drawScreens(canvas, screens[:last], width, height-len(lines))
	return append(above, lines...), len(lines)
}

// tabSize is how much room the tabs take.
type tabSize int

const (
	roomyTabs tabSize = iota
	tightTabs
	// bareTabs gives a name only to the current view's tab.
	bareTabs
)

func (c *console) header(width int) string {
	name := " " + style.Strong.Render("hecate"+draw.When(c.mirror.Server != "", " on "+c.mirror.Server)) + " "
	mode := draw.When(c.readOnly, "  "+style.Unusual.Render("read-only"))
	totals := c.totals() + " "
	size := roomyTabs
	for size < bareTabs && draw.Width(name+strings.Join(c.tabs(size), "")+mode+totals)+1 > width {
		size++
	}
	line := name
	for i, tab := range c.tabs(size) {
		if c.top().Scope().Overlaps(keymap.Browsing) { // a stray click must not close a form
			c.hits.addButton(0, line, tab, func() { c.switchView(Views()[i]) })
		}
		line += tab
	}
	return c.glyphs.Ends(line+mode, totals, width)
}

// tabs draws a tab for each view, with the number of open findings on Triage's.
func (c *console) tabs(size tabSize) (tabs []string) {
	for i, view := range Views() {
		number, tab := strconv.Itoa(i+1), draw.When(size < bareTabs || view == c.view, " "+view.title())
		tabStyle := style.Plain
		if count, worst := c.mirror.Overview.Findings.Sum(); view == Triage && count > 0 {
			tab += " (" + strconv.Itoa(count) + ")"
			tabStyle = style.Alarm(worst)
		}
		switch tabStyle = tabStyle.Reverse(view == c.view); {
		case size != tightTabs:
			tab = tabStyle.Render(" " + number + tab + " ")
		case view == c.view:
			tab = draw.When(i > 0, " ") + tabStyle.Render(number+tab)
		default:
			tab = draw.When(i > 0, " ") + style.Faint.Render(number) + tabStyle.Render(tab)
		}
		tabs = append(tabs, tab)
	}
	return tabs
}

func (v View) title() string {
	if v == GPUs {
		return "GPUs"
	}
	return strings.ToUpper(string(v[:1])) + string(v[1:])
}

func (c *console) totals() string {
	m := c.mirror
	if !m.Loaded {
		return ""
	}
	up, resting, added := 0, 0, 0
	for _, n := range m.Nodes {
		switch {
		case n.State == clientapi.Seen:
			continue
		case n.State.Up():
			up++
		case n.Resting():
			resting++
		}
		added++
	}
	nodes := fmt.Sprintf("%d/%d up", up, added)
	if up+resting < added {
		nodes = style.Bad.Render(nodes)
	}
	loadTest := draw.When(m.Overview.LoadTest, "  "+style.Unusual.Render("load test"))
	return fmt.Sprintf("%s%s  %d run  %d queued", nodes, loadTest, m.Counts[job.Running], m.Counts[job.Queued])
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

// footer lists the keys that can be used now, as many as fit. The last three, usually those for the palette, the help and
// quitting, are dropped last. y is the footer's line.
func (c *console) footer(width, y int) string {
	var shown []keymap.Binding
	needed := 0
	hintWidth := func(b keymap.Binding) int { return len(b.Keys[0]) + len(b.Hint) + 3 }
	for _, b := range c.keys.In(c.top().Scope()) {
		if b.Hint != "" && cmp.Or(b.HintIn, b.Scope).Overlaps(c.top().Scope()) && c.disabledReason(b) == "" {
			shown, needed = append(shown, b), needed+hintWidth(b)
		}
	}
	for len(shown) > 2 && needed > width+1 {
		i := max(0, len(shown)-4)
		needed -= hintWidth(shown[i])
		shown = slices.Delete(shown, i, i+1)
	}
	line := " "
	for _, b := range shown {
		hint := style.Strong.Render(b.Keys[0]) + " " + b.Hint
		c.hits.addButton(y, line, hint, func() { c.runBinding(b) })
		line += hint + "  "
	}
	return strings.TrimRight(line, " ")
}
