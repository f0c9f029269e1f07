package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/metrics"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

// ranking holds the flags of `hecate jobs` that compare an array's tasks.
type ranking struct{ file, order string }

// listRanked lists an array's tasks with their parameters and metrics.
func (a jobCommands) listRanked(ctx context.Context, query clientapi.JobQuery, r ranking) error {
	if query.Ref == nil {
		return wire.Invalid.Errorf("--metrics and --sort compare the tasks of an array; give its id")
	}
	var tasks []clientapi.Job
	err := client.Each(ctx, a.client, clientapi.Jobs, query, func(batch []clientapi.Job) error {
		tasks = append(tasks, batch...)
		return nil
	})
	if err != nil {
		return err
	}
	if len(tasks) > 0 && tasks[0].Ref.Task == job.Whole {
		return wire.Invalid.Errorf("job %s is not an array, so it has no tasks to compare", query.Ref)
	}
	table, err := a.readMetrics(ctx, query.Ref.Job, r.file)
	if err != nil {
		return err
	}
	if err := sortTasks(tasks, table, r); err != nil {
		return err
	}
	if !a.json {
		return printRanked(tasks, table, a.client)
	}
	rows := jsonout.JobsOf(tasks, a.client.Now())
	for i := 0; r.file != "" && i < len(rows); i++ {
		rows[i].Metrics = jsonout.MetricsOf(table[tasks[i].Ref.Task])
	}
	return printJSON(rows)
}

// readMetrics returns each task's numbers, and says which files could not be read.
func (a jobCommands) readMetrics(ctx context.Context, id job.ID, file string) (metrics.Table, error) {
	if file == "" {
		return metrics.Table{}, nil
	}
	table, unread, err := a.client.Metrics(ctx, id, file, nil)
	const maxNotices = 5
	for _, task := range slices.Sorted(maps.Keys(unread))[:min(len(unread), maxNotices)] {
		notice("task %s: %v", job.Ref{Job: id, Task: task}, unread[task])
	}
	if more := len(unread) - maxNotices; more > 0 {
		notice("nor could the files of %s be read", text.Count(more, "other task"))
	}
	if err == nil && len(table)+len(unread) == 0 {
		notice("no task of job %s has written %s", id, file)
	}
	return table, err
}

func sortTasks(tasks []clientapi.Job, table metrics.Table, r ranking) error {
	order := metrics.ParseOrder(r.order)
	if order.Name == "" || len(tasks) == 0 || r.file != "" && len(table) == 0 { // no numbers yet, so any name may be right
		return nil
	}
	known := table.Names()
	for _, param := range tasks[0].Params {
		known = append(known, param.Name)
	}
	if !slices.Contains(known, order.Name) {
		unknown := text.Unknown("metric or parameter", order.Name, slices.Compact(slices.Sorted(slices.Values(known))))
		if r.file == "" {
			return wire.Invalid.Errorf("--sort: %v; for a metric, add --metrics FILE", unknown)
		}
		return wire.Invalid.Errorf("--sort: %v", unknown)
	}
	slices.SortFunc(tasks, func(a, b clientapi.Job) int {
		return table.Compare(order,
			metrics.Row{Task: a.Ref.Task, Params: a.Params}, metrics.Row{Task: b.Ref.Task, Params: b.Params})
	})
	return nil
}

func printRanked(tasks []clientapi.Job, table metrics.Table, c *client.Client) error {
	names := table.Names()
	titles, rightAligned := []string{"ID", "STATE", "NODE", "TIME", "PARAMS"}, []int{0, 3}
	for _, name := range names {
		rightAligned = append(rightAligned, len(titles))
		titles = append(titles, strings.TrimSpace(text.Clean(name)))
	}
	rows := [][]string{titles}
	for _, j := range tasks {
		row := []string{
			j.Ref.String(), string(j.State), cmp.Or(j.Where(), "-"), describe.Elapsed(j, c.Now()),
			cmp.Or(describe.Params(j.Params), "-"),
		}
		rows = append(rows, append(row, table.Cells(j.Ref.Task, names)...))
	}
	return printTable(rows, rightAligned...)
}
