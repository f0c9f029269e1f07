package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/render/describe"
	"hecate/internal/render/plot"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// trendStep is the time between two values of a finding's trend.
const trendStep = 5 * time.Second

// label names a finding in a heading or message: "swapping on gpu1".
func label(f findings.Finding) string {
	return string(f.Code) + draw.When(len(f.Nodes) > 0, " on "+describe.Where(f))
}

// The range of the height of a finding's charts.
const (
	minChartHeight = 7
	maxChartHeight = 12
)

// detailPane draws a finding in at most height lines. With room to spare its trend is a chart, and otherwise a
// sparkline. To keep the advice visible, it leaves out evidence first, and then the cause and the trend.
func (v *View) detailPane(c widget.Canvas, f findings.Finding, width, height int) []string {
	lines := v.detailLines(c, f, width, false)
	if room := height - 1 - len(lines); room > minChartHeight {
		lines = append(lines, v.charts(c, f, width, min(room-1, maxChartHeight))...)
		return append([]string{c.Heading(label(f), "", width)}, lines...)
	}
	lines = v.detailLines(c, f, width, true)
	whole := len(lines) < height
	for len(lines) >= height && len(f.Evidence) > 1 {
		f.Evidence = f.Evidence[:len(f.Evidence)-1]
		lines = v.detailLines(c, f, width, true)
	}
	for _, withTrend := range []bool{true, false} {
		if len(lines) >= height {
			f.Cause = ""
			lines = v.detailLines(c, f, width, withTrend)
		}
	}
	return draw.Head(append([]string{c.Heading(label(f), draw.When(!whole, "enter shows all"), width)}, lines...), height)
}

func (v *View) detailLines(c widget.Canvas, f findings.Finding, width int, withTrend bool) []string {
	const jobsLabel = "running" // this row is replaced by one that also has the jobs' names
	rows := slices.DeleteFunc(describe.Finding(f, c.Now), func(row describe.Row) bool { return row.Label == jobsLabel })
	if trends := v.trends(f); withTrend && len(trends) > 0 {
		var curves []string
		for i, chart := range trends {
			look := []lipgloss.Style{style.Severity(f.Severity), style.Active}[i]
			curves = append(curves, look.Render(c.Curve(chart, min(len(chart.Values), (width-12)/len(trends)-20)))+" "+chart.Title)
		}
		rows = slices.Insert(rows, 1, describe.Row{Label: "trend", Value: strings.Join(curves, "  ")})
	}
	rows.Add(jobsLabel, v.affectedJobs(f))
	return append(widget.Paragraph(style.Alarm(f.Severity), text.Clean(f.Summary), width), c.Facts(rows, width)...)
}

// trends returns the chart of a finding's level and, if that is known, the chart of its peers' on the same scale.
func (v *View) trends(f findings.Finding) (charts []plot.Chart) {
	if len(f.Trend) < 2 || slices.Max(f.Trend) <= 0 {
		return nil
	}
	unit := func(level float64) string { return checks.FormatLevel(f.Code, level) }
	peers := v.nodeMap.PeerTrends[f.Code]
	peers = peers[max(0, len(peers)-len(f.Trend)):]
	top := float64(slices.Max(slices.Concat(f.Trend, peers)))
	charts = append(charts, describe.TrendChart("here", f.Trend, top, unit, time.Duration(len(f.Trend))*trendStep))
	if len(peers) > 0 && f.Open() {
		charts = append(charts, describe.TrendChart("peers", peers, top, unit, time.Duration(len(peers))*trendStep))
	}
	return charts
}

// charts draws a blank line and a finding's trends side by side, or nothing if it has none.
func (v *View) charts(c widget.Canvas, f findings.Finding, width, height int) []string {
	if trends := v.trends(f); len(trends) > 0 {
		return append([]string{""}, c.Charts(trends, width, height)...)
	}
	return nil
}

// affectedJobs lists a finding's jobs with their names. An array's name is given once, after its last task.
func (v *View) affectedJobs(f findings.Finding) string {
	var items []string
	for i, ref := range f.Jobs {
		item := ref.String()
		lastOfJob := i+1 == len(f.Jobs) || f.Jobs[i+1].Job != ref.Job
		if j := v.host.Swarm().Job(ref.Job); j != nil && lastOfJob {
			item += " (" + text.Clip(j.Name, 24) + ")"
		}
		items = append(items, item)
	}
	unlisted := f.Affected - len(f.Jobs)
	return strings.Join(items, ", ") + draw.When(unlisted > 0, fmt.Sprintf(" and %d more", unlisted))
}
