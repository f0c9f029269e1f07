package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
)

// timelineSpans are how far back the view can look. The first is the present alone.
var timelineSpans = []time.Duration{0, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

// triageView lists findings, the worst first, with all that is known of the selected one.
type triageView struct {
	console *console
	report  findings.Report
	loaded  bool
	span    int // in timelineSpans
	filter  string
	cursor  cursor[findings.ID]
	poll
}

func (*triageView) scope() scope      { return inTriage }
func (v *triageView) scroll(rows int) { v.cursor.move(rows) }

func (v *triageView) refresh() tea.Cmd {
	if !v.due(v.console.now, time.Second) {
		return nil
	}
	span := v.span
	return ask(v.console, clientapi.Triage, clientapi.TriageRequest{Query: findings.Query{Since: timelineSpans[span]}}, func(report findings.Report, err error) tea.Cmd {
		if v.answered(); err == nil && span == v.span {
			v.report, v.loaded = report, true
		}
		return nil
	})
}

func (v *triageView) nextSpan() tea.Cmd {
	v.span, v.loaded, v.report.Findings = (v.span+1)%len(timelineSpans), false, nil
	v.hurry()
	return nil
}

// listed returns the findings that pass the filter, and has the cursor follow them.
func (v *triageView) listed() (found []findings.Finding) {
	var ids []findings.ID
	for _, f := range v.report.Findings {
		if matches(v.filter, f.Severity.String(), strings.Join(f.Nodes, " "), string(f.Area), string(f.Code), f.Summary) {
			found, ids = append(found, f), append(ids, f.ID)
		}
	}
	v.cursor.set(ids)
	return found
}

func (v *triageView) current() (findings.Finding, bool) {
	if findings := v.listed(); len(findings) > 0 {
		return findings[v.cursor.index], true
	}
	return findings.Finding{}, false
}

// sideBySide is the width from which the details stand beside the list.
const sideBySide = 150

func (v *triageView) draw(width, height int) []string {
	c, findings := v.console, v.listed()
	coverage := v.coverage(width)
	if height -= len(coverage); len(findings) == 0 {
		lines := slices.Concat([]string{c.rule(v.title(), "", width), ""}, v.emptiness(width))
		if rows := describe.Unchecked(v.report.Unchecked); len(rows) > 0 && v.span == 0 {
			lines = slices.Concat(lines, []string{"", c.rule("Not checked", "", width)}, c.facts(rows, width))
		}
		return append(draw.Fill(lines, height), coverage...)
	}
	f := findings[v.cursor.index]
	if width >= sideBySide {
		left := width * 11 / 20
		return append(c.beside(v.list(findings, left, height), c.findingPane(f, width-left-1, height), left, height), coverage...)
	}
	pane := c.findingPane(f, width, height)
	listHeight := min(len(findings)+2, max(height-len(pane), height/3, 3))
	lines := slices.Concat(draw.Fill(v.list(findings, width, listHeight), listHeight), c.findingPane(f, width, height-listHeight))
	return append(draw.Fill(lines, height), coverage...)
}

func (v *triageView) title() string {
	if v.span == 0 {
		return "Findings"
	}
	return "Timeline of the last " + units.Duration(timelineSpans[v.span])
}

func (v *triageView) emptiness(width int) []string {
	switch r := v.report; {
	case !v.loaded:
		return v.console.awaiting(width)
	case v.filter != "":
		return paragraph(faint, "No finding matches the filter; esc clears it.", width)
	case v.span > 0:
		return paragraph(faint, "Nothing was found in that time; t looks further back.", width)
	case len(r.Blind) > 0:
		return paragraph(strong, "Nothing is known yet of "+text.Clean(text.Ranges(r.Blind))+".", width)
	default:
		return paragraph(good, "Nothing is wrong on "+text.Count(len(r.Checked), "node")+", as far as can be checked. t shows what has cleared.", width)
	}
}

// coverage says in a line how much was not checked.
func (v *triageView) coverage(width int) []string {
	codes := map[string]bool{}
	for _, u := range v.report.Unchecked {
		for _, code := range u.Codes {
			codes[string(code)] = true
		}
	}
	switch r := v.report; {
	case len(r.Blind) > 0:
		return []string{" " + strong.Render(v.console.Cut("not checked at all: "+text.Clean(text.Ranges(r.Blind)), width-2))}
	case len(codes) > 0:
		return []string{" " + faint.Render(fmt.Sprintf("%s; %s cannot run everywhere: u says why", describe.Coverage(r), text.Count(len(codes), "check")))}
	}
	return nil
}

var findingColumns = []draw.Column{
	{Title: "SEVERITY"}, {Title: "NODE", Most: 14}, {Title: "AREA", Drop: 4}, {Title: "BEGAN", Drop: 3, Sparse: true}, {Title: "FOR", Right: true, Drop: 2},
	{Title: "FINDING", Drop: 1}, {Title: "SUMMARY", Least: 30},
}

func (v *triageView) list(findings []findings.Finding, width, height int) []string {
	c := v.console
	var rows [][]string
	for i := range v.cursor.window(height - 2) {
		f := findings[v.cursor.top+i]
		severity, summary := severityStyle(f.Severity).Render(f.Severity.String()), text.Clean(f.Summary)
		if !f.Pressing() {
			state := cmp.Or(when(!f.Open(), "ended"), when(!f.Silenced.IsZero(), "silenced"), when(f.Hidden != "", "hidden"), "acked")
			severity, summary = faint.Render(f.Severity.String()), faint.Render("["+state+"] "+summary)
		}
		rows = append(rows, []string{
			severity, describe.Where(f), string(f.Area), when(v.span > 0, describe.Clock(f.Since, c.now)), units.Age(describe.Lasted(f, c.now)), string(f.Code), summary,
		})
	}
	table, _ := c.table(findingColumns, rows, width, v.cursor.index-v.cursor.top, true)
	note := when(v.filter != "", fmt.Sprintf("matching %q, ", v.filter)) + fmt.Sprintf("%d of %d", v.cursor.index+1, len(findings))
	return append([]string{c.rule(v.title(), note, width)}, table...)
}

// findingPane gives up evidence before it gives up what to do.
func (c *console) findingPane(f findings.Finding, width, height int) []string {
	title := string(f.Code) + when(len(f.Nodes) > 0, " on "+describe.Where(f))
	lines := c.findingLines(f, width)
	for len(lines) >= height && len(f.Evidence) > 1 {
		f.Evidence = f.Evidence[:len(f.Evidence)-1]
		lines = c.findingLines(f, width)
	}
	if len(lines) >= height {
		f.Trend, f.Cause = nil, ""
		lines = c.findingLines(f, width)
	}
	lines = append([]string{c.rule(title, when(len(lines) >= height, "enter shows all"), width)}, lines...)
	return lines[:min(len(lines), max(0, height))]
}

func (c *console) findingLines(f findings.Finding, width int) []string {
	rows := slices.DeleteFunc(describe.Finding(f, c.now), func(row describe.Row) bool { return row.Label == "running" })
	if peak := slices.Max(append([]float32{0}, f.Trend...)); peak > 0 && len(f.Trend) > 1 {
		scaled := make([]float32, len(f.Trend))
		for i, level := range f.Trend {
			scaled[i] = level / peak
		}
		plot := severityStyle(f.Severity).Render(c.Spark(scaled, min(len(scaled), max(10, width-30))))
		rows = slices.Insert(rows, 1, describe.Row{Label: "trend", Value: plot + faint.Render(" over "+units.Duration(time.Duration(len(scaled))*5*time.Second))})
	}
	rows.Add("running", c.affected(f))
	return append(paragraph(alarmStyle(f.Severity), text.Clean(f.Summary), width), c.facts(rows, width)...)
}

// affected names a finding's jobs, with the tasks of an array under its name.
func (c *console) affected(f findings.Finding) string {
	var words []string
	for i, ref := range f.Jobs {
		word := ref.String()
		if j := c.swarm.jobs[ref.Job]; j != nil && (i+1 == len(f.Jobs) || f.Jobs[i+1].Job != ref.Job) {
			word += " (" + text.Clip(j.Name, 24) + ")"
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ") + when(f.Affected > len(f.Jobs), fmt.Sprintf(" and %d more", f.Affected-len(f.Jobs)))
}
