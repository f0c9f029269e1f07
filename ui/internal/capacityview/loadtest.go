package capacityview

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/internal/capacity"
	"hecate/internal/render/describe"
	"hecate/internal/render/units"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/widget"
)

func (v *View) hasLoadTest() bool { return v.data != nil && v.data.Ramp != nil }

func (v *View) loadTestRunning() bool { return v.hasLoadTest() && !v.data.Ramp.Over }

// RequireLoadTest returns "" if there is a load test to show, and otherwise a message for the user.
func (v *View) RequireLoadTest() string {
	return draw.When(!v.hasLoadTest(), "no load test has run; `hecate loadtest` starts one")
}

// OpenLoadTest opens a page about the current or last load test.
func (v *View) OpenLoadTest() {
	test := v.data.Ramp
	dialog.OpenText(v.host, "Load test", func(c widget.Canvas, width int) []string {
		test = cmp.Or(v.data.Ramp, test) // keep the last known state if the coordinator no longer reports the test
		return loadTestLines(c, *test, width)
	})
}

func loadTestLines(c widget.Canvas, test capacity.LoadTest, width int) []string {
	const chartHeight, chartRows = 10, 2
	began := describe.Clock(test.Began, c.Now)
	var facts describe.Rows
	facts.Add("command", test.Command)
	facts.Add("began", fmt.Sprintf("%s, with %d steps of %s", began, len(test.Rates), units.Duration(test.Length)))
	facts.Add("now", draw.When(!test.Over, describe.RampProgress(test)))
	return slices.Concat(
		c.Facts(append(facts, describe.Knee(test)...), width),
		[]string{""},
		stepTable(c, test.Steps, width),
		[]string{""},
		c.ChartGrid(describe.RampCharts(test), width, chartHeight, chartRows),
	)
}

func stepTable(c widget.Canvas, steps []capacity.Step, width int) []string {
	dropOrder := []int{0, 1, 3, 0, 4, 2, 0, 5, 0} // in the order of describe.StepTitles
	var columns []draw.Column
	for i, title := range describe.StepTitles {
		columns = append(columns, draw.Column{Title: title, Right: title != "SLO", Drop: dropOrder[i]})
	}
	columns[len(columns)-1].Min = min(width/5, 16)
	var rows [][]string
	for _, step := range steps {
		rows = append(rows, describe.Step(step))
	}
	return c.Table(columns, rows, width)
}
