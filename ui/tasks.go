package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// tasksListed bounds the tasks that are asked for at once.
const tasksListed = 2000

// taskKind is a choice of which tasks to list.
type taskKind struct {
	name   string
	states []job.State // nil for any
}

func (k taskKind) has(state job.State) bool {
	return k.states == nil || slices.Contains(k.states, state)
}

var taskKinds = []taskKind{
	{"all", nil},
	{"unsuccessful", []job.State{job.Failed, job.Timeout, job.Lost, job.Cancelled, job.Rejected, job.Expired}},
	{"running", []job.State{job.Running}},
}

// taskPage lists the tasks of an array.
type taskPage struct {
	console *console
	array   clientapi.Job
	kind    int
	tasks   map[job.Task]clientapi.Job
	cursor  cursor[job.Task]

	asked   int // the mirror's revision then
	askedAt time.Time
	busy    bool
}

// openDetails opens a job's details or, for an array, its tasks.
func (c *console) openDetails() {
	if j, _ := c.job(); j.Tasks != nil {
		c.open(&taskPage{console: c, array: j})
	} else {
		c.openJob()
	}
}

// openOutput opens a job's log. An array has one for each task.
func (c *console) openOutput() {
	if j, _ := c.job(); j.Tasks != nil {
		c.openDetails()
	} else {
		c.openLog()
	}
}

func (*taskPage) scope() scope      { return inTasks }
func (p *taskPage) scroll(rows int) { p.cursor.move(rows) }

// job returns the selected task, or the array while none is listed.
func (p *taskPage) job() clientapi.Job {
	if task, ok := p.cursor.current(); ok {
		return p.tasks[task]
	}
	return p.array
}

func (p *taskPage) nextKind() tea.Cmd {
	p.kind, p.asked, p.askedAt = (p.kind+1)%len(taskKinds), 0, time.Time{}
	p.list(p.tasks)
	return nil
}

// list shows those of tasks that are of the chosen kind, whichever kind they were fetched for.
func (p *taskPage) list(tasks map[job.Task]clientapi.Job) {
	maps.DeleteFunc(tasks, func(_ job.Task, j clientapi.Job) bool { return !taskKinds[p.kind].has(j.State) })
	p.tasks = tasks
	p.cursor.set(slices.Sorted(maps.Keys(tasks)))
}

// none goes by the array's own counts, as the list may lag behind them.
func (p *taskPage) none() bool {
	for state, count := range p.array.Tasks.Counts {
		if count > 0 && taskKinds[p.kind].has(state) {
			return false
		}
	}
	return true
}

func (p *taskPage) openArray() tea.Cmd {
	p.console.open(&jobPage{console: p.console, detail: clientapi.JobDetail{Job: p.array}})
	return nil
}

func (p *taskPage) refresh() tea.Cmd {
	c := p.console
	if row := c.swarm.jobs[p.array.Ref.Job]; row != nil {
		p.array = *row
	}
	if p.busy || p.asked == c.swarm.jobsRev || c.now.Sub(p.askedAt) < 500*time.Millisecond {
		return nil
	}
	p.asked, p.askedAt, p.busy = c.swarm.jobsRev, c.now, true
	query := clientapi.JobQuery{Ref: new(p.array.Ref), States: taskKinds[p.kind].states, Limit: tasksListed}
	return func() tea.Msg {
		tasks := map[job.Task]clientapi.Job{}
		err := client.Each(c.ctx, c.client, clientapi.Jobs, query, func(batch []clientapi.Job) error {
			for _, task := range batch {
				tasks[task.Ref.Task] = task
			}
			return nil
		})
		return result(func() tea.Cmd {
			if p.busy = false; err != nil {
				p.asked = 0
				c.fail(err)
			} else {
				p.list(tasks)
			}
			return nil
		})
	}
}

var taskColumns = []draw.Column{
	{Title: "TASK", Right: true}, {Title: "STATE", Least: 7}, {Title: "NODE", Most: 14}, {Title: "TIME", Right: true, Least: 5, Drop: 1}, {Title: "WHY", Least: 20},
}

func (p *taskPage) draw(width, height int) []string {
	c := p.console
	note := taskKinds[p.kind].name + when(len(p.tasks) == tasksListed, fmt.Sprintf(", the first %d", tasksListed))
	lines := []string{
		c.rule(text.Clean("Tasks of job "+p.array.Ref.String()+": "+text.Clip(p.array.Name, width/2)), note, width),
		" " + c.jobs.progress(&p.array) + describe.Why(p.array, c.now),
	}
	var rows [][]string
	for _, task := range p.cursor.window(height - 3) {
		j := p.tasks[task]
		rows = append(rows, []string{j.Ref.String(), jobStyle(j.State).Render(string(j.State)), cmp.Or(j.Node, "-"), describe.Elapsed(j, c.now), text.Clean(j.Reason)})
	}
	table, _ := c.table(taskColumns, rows, width, p.cursor.index-p.cursor.top, true)
	if len(rows) == 0 && p.none() {
		table = paragraph(faint, "No task is "+taskKinds[p.kind].name+"; f lists others.", width)
	}
	return draw.Fill(append(lines, table...), height)
}
