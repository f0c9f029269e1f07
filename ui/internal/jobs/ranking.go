package jobs

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/metrics"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
)

// metricsInterval is how often the metrics of running tasks are read again.
const metricsInterval = 5 * time.Second

// ranking is the part of a TaskPage that compares the tasks by their metrics.
type ranking struct {
	// file names the metrics. chosen is set once it has been guessed from the job's --out, or typed.
	file    string
	chosen  bool
	metrics metrics.Table
	// final holds the attempt of each task whose metrics were read after it had ended.
	final map[job.Task]int
	order metrics.Order

	readAt time.Time
	// reading is set while a read is under way, and stale if the tasks have changed meanwhile.
	reading, stale bool
}

// AskForMetrics lets the user name the file of metrics.
func (p *TaskPage) AskForMetrics() {
	dialog.OpenPrompt(p.host, dialog.PromptOptions{
		Label: "File of metrics", Value: p.file, Placeholder: "metrics.json",
		OnAccept: func(typed string) {
			p.ranking = ranking{file: strings.TrimSpace(typed), chosen: true}
			p.setTasks(p.tasks)
			p.refreshMetrics()
		},
	})
}

// NextOrder sorts the tasks by the next metric, best first, and after the last one by their numbers again.
func (p *TaskPage) NextOrder() {
	names := p.metrics.Names()
	if len(names) == 0 {
		p.AskForMetrics()
		return
	}
	if next := slices.Index(names, p.order.Name) + 1; next < len(names) {
		p.sortBy(metrics.BestFirst(names[next]))
	} else {
		p.sortBy(metrics.Order{})
	}
}

// ReverseOrder puts the other end of the metric first.
func (p *TaskPage) ReverseOrder() {
	p.sortBy(metrics.Order{Name: p.order.Name, Descending: !p.order.Descending})
}

// sortBy sorts the tasks, and selects the first.
func (p *TaskPage) sortBy(order metrics.Order) {
	p.order = order
	p.setTasks(p.tasks)
	p.cursor.Move(-len(p.tasks))
}

// note says how the tasks are sorted.
func (r *ranking) note() string {
	direction := map[bool]string{true: "highest", false: "lowest"}[r.order.Descending]
	return draw.When(r.order.Name != "", ", "+direction+" "+text.Clean(r.order.Name)+" first")
}

// shownNames lists the metrics, with the one that the tasks are sorted by first.
func (r *ranking) shownNames() []string {
	names := r.metrics.Names()
	if i := slices.Index(names, r.order.Name); i > 0 {
		return slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names
}

// guessFile returns the first result of a sweep that is a JSON file with a fixed name, or "".
func guessFile(r clientapi.Request) string {
	for _, pattern := range r.Options.Out {
		if r.TaskDirs && strings.HasSuffix(pattern, ".json") && !strings.ContainsAny(pattern, "*?[{") {
			return pattern
		}
	}
	return ""
}

// refreshMetrics reads the metrics that may have changed.
func (p *TaskPage) refreshMetrics() {
	p.readAt = p.host.Now()
	switch {
	case !p.chosen:
		p.chosen = true
		screen.Ask(p.host, clientapi.Show, p.array.Ref, func(detail clientapi.JobDetail, _ error) {
			if p.file == "" {
				p.file = guessFile(detail.Request)
				p.refreshMetrics()
			}
		})
	case p.reading:
		p.stale = true
	case p.file != "":
		p.readMetrics()
	}
}

func (p *TaskPage) readMetrics() {
	p.reading, p.stale = true, false
	known, final := metrics.Table{}, map[job.Task]int{}
	for task, j := range p.tasks {
		if j.State.Ended() {
			final[task] = j.Attempt
		}
		if p.final[task] == j.Attempt && p.metrics[task] != nil {
			known[task] = p.metrics[task]
		}
	}
	id, file := p.array.Ref.Job, p.file
	p.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		table, _, err := coordinator.Metrics(ctx, id, file, known)
		return func() {
			if file != p.file {
				return
			}
			if p.reading = false; err != nil {
				p.file = ""
				screen.Fail(p.host, err)
				return
			}
			maps.Copy(table, known)
			p.metrics, p.final = table, final
			p.setTasks(p.tasks)
			if p.stale {
				p.readMetrics()
			}
		}
	})
}
