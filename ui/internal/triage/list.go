package triage

import (
	"fmt"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

var columns = []draw.Column{
	{Title: "SEVERITY"},
	{Title: "NODE", Max: 14},
	{Title: "AREA", Drop: 4},
	{Title: "BEGAN", Drop: 3, Sparse: true},
	{Title: "FOR", Right: true, Drop: 2},
	{Title: "FINDING", Drop: 1},
	{Title: "SUMMARY", Min: 30},
}

func (v *View) table(c widget.Canvas, list []findings.Finding, width, height int) []string {
	var rows [][]string
	for i := range v.cursor.Window(height - 2) {
		rows = append(rows, v.cells(list[v.cursor.Top()+i], c.Now))
	}
	table, _ := c.List(columns, rows, width, v.cursor.Selection(true))
	note := fmt.Sprintf("%d of %d", v.cursor.Index()+1, len(list))
	if v.filter != "" {
		note = fmt.Sprintf("matching %q, %s", v.filter, note)
	}
	return append([]string{c.Heading(v.title(), note, width)}, table...)
}

func (v *View) cells(f findings.Finding, now time.Time) []string {
	severityStyle := style.Severity(f.Severity)
	summary := text.Clean(f.Summary)
	if !f.NeedsAttention() {
		severityStyle = style.Faint
		summary = style.Faint.Render("[" + dimmedReason(f) + "] " + summary)
	}
	return []string{
		severityStyle.Render(f.Severity.String()),
		describe.Where(f),
		string(f.Area),
		draw.When(v.span > 0, describe.Clock(f.Since, now)),
		units.Age(describe.Lasted(f, now)),
		string(f.Code),
		summary,
	}
}

// dimmedReason says why a finding needs no attention.
func dimmedReason(f findings.Finding) string {
	switch {
	case !f.Open():
		return "ended"
	case !f.SilencedUntil.IsZero():
		return "silenced"
	case f.HiddenBy != "":
		return "hidden"
	}
	return "acked"
}
