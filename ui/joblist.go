package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
	"hecate/ui/internal/draw"
)

// jobList is the table of jobs.
type jobList struct {
	console  *console
	cursor   cursor[job.ID]
	filter   string
	order    int // in jobOrders
	ranked   []ranked
	madeFrom struct {
		rev, order int
		filter     string
	}
}

// ranked is a job with what it is sorted by.
type ranked struct {
	number int64
	word   string
	id     job.ID
}

// jobOrders are the ways to sort jobs: by a number, then a word. Ties go to the newest.
var jobOrders = []struct {
	name string
	rank func(j *clientapi.Job, now time.Time) (int64, string)
}{
	{"active first", func(j *clientapi.Job, _ time.Time) (int64, string) { return min(stage(j), 2) / 2, "" }},
	{"newest first", func(*clientapi.Job, time.Time) (int64, string) { return 0, "" }},
	{"by state and place in line", func(j *clientapi.Job, _ time.Time) (int64, string) {
		return stage(j)<<32 + int64(cmp.Or(j.Place, far)), ""
	}},
	{"longest first", func(j *clientapi.Job, now time.Time) (int64, string) {
		elapsed, _ := j.Elapsed(now)
		return -int64(elapsed), ""
	}},
	{"by node", func(j *clientapi.Job, _ time.Time) (int64, string) { return 0, j.Node }},
	{"by type", func(j *clientapi.Job, _ time.Time) (int64, string) { return 0, j.Type }},
}

var stages = []job.State{job.Running, job.Queued, job.Failed, job.Timeout, job.Lost, job.Rejected, job.Expired, job.Cancelled, job.Done}

// stage ranks states: running, queued, then the endings with the bad ones first.
func stage(j *clientapi.Job) int64 { return int64(slices.Index(stages, j.State)) }

func (l *jobList) nextOrder() { l.order = (l.order + 1) % len(jobOrders) }

func (l *jobList) sync() {
	m := &l.console.swarm
	if l.madeFrom.rev == m.jobsRev && l.madeFrom.filter == l.filter && l.madeFrom.order == l.order {
		return
	}
	l.madeFrom.rev, l.madeFrom.filter, l.madeFrom.order = m.jobsRev, l.filter, l.order
	wanted, rank := strings.Fields(strings.ToLower(l.filter)), jobOrders[l.order].rank
	l.ranked = l.ranked[:0]
	for _, j := range slices.Backward(m.byAge) {
		if len(wanted) > 0 && j.words == "" {
			j.words = wordsOf(j.Ref.String(), j.Type, string(j.State), j.Node, j.Account, j.Name)
		}
		if hasAll(j.words, wanted) {
			number, word := rank(&j.Job, l.console.now)
			l.ranked = append(l.ranked, ranked{number, word, j.Ref.Job})
		}
	}
	slices.SortFunc(l.ranked, func(a, b ranked) int { // at once if they are in order, as they mostly are
		if a.number != b.number {
			return cmp.Compare(a.number, b.number)
		}
		return cmp.Or(strings.Compare(a.word, b.word), cmp.Compare(b.id, a.id))
	})
	ids := l.cursor.ids[:0]
	for i := range l.ranked {
		ids = append(ids, l.ranked[i].id)
	}
	l.cursor.set(ids)
}

func (l *jobList) len() int {
	l.sync()
	return len(l.cursor.ids)
}

func (l *jobList) current() (clientapi.Job, bool) {
	l.sync()
	if id, ok := l.cursor.current(); ok {
		return *l.console.swarm.jobs[id], true
	}
	return clientapi.Job{}, false
}

func (l *jobList) scroll(rows int) {
	l.sync()
	l.cursor.move(rows)
}

// choose selects a job that has just been submitted, which the mirror may not have yet.
func (l *jobList) choose(j clientapi.Job) {
	if l.console.swarm.jobs[j.Ref.Job] == nil && l.console.swarm.connected {
		l.console.swarm.apply(clientapi.Update{Jobs: []clientapi.Job{j}})
	}
	l.filter = ""
	l.sync()
	l.cursor.choose(j.Ref.Job)
}

const whyColumn = 11

func jobColumns(width int) []draw.Column {
	columns := []draw.Column{
		{Title: "ID", Right: true},
		{Title: "TYPE", Most: 16, Drop: 1, Sparse: true},
		{Title: "JOB", Most: 12, Drop: 5},
		{Title: "STATE", Least: 7},
		{Title: "NODE", Most: 14, Drop: 4},
		{Title: "PRIO", Right: true, Drop: 2, Sparse: true},
		{Title: "ACCOUNT", Most: 12, Drop: 1, Sparse: true},
		{Title: "SUBMITTED", Right: true, Drop: 1, Sparse: true},
		{Title: "WAIT", Right: true, Drop: 1, Sparse: true},
		{Title: "TRAVEL", Right: true, Drop: 1, Sparse: true},
		{Title: "TIME", Right: true, Least: 5, Drop: 3},
		{Title: "WHY", Least: min(32, width/2-3)},
	}
	if width >= roomy {
		columns[2].Most, columns[whyColumn].Least = width/4, 45
	}
	return columns
}

