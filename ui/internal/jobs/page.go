package jobs

import (
	"math"
	"slices"
	"time"

	"github.com/charmbracelet/lipgloss"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Page shows a job's details, and each node's verdict at each step of routing.
type Page struct {
	widget.Page
	// Detail is the coordinator's last answer. Before the first answer only its Job is set.
	Detail clientapi.JobDetail

	host     screen.Host
	err      error
	askedAt  time.Time
	askedRev int // the mirror's JobsRev at askedAt
	inFlight bool
}

// OpenDetails opens a job's page or, for an array, the list of its tasks.
func OpenDetails(h screen.Host, j clientapi.Job) {
	if j.Tasks != nil {
		h.Open(&TaskPage{host: h, array: j})
	} else {
		openPage(h, j)
	}
}

func openPage(h screen.Host, j clientapi.Job) {
	h.Open(&Page{host: h, Detail: clientapi.JobDetail{Job: j}})
}

// SelectedJob implements screen.JobSelector.
func (p *Page) SelectedJob() (clientapi.Job, bool) { return p.Detail.Job, true }

// Refresh fetches the details again when any job has changed, and once a second until this job has settled.
func (p *Page) Refresh() {
	rev, now := p.host.Swarm().JobsRev, p.host.Now()
	stale := p.askedRev != rev || !p.Detail.Settled() && now.Sub(p.askedAt) > 900*time.Millisecond
	if p.inFlight || !stale {
		return
	}
	p.askedRev, p.askedAt = rev, now
	p.inFlight = true
	screen.Ask(p.host, clientapi.Show, p.Detail.Ref, func(detail clientapi.JobDetail, err error) {
		p.inFlight = false
		p.err = err
		if err == nil {
			p.Detail = detail
		}
	})
}

// Scope implements screen.Screen.
func (*Page) Scope() keymap.Scope { return keymap.JobPage }

// Draw implements screen.Screen.
func (p *Page) Draw(c widget.Canvas, width, height int) []string {
	return p.Frame(c, "Job "+p.Detail.Ref.String(), p.body(c, width), width, height)
}

func (p *Page) body(c widget.Canvas, width int) []string {
	if p.err != nil {
		return widget.Error(p.err, width)
	}
	if p.Detail.Decision == nil {
		return screen.Loading(p.host, width)
	}
	note := "as decided"
	if p.Detail.State == job.Queued && p.Detail.Decision.Action != route.Run {
		note = "live"
	}
	return slices.Concat(
		c.Facts(describe.Job(p.Detail, c.Now), width),
		[]string{c.Heading("Routing", note, width)},
		routing(c, p.Detail.Decision, width),
	)
}

var verdictColumns = []draw.Column{
	{Title: "NODE", Max: 20},
	{Title: "1 FILTERS"},
	{Title: "2 LIVE"},
	{Title: "3 HISTORY"},
	{Title: "4 PREFER"},
	{Title: "DETAIL"},
}

// routing draws the decision line, and a table with a row for each node and a column for each step.
func routing(c widget.Canvas, d *route.Decision, width int) []string {
	lines := widget.Paragraph(style.Decision(d.Action), text.Clean(d.Line()), width)
	if d.Undecided != "" {
		lines = append(lines, widget.Paragraph(style.Faint, "History did not decide: "+d.Undecided, width)...)
	}
	if len(d.Verdicts) == 0 {
		return lines
	}
	var rows [][]string
	for _, v := range sortedVerdicts(d) {
		row := []string{v.Node}
		for _, step := range describe.Steps(d, v) {
			row = append(row, stepStyle(step, v.Code).Render(step))
		}
		rows = append(rows, append(row, text.Clean(v.Detail)))
	}
	return slices.Concat(lines, []string{""}, c.WrappedTable(verdictColumns, rows, width))
}

// sortedVerdicts puts the chosen node first, then the nodes that passed the most steps, and last the nodes that can
// never run the job.
func sortedVerdicts(d *route.Decision) []route.Verdict {
	rank := func(v route.Verdict) int {
		switch {
		case v.Node == d.Node || v.Code == route.Chosen:
			return math.MaxInt32
		case v.Code.Never():
			return 0
		}
		return int(v.Step)
	}
	return slices.SortedStableFunc(slices.Values(d.Verdicts), func(a, b route.Verdict) int { return rank(b) - rank(a) })
}

// stepStyle colours the cell that holds a node's verdict, and dims the other cells of its row.
func stepStyle(cell string, code route.Code) lipgloss.Style {
	switch {
	case cell != string(code), code == route.Outranked, code == route.Slower:
		return style.Faint
	case code == route.Chosen:
		return style.Good
	case code.Never():
		return style.Bad
	}
	return style.Waiting
}
