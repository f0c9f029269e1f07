package metrics_test

import (
	"fmt"
	"slices"
	"testing"

	"hecate/internal/job"
	"hecate/internal/job/metrics"
)

func TestParseTakesTheNumbersInOrder(t *testing.T) {
	const file = "\ufeff{\"z\": 1e-3, \"NaN\": \"say NaN\",\r\n " +
		"\"a\": NaN, \"i\": -Infinity, \"in\": {\"n\": 1}, \"ok\": true}"
	if values, err := metrics.Parse([]byte(file)); fmt.Sprint(values) != "[{z 0.001} {a NaN} {i -Inf}]" {
		t.Errorf("got %v, %v", values, err)
	}
	for _, bad := range []string{"", "[1]", `{"a": 1`, "a,b"} {
		if _, err := metrics.Parse([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTasksWithoutANumberComeLastInEitherOrder(t *testing.T) {
	diverged, _ := metrics.Parse([]byte(`{"loss": NaN}`))
	table := metrics.Table{1: diverged, 3: {{Name: "loss", Number: 10}}, 4: {{Name: "loss", Number: 9}}}
	for order, want := range map[string][]job.Task{"loss": {4, 3, 1, 2}, "-loss": {3, 4, 1, 2}, "": {1, 2, 3, 4}} {
		tasks := []job.Task{4, 3, 2, 1}
		slices.SortFunc(tasks, func(a, b job.Task) int {
			return table.Compare(metrics.ParseOrder(order), metrics.Row{Task: a}, metrics.Row{Task: b})
		})
		if !slices.Equal(tasks, want) {
			t.Errorf("by %q: got %v, want %v", order, tasks, want)
		}
	}
}
