package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/plot"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

const (
	// restDelay is how long the selection must stay on a job before the pane asks about it.
	restDelay = 60 * time.Millisecond
	// detailPeriod is how often a running job's details are asked for again. Its log and curves come every second.
	detailPeriod = 5 * time.Second
)

// Pane shows the selected job's reason, advice, curves and the end of its log.
type Pane struct {
	// Glance is what has been fetched last. It may be about a job that is no longer selected.
	Glance Glance

	poller   screen.Poller
	askedFor version
	detailAt time.Time
	// selected is read by the request in flight, which gives up if the selection has moved on.
	selected atomic.Int64
}

// version changes whenever all that is known of a job may have changed.
type version struct {
	id      job.ID
	state   job.State
	attempt int
	settled bool
	// waitsFor is the reason of a queued job.
	waitsFor string
}

// Follow asks about j if it is newly selected or has changed, and every second while it runs.
func (p *Pane) Follow(h screen.Host, j clientapi.Job) {
	now := version{j.Ref.Job, j.State, j.Attempt, j.Settled(), draw.When(j.State == job.Queued, j.Reason)}
	p.selected.Store(int64(now.id))
	changed := now != p.askedFor
	if changed {
		p.poller.Expire()
	}
	if !changed && j.State != job.Running && p.Glance.err == nil || !p.poller.Start(h.Now(), time.Second) {
		return
	}
	moved, detail := now.id != p.askedFor.id, p.Glance.Detail
	if p.askedFor = now; changed || h.Now().Sub(p.detailAt) >= detailPeriod {
		detail, p.detailAt = nil, h.Now()
	}
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		if moved {
			time.Sleep(restDelay)
		}
		if p.selected.Load() != int64(now.id) {
			return func() { p.poller.Done(); p.askedFor = version{} }
		}
		glance := fetchGlance(ctx, coordinator, j, detail)
		return func() { p.poller.Done(); p.Glance = glance }
	})
}

// Draw draws the pane in exactly height lines. On a wide screen the log is beside the rest, and otherwise under it. A job
// that has not run has the nodes' verdicts there.
func (p *Pane) Draw(c widget.Canvas, j clientapi.Job, width, height int) []string {
	g := p.Glance
	if g.Ref != j.Ref {
		g = Glance{}
	}
	second := func(width, height int) []string { return g.log(c, j, width, height) }
	if !hasOutput(j) {
		second = func(width, height int) []string { return g.verdicts(c, j, width, height) }
	}
	if width >= widget.Medium {
		left := width / 2
		return c.SideBySide(g.summary(c, j, left, height), second(width-left-1, height), left, height)
	}
	lines := g.summary(c, j, width, height-len(second(width, height/2)))
	return draw.Fill(append(lines, second(width, height-len(lines))...), height)
}

func (g Glance) verdicts(c widget.Canvas, j clientapi.Job, width, height int) []string {
	title := "Nodes"
	if g.Detail != nil && g.Detail.Decision != nil && (j.State != job.Queued || g.Detail.Decision.Action == route.Run) {
		title = "Nodes, as they were when it was routed"
	}
	lines := []string{c.Heading(title, "enter shows each step", width)}
	if g.Detail != nil && g.Detail.Decision != nil {
		var rows describe.Rows
		for _, v := range draw.Head(sortedVerdicts(g.Detail.Decision), height) {
			rows.Add(text.Clip(text.Clean(v.Node), 20), cmp.Or(v.Detail, "fits"))
		}
		lines = append(lines, c.Facts(rows, width)...)
	}
	return draw.Head(lines, height)
}

// summary returns at most height lines. The reason has the first claim on them, then the curves, and then the facts.
func (g Glance) summary(c widget.Canvas, j clientapi.Job, width, height int) []string {
	note := string(j.State) + draw.When(j.Node != "" && j.Tasks == nil, " on "+j.Where())
	title := c.Cut(text.Clean("Job "+j.Ref.String()+": "+j.Name), max(12, width-draw.Width(note)-8))
	reason := widget.Paragraph(style.Plain, withNotes(describe.Why(j, c.Now), &j), width)
	lines := append([]string{c.Heading(title, note, width)}, c.Clip(reason, width, max(1, reasonLines(j, height)))...)

	var facts []string
	var charts []plot.Chart
	if g.err != nil {
		facts = widget.Error(g.err, width)
	} else if g.Detail != nil {
		facts = c.Facts(describe.Glance(*g.Detail, c.Now), width)
		charts = describe.ActivityCharts(g.Activity, g.Detail.Request)
	}
	room := height - len(lines)
	curves := drawCurves(c, charts, width, room-min(len(facts), room/2))
	return draw.Head(slices.Concat(lines, c.Clip(facts, width, room-len(curves)), curves), height)
}

// drawCurves draws charts one above the other or side by side if they fit, and otherwise as one line of sparklines.
func drawCurves(c widget.Canvas, charts []plot.Chart, width, height int) []string {
	const minHeight, maxHeight, minWidth = 7, 12, 20
	switch {
	case len(charts) == 0:
		return nil
	case (height-1)/len(charts) >= minHeight:
		lines := []string{""}
		for i := range charts {
			lines = append(lines, c.Charts(charts[i:i+1], width, min(maxHeight, (height-1)/len(charts)))...)
		}
		return lines
	case height > minHeight && width/len(charts) >= minWidth:
		return append([]string{""}, c.Charts(charts, width, min(maxHeight, height-1))...)
	}
	return []string{sparklines(c, charts, width)}
}

// reasonLines returns how much of a height goes to a job's reason. It matters most while the job does not run.
func reasonLines(j clientapi.Job, height int) int {
	switch {
	case !hasOutput(j):
		return height - 1
	case j.State == job.Running && j.Tasks == nil:
		return height / 4
	}
	return height / 2
}

// sparklines puts the charts on one line.
func sparklines(c widget.Canvas, charts []plot.Chart, width int) string {
	const labelWidth = 12
	each := width / len(charts)
	var line strings.Builder
	for _, chart := range charts {
		curve := c.Curve(chart, min(len(chart.Values), each-labelWidth-2))
		line.WriteString(c.Fit(" "+c.Fit(chart.Title, labelWidth)+style.Active.Render(curve), each))
	}
	return line.String()
}

func (g Glance) log(c widget.Canvas, j clientapi.Job, width, height int) []string {
	title := "Log"
	if g.LogOf.Job != 0 && g.LogOf != j.Ref {
		title = "Log of task " + g.LogOf.String()
	} else if len(j.Gang.Nodes) > 1 {
		title = "Log on " + j.Gang.Nodes[0]
	}
	lines := []string{c.Heading(title, draw.When(len(g.Log) > 0, "l shows all"), width)}
	for _, line := range g.Log[max(0, len(g.Log)-max(0, height-1)):] {
		lines = append(lines, " "+c.Cut(line, width-1)+draw.When(strings.Contains(line, "\x1b"), ansi.ResetStyle))
	}
	if len(g.Log) == 0 {
		lines = append(lines, widget.Paragraph(style.Faint, g.whyNoLog(j), width)...)
	}
	return draw.Head(lines, height)
}

func (g Glance) whyNoLog(j clientapi.Job) string {
	switch {
	case g.Ref != j.Ref:
		return "Reading."
	case g.LogOf.Job == 0:
		return "Each task has its own; enter lists them."
	case j.State.Ended():
		return "It wrote nothing."
	}
	return "No output has come yet."
}
