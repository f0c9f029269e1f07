package jobs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/metrics"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

const (
	// maxTasks is the most tasks that the page fetches.
	maxTasks = 2000
	// minTaskInterval is the shortest time between two fetches.
	minTaskInterval = 500 * time.Millisecond
)

// taskFilter selects tasks by their state.
type taskFilter struct {
	name   string
	states []job.State // nil matches every state
}

func (f taskFilter) matches(state job.State) bool {
	return f.states == nil || slices.Contains(f.states, state)
}

var taskFilters = []taskFilter{
	{"all", nil},
	{"unsuccessful", []job.State{job.Failed, job.Timeout, job.Lost, job.Cancelled, job.Rejected, job.Expired}},
	{"running", []job.State{job.Running}},
}

// TaskPage lists the tasks of an array.
type TaskPage struct {
	host   screen.Host
	array  clientapi.Job
	filter int // an index of taskFilters
	tasks  map[job.Task]clientapi.Job
	cursor widget.Cursor[job.Task]

	askedAt  time.Time
	askedRev int // the mirror's JobsRev at askedAt; zero forces a fetch
	inFlight bool

	ranking
}

// SelectedJob returns the selected task, or the array while no task is listed.
func (p *TaskPage) SelectedJob() (clientapi.Job, bool) {
	if task, ok := p.cursor.Current(); ok {
		return p.tasks[task], true
	}
	return p.array, true
}

// Scroll implements screen.Scroller.
func (p *TaskPage) Scroll(rows int) { p.cursor.Move(rows) }

// Click implements screen.Clicker.
func (p *TaskPage) Click(_, y int) bool { return p.cursor.Click(y - 3) }

// OpenArray opens the page of the array as a whole.
func (p *TaskPage) OpenArray() { openPage(p.host, p.array) }

// NextFilter switches between all, unsuccessful and running tasks.
func (p *TaskPage) NextFilter() {
	p.filter = (p.filter + 1) % len(taskFilters)
	p.askedRev, p.askedAt = 0, time.Time{}
	p.setTasks(p.tasks)
}

// setTasks replaces the listed tasks. It applies the filter again, because the user may have changed the filter since
// the tasks were requested.
func (p *TaskPage) setTasks(tasks map[job.Task]clientapi.Job) {
	maps.DeleteFunc(tasks, func(_ job.Task, j clientapi.Job) bool { return !taskFilters[p.filter].matches(j.State) })
	p.tasks = tasks
	p.cursor.Set(slices.SortedFunc(maps.Keys(tasks), func(a, b job.Task) int {
		return p.metrics.Compare(p.order,
			metrics.Row{Task: a, Params: tasks[a].Params}, metrics.Row{Task: b, Params: tasks[b].Params})
	}))
}

// noTaskMatches checks the filter against the array's own counts, because the fetched list may be older.
func (p *TaskPage) noTaskMatches() bool {
	for state, count := range p.array.Tasks.Counts {
		if count > 0 && taskFilters[p.filter].matches(state) {
			return false
		}
	}
	return true
}

// Refresh fetches the tasks again when any job has changed.
func (p *TaskPage) Refresh() {
	swarm, now := p.host.Swarm(), p.host.Now()
	if row := swarm.Job(p.array.Ref.Job); row != nil {
		p.array = *row
	}
	if !p.array.State.Ended() && now.Sub(p.readAt) > metricsInterval {
		p.refreshMetrics()
	}
	if p.inFlight || p.askedRev == swarm.JobsRev || now.Sub(p.askedAt) < minTaskInterval {
		return
	}
	p.askedRev, p.askedAt = swarm.JobsRev, now
	p.inFlight = true
	query := clientapi.JobQuery{Ref: new(p.array.Ref), States: taskFilters[p.filter].states, Limit: maxTasks}
	p.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		tasks, err := fetchTasks(ctx, coordinator, query)
		return func() {
			p.inFlight = false
			if err != nil {
				p.askedRev = 0
				screen.Fail(p.host, err)
				return
			}
			p.setTasks(tasks)
			p.refreshMetrics()
		}
	})
}

func fetchTasks(ctx context.Context, c *client.Client, query clientapi.JobQuery) (map[job.Task]clientapi.Job, error) {
	tasks := map[job.Task]clientapi.Job{}
	err := client.Each(ctx, c, clientapi.Jobs, query, func(batch []clientapi.Job) error {
		for _, task := range batch {
			tasks[task.Ref.Task] = task
		}
		return nil
	})
	return tasks, err
}

var taskColumns = []draw.Column{
	{Title: "TASK", Right: true},
	{Title: "STATE", Min: 7},
	{Title: "NODE", Max: 14},
	{Title: "TIME", Right: true, Min: 5, Drop: 1},
}

// columnsFor returns the page's columns. On a narrow screen the later metrics go first.
func columnsFor(hasParams bool, metricNames []string, width int) []draw.Column {
	columns := slices.Clone(taskColumns)
	if hasParams {
		columns = append(columns, draw.Column{Title: "PARAMS", Max: width * 2 / 5})
	}
	for i, name := range metricNames {
		column := draw.Column{Title: text.Clean(name), Right: true, Max: 20}
		if i > 0 {
			column.Drop = 1 + len(metricNames) - i
		}
		columns = append(columns, column)
	}
	why := draw.Column{Title: "WHY", Min: 20}
	if hasParams {
		why.Min = 8
	}
	return append(columns, why)
}

// Scope implements screen.Screen.
func (*TaskPage) Scope() keymap.Scope { return keymap.TaskPage }

// Draw implements screen.Screen.
func (p *TaskPage) Draw(c widget.Canvas, width, height int) []string {
	filterName := taskFilters[p.filter].name

	note := filterName + draw.When(len(p.tasks) == maxTasks, fmt.Sprintf(", the first %d", maxTasks)) + p.note()
	title := "Tasks of job " + p.array.Ref.String() + ": "
	title += text.Clean(text.Clip(p.array.Name, max(10, min(width/2, width-len(title+note)-12))))
	lines := []string{
		c.Heading(title, note, width),
		" " + progressBar(c, &p.array) + describe.Why(p.array, c.Now),
	}
	var rows [][]string
	window := p.cursor.Window(height - 3)
	hasParams := len(window) > 0 && p.tasks[window[0]].Params != nil
	names := p.shownNames()
	for _, task := range window {
		j := p.tasks[task]
		row := []string{
			j.Ref.String(),
			style.Job(j.State).Render(string(j.State)),
			cmp.Or(j.Where(), "-"),
			describe.Elapsed(j, c.Now),
		}
		if hasParams {
			row = append(row, describe.Params(j.Params))
		}
		rows = append(rows, append(append(row, p.metrics.Cells(task, names)...), text.Clean(j.Reason)))
	}
	table, _ := c.List(columnsFor(hasParams, names, width), rows, width, p.cursor.Selection(true))
	if len(rows) == 0 && p.noTaskMatches() {
		table = widget.Paragraph(style.Faint, "No task is "+filterName+"; f lists others.", width)
	}
	return draw.Fill(append(lines, table...), height)
}
