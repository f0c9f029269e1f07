package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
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

// detailPane draws a finding in at most height lines. To keep the advice visible, it leaves out evidence first, and
// then the trend and the cause.
func (v *View) detailPane(c widget.Canvas, f findings.Finding, width, height int) []string {
	lines := v.detailLines(c, f, width)
	for len(lines) >= height && len(f.Evidence) > 1 {
		f.Evidence = f.Evidence[:len(f.Evidence)-1]
		lines = v.detailLines(c, f, width)
	}
	if len(lines) >= height {
		f.Trend = nil
		f.Cause = ""
		lines = v.detailLines(c, f, width)
	}
	heading := c.Heading(label(f), draw.When(len(lines) >= height, "enter shows all"), width)
	return draw.Head(append([]string{heading}, lines...), height)
}

func (v *View) detailLines(c widget.Canvas, f findings.Finding, width int) []string {
	const jobsLabel = "running" // this row is replaced by one that also has the jobs' names
	rows := slices.DeleteFunc(describe.Finding(f, c.Now), func(row describe.Row) bool { return row.Label == jobsLabel })
	if plot := trendPlot(c, f, width); plot != "" {
		rows = slices.Insert(rows, 1, describe.Row{Label: "trend", Value: plot})
	}
	rows.Add(jobsLabel, v.affectedJobs(f))
	return append(widget.Paragraph(style.Alarm(f.Severity), text.Clean(f.Summary), width), c.Facts(rows, width)...)
}

// trendPlot returns a sparkline that is scaled to the trend's peak, or "" if there is nothing to plot.
func trendPlot(c widget.Canvas, f findings.Finding, width int) string {
	if len(f.Trend) < 2 {
		return ""
	}
	peak := slices.Max(f.Trend)
	if peak <= 0 {
		return ""
	}
	scaled := make([]float32, len(f.Trend))
	for i, level := range f.Trend {
		scaled[i] = level / peak
	}
	plot := style.Severity(f.Severity).Render(c.Spark(scaled, min(len(scaled), max(10, width-30))))
	return plot + style.Faint.Render(" over "+units.Duration(time.Duration(len(scaled))*trendStep))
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