func (l *jobList) cells(j *clientapi.Job, width int) []string {
	jobType, name, priority := when(j.Type != route.DefaultType, j.Type), j.Name, ""
	if width < roomy {
		jobType, name = "", cmp.Or(jobType, name)
	}
	if j.Priority != 0 {
		priority = strconv.Itoa(j.Priority)
	}
	state := jobStyle(j.State)
	if j.ResultsWaiting && j.State == job.Done {
		state = waiting
	}
	var account, submitted, wait, travel string
	if width >= wide {
		account, submitted, wait, travel = text.Clean(j.Account), describe.Clock(j.Submitted, l.console.now), span(j.Wait), span(j.Travel)
	}
	return []string{
		j.Ref.String(), jobType, text.Clean(name), state.Render(string(j.State)), l.where(j), priority, account, submitted, wait, travel,
		describe.Elapsed(*j, l.console.now), l.progress(j) + describe.Reason(*j, l.console.now) + text.Clean(strings.Join(append([]string{""}, j.Notes...), "; ")),
	}
}

func span(d *time.Duration) string {
	if d == nil {
		return ""
	}
	return units.Duration(*d)
}

// progress is a bar for an array or a transfer that is under way.
func (l *jobList) progress(j *clientapi.Job) string {
	var fraction float64
	switch {
	case j.Transfer != nil:
		fraction = float64(j.Transfer.Done) / float64(j.Transfer.Total)
	case j.Tasks != nil && j.State == job.Running:
		fraction = float64(j.Tasks.Ended) / float64(j.Tasks.Size)
	default:
		return ""
	}
	filled, empty := l.console.Bar(fraction, 8)
	return active.Render(filled) + faint.Render(empty) + " "
}

// where gives a job's node or, while it waits, its place and estimated start: "#2 ~4m".
func (l *jobList) where(j *clientapi.Job) string {
	if j.Place == 0 && j.Start.IsZero() {
		return cmp.Or(j.Node, "-")
	}
	return waiting.Render(cmp.Or(when(j.Place == 0, "Slurm"), "#"+strconv.Itoa(j.Place)) + when(!j.Start.IsZero(), " ~"+units.Age(max(time.Second, j.Start.Sub(l.console.now)))))
}

func (l *jobList) draw(width, height int, focused bool) []string {
	c := l.console
	lines := []string{c.rule("Jobs", l.note(), width)}
	if l.len() == 0 {
		return append(lines, paragraph(faint, l.emptiness(), width)...)
	}
	table, cut := l.table(width, height-1, focused)
	if j, _ := l.current(); cut && height >= 6 { // the selected job's reason, whole
		whole := c.Clip(paragraph(plain, text.Clean(strings.Join(append([]string{j.Ref.String() + ": " + describe.Why(j, c.now)}, j.Notes...), "; ")), width), width, height/3)
		table, _ = l.table(width, height-1-len(whole), focused)
		table = append(draw.Fill(table, height-1-len(whole)), whole...)
	}
	return append(lines, table...)
}

// table also reports whether the selected job's reason did not fit.
func (l *jobList) table(width, height int, focused bool) (lines []string, cut bool) {
	var rows [][]string
	for _, id := range l.cursor.window(height - 1) {
		rows = append(rows, l.cells(l.console.swarm.jobs[id], width))
	}
	chosen := l.cursor.index - l.cursor.top
	lines, widths := l.console.table(jobColumns(width), rows, width, chosen, focused)
	return lines, chosen >= 0 && chosen < len(rows) && draw.Width(rows[chosen][whyColumn]) > widths[whyColumn]
}

func (l *jobList) note() string {
	var parts []string
	if l.filter != "" {
		parts = append(parts, fmt.Sprintf("matching %q", l.filter))
	}
	if l.order != 0 {
		parts = append(parts, jobOrders[l.order].name)
	}
	if l.len() > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d", l.cursor.index+1, l.len()))
	}
	return strings.Join(parts, ", ")
}

func (l *jobList) emptiness() string {
	switch c := l.console; {
	case !c.swarm.loaded:
		return "Waiting for the coordinator."
	case l.filter != "":
		return "No job matches the filter; esc clears it."
	case c.readOnly:
		return "No jobs yet."
	case len(c.swarm.nodes) == 1:
		return "No jobs yet: s submits one. For more nodes, a adds any machine that you can SSH into."
	}
	return "No jobs yet: s submits one."
}

// jobsView is the job list on its own.
type jobsView struct{ console *console }

func (*jobsView) scope() scope      { return inJobs }
func (v *jobsView) scroll(rows int) { v.console.jobs.scroll(rows) }

func (v *jobsView) draw(width, height int) []string {
	return draw.Fill(v.console.jobs.draw(width, height, true), height)
}
