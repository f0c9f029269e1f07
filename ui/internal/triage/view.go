// Package triage is the Triage view: the list of findings, the details of the selected one, and the actions on it.
package triage

import (
	"slices"
	"strings"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// timelineSpans lists how far back the view can look. Zero shows only the open findings.
var timelineSpans = []time.Duration{0, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

// sideBySideWidth is the width from which the details are drawn beside the list, not under it.
const sideBySideWidth = 150

// View lists findings, the worst first.
type View struct {
	host   screen.Host
	poller screen.Poller
	report findings.Report
	err    error // of the last request
	// nodeMap changes only with the nodes' readings, so it is asked for less often than the findings.
	nodeMap findings.Map
	mapAt   time.Time
	loaded  bool // report is for the current span
	span    int  // an index of timelineSpans
	filter  string
	cursor  widget.Cursor[findings.ID]
	// listWidth is that of the last frame.
	listWidth int
}

// New returns the view. It fetches findings only while it is on the screen.
func New(h screen.Host) *View { return &View{host: h} }

// Refresh fetches the findings once a second.
func (v *View) Refresh() {
	if !v.poller.Start(v.host.Now(), time.Second) {
		return
	}
	span := v.span
	request := clientapi.TriageRequest{Query: findings.Query{Since: timelineSpans[span]}}
	if request.Map = v.host.Now().Sub(v.mapAt) >= trendStep*9/10; request.Map {
		v.mapAt = v.host.Now()
	}
	screen.Ask(v.host, clientapi.Triage, request, func(report findings.Report, err error) {
		v.poller.Done()
		if v.err = err; err == nil && span == v.span {
			v.SetReport(report)
		}
	})
}

// SetReport replaces the findings.
func (v *View) SetReport(report findings.Report) {
	if report.Map != nil {
		v.nodeMap = *report.Map
	} else if len(report.Findings) != len(v.report.Findings) {
		v.mapAt = time.Time{}
	}
	v.report = report
	v.loaded = true
}

// NextSpan switches to the next length of the timeline.
func (v *View) NextSpan() {
	v.span = (v.span + 1) % len(timelineSpans)
	v.loaded = false
	v.report.Findings = nil
	v.poller.Expire()
}

// filtered returns the findings that match the filter, and updates the cursor to match.
func (v *View) filtered() (matching []findings.Finding) {
	filter := widget.ParseFilter(v.filter)
	var ids []findings.ID
	for _, f := range v.report.Findings {
		if filter.Match(f.Severity.String(), strings.Join(f.Nodes, " "), string(f.Area), string(f.Code), f.Summary) {
			matching = append(matching, f)
			ids = append(ids, f.ID)
		}
	}
	v.cursor.Set(ids)
	return matching
}

func (v *View) selected() (findings.Finding, bool) {
	if list := v.filtered(); len(list) > 0 {
		return list[v.cursor.Index()], true
	}
	return findings.Finding{}, false
}

// SelectedNode returns the first node of the selected finding.
func (v *View) SelectedNode() (clientapi.Node, bool) {
	f, _ := v.selected()
	if len(f.Nodes) == 0 {
		return clientapi.Node{}, false
	}
	n, ok := v.host.Swarm().Nodes[f.Nodes[0]]
	return n, ok
}

// Filter implements screen.Filterer.
func (v *View) Filter() *string { return &v.filter }

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) { v.cursor.Move(rows) }

// Click implements screen.Clicker.
func (v *View) Click(x, y int) bool { return x < v.listWidth && v.cursor.Click(y-2) }

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.Triage }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	const minBodyHeight = 12
	bottom := v.coverage(c, width)
	if len(v.nodeMap.Nodes) > 0 && v.span == 0 && height-len(bottom)-mapHeight >= minBodyHeight {
		bottom = append(v.drawMap(c, width), bottom...)
	}
	height -= len(bottom)
	return append(draw.Fill(v.body(c, width, height), height), bottom...)
}

func (v *View) body(c widget.Canvas, width, height int) []string {
	list := v.filtered()
	if len(list) == 0 {
		lines := slices.Concat([]string{c.Heading(v.title(), "", width), ""}, v.emptyMessage(width))
		return append(lines, v.filler(c, width, height-len(lines))...)
	}
	f := list[v.cursor.Index()]
	if width >= sideBySideWidth {
		left := width * 11 / 20
		v.listWidth = left
		table := v.table(c, list, left, height)
		table = append(table, v.filler(c, left, height-len(table))...)
		return c.SideBySide(table, v.detailPane(c, f, width-left-1, height), left, height)
	}
	v.listWidth = width
	paneHeight := 1 + len(v.detailLines(c, f, width, true))
	listHeight := min(len(list)+2, max(height-paneHeight, height/2))
	lines := draw.Fill(v.table(c, list, width, listHeight), listHeight)
	return append(lines, v.detailPane(c, f, width, height-listHeight)...)
}

// filler uses the room under a short list: for the nodes' levels if the map is too dense to give them, and otherwise for
// what cannot be checked.
func (v *View) filler(c widget.Canvas, width, height int) []string {
	const minHeight = 5
	switch rows := describe.Unchecked(v.report.Unchecked); {
	case height < minHeight || v.span > 0:
	case len(v.nodeMap.Nodes) > maxNamedNodes:
		return slices.Concat([]string{"", c.Heading(nodeTableTitle, "m shows all", width)}, v.nodeTable(c, width, height-3))
	case len(rows) > 0:
		return slices.Concat([]string{"", c.Heading("Not checked", "", width)}, c.Facts(rows, width))
	}
	return nil
}

func (v *View) title() string {
	if v.span == 0 {
		return "Findings"
	}
	return "Timeline of the last " + units.Duration(timelineSpans[v.span])
}

func (v *View) emptyMessage(width int) []string {
	switch {
	case !v.loaded:
		return screen.Loading(v.host, width)
	case v.filter != "":
		return widget.Paragraph(style.Faint, "No finding matches the filter; esc clears it.", width)
	case v.span > 0:
		return widget.Paragraph(style.Faint, "Nothing was found in that time; t looks further back.", width)
	case len(v.report.Unknown) > 0:
		return widget.Paragraph(style.Strong, "Nothing is known yet of "+text.Clean(text.Ranges(v.report.Unknown))+".", width)
	}
	checked := text.Count(len(v.report.Checked), "node")
	words := "Nothing is wrong on " + checked + ", as far as can be checked. t shows what has cleared."
	return widget.Paragraph(style.Good, words, width)
}

// coverage returns one line about what was not checked, or no line if everything was.
func (v *View) coverage(c widget.Canvas, width int) []string {
	if trouble := screen.Trouble(v.host, v.err, width); trouble != nil {
		return trouble
	}
	if blind := v.report.Unknown; len(blind) > 0 {
		return []string{" " + style.Strong.Render(c.Cut("not checked at all: "+text.Clean(text.Ranges(blind)), width-2))}
	}
	codes := map[string]bool{}
	for _, unchecked := range v.report.Unchecked {
		for _, code := range unchecked.Codes {
			codes[string(code)] = true
		}
	}
	if len(codes) == 0 {
		return nil
	}
	words := describe.Coverage(v.report) + "; " + text.Count(len(codes), "check") + " cannot run everywhere: u says why"
	return []string{" " + style.Faint.Render(words)}
}
