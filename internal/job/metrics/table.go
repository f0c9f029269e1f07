package metrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/job"
	"hecate/internal/job/array"
)

// Table holds the numbers of an array's tasks. A task that has reported none is absent.
type Table map[job.Task]Values

// Names lists the metrics, in the order in which the tasks first have them.
func (t Table) Names() (names []string) {
	for _, task := range slices.Sorted(maps.Keys(t)) {
		for _, value := range t[task] {
			if len(names) < maxValues && !slices.Contains(names, value.Name) {
				names = append(names, value.Name)
			}
		}
	}
	return names
}

// Cells returns a task's value of each named metric as text, with "-" for one that it lacks.
func (t Table) Cells(task job.Task, names []string) (cells []string) {
	for _, name := range names {
		if number, ok := t[task].Get(name); ok {
			cells = append(cells, Format(number))
		} else {
			cells = append(cells, "-")
		}
	}
	return cells
}

// Row is what a task can be sorted by, beside its metrics.
type Row struct {
	Task   job.Task
	Params array.Params
}

// Compare orders two tasks by a metric, or else by a parameter.
func (t Table) Compare(o Order, a, b Row) int {
	x, xText := t.key(o.Name, a)
	y, yText := t.key(o.Name, b)
	if o.Descending {
		xText, yText = yText, xText
	}
	return cmp.Or(o.compare(x, y), strings.Compare(xText, yText), cmp.Compare(a.Task, b.Task))
}

func (t Table) key(name string, row Row) (number float64, text string) {
	if number, ok := t[row.Task].Get(name); ok {
		return number, ""
	}
	for _, param := range row.Params {
		if param.Name != name {
			continue
		}
		if number, err := strconv.ParseFloat(param.Value, 64); err == nil {
			return number, ""
		}
		text = param.Value
	}
	return math.NaN(), text
}
