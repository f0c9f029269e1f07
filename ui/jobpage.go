package ui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/draw"
)

// jobPage shows a job's details, and what each step of routing made of each node.
type jobPage struct {
	console *console
	detail  clientapi.JobDetail
	err     error
	askedAt time.Time
	asked   int // the mirror's revision then
	busy    bool
	page
}

func (c *console) openJob() {
	j, _ := c.job()
	c.open(&jobPage{console: c, detail: clientapi.JobDetail{Job: j}})
}

func (*jobPage) scope() scope { return inJob }

func (p *jobPage) job() clientapi.Job { return p.detail.Job }

// refresh asks again when any job has changed, and each second while this one is active.
func (p *jobPage) refresh() tea.Cmd {
	c := p.console
	stale := p.asked != c.swarm.jobsRev || !p.detail.Settled() && c.now.Sub(p.askedAt) > 900*time.Millisecond
	if p.busy || !stale {
		return nil
	}
	p.asked, p.askedAt, p.busy = c.swarm.jobsRev, c.now, true
	return ask(c, clientapi.Show, p.detail.Ref, func(detail clientapi.JobDetail, err error) tea.Cmd {
		if p.busy, p.err = false, err; err == nil {
			p.detail = detail
		}
		return nil
	})
}

func (p *jobPage) draw(width, height int) []string {
	c := p.console
	var body []string
	switch d := p.detail.Decision; {
	case p.err != nil:
		body = paragraph(bad, text.Clean(p.err.Error()), width)
	case d == nil:
		body = c.awaiting(width)
	default:
		note := "as decided"
		if p.detail.State == job.Queued {
			note = "live"
		}
		body = slices.Concat(c.facts(describe.Job(p.detail, c.now), width), []string{c.rule("Routing", note, width)}, c.verdicts(d, width))
	}
	return p.frame(c, "Job "+p.detail.Ref.String(), body, width, height)
}

var verdictColumns = []draw.Column{
	{Title: "NODE", Most: 20}, {Title: "1 FILTERS"}, {Title: "2 LIVE"}, {Title: "3 HISTORY"}, {Title: "4 PREFER"}, {Title: "DETAIL"},
}

// verdicts is a table of nodes by steps. Those that came furthest are first.
func (c *console) verdicts(d *route.Decision, width int) []string {
	lines := paragraph(decisionStyle(d.Action), text.Clean(d.Line()), width)
	if d.Undecided != "" {
		lines = append(lines, paragraph(faint, "History did not decide: "+d.Undecided, width)...)
	}
	if len(d.Verdicts) == 0 {
		return lines
	}
	progress := func(v route.Verdict) int {
		if v.Node == d.Node {
			return far
		} else if v.Code.Never() {
			return 0
		}
		return int(v.Step)
	}
	var rows [][]string
	for _, v := range slices.SortedStableFunc(slices.Values(d.Verdicts), func(a, b route.Verdict) int { return progress(b) - progress(a) }) {
		row := []string{v.Node}
		for _, step := range describe.Steps(d, v) {
			row = append(row, stepStyle(step, v.Code).Render(step))
		}
		rows = append(rows, append(row, text.Clean(v.Detail)))
	}
	return slices.Concat(lines, []string{""}, c.wrappedTable(verdictColumns, rows, width))
}

// wrappedTable wraps the last column, or puts it on lines of its own if it has little room.
func (c *console) wrappedTable(columns []draw.Column, rows [][]string, width int) []string {
	const least = 24
	widths, last := draw.Widths(columns, rows, width-2), len(columns)-1
	room := widths[last]
	if room < least {
		widths[last] = 0
	}
	lines := []string{" " + faint.Render(c.Row(columns, widths, draw.Titles(columns)))}
	for _, row := range rows {
		rest, indent := draw.Wrap(row[last], width-5), 3
		if room >= least {
			rest, indent = draw.Wrap(row[last], room), width-1-room
			row[last], rest = rest[0], rest[1:]
		}
		lines = append(lines, " "+c.Row(columns, widths, row))
		for _, line := range rest {
			lines = append(lines, draw.Spaces(indent)+line)
		}
	}
	return lines
}

func decisionStyle(action route.Action) lipgloss.Style {
	return map[route.Action]lipgloss.Style{route.Run: good, route.Queue: strong, route.Reject: bad}[action]
}

func stepStyle(step string, code route.Code) lipgloss.Style {
	switch {
	case step != string(code), code == route.Outranked, code == route.Slower:
		return faint
	case code == route.Chosen:
		return good
	case code.Never():
		return bad
	}
	return waiting
}
