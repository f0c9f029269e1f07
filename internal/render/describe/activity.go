package describe

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/plot"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Glance lists what matters most of a job beside its reason, for a small pane. The advice comes first.
func Glance(d clientapi.JobDetail, now time.Time) (rows Rows) {
	for _, advice := range Advice(d) {
		rows.Add("advice", advice)
	}
	rows.Add("checkpoint", checkpoint(d, now))
	rows.Add("port", Ports(d.Job))
	if len(d.Gang.Nodes) > 1 {
		rows.Add("ranks", "on "+text.Ranges(d.Gang.Nodes))
	}
	rows.imbalance(d)
	if d.Tasks != nil && d.Tasks.Grid {
		rows.Add("sweep", text.Count(int(d.Tasks.Size), "combination")+"; enter ranks them by their metrics")
	}
	rows.taskTimes(d.Spread)
	if d.State.Ended() {
		rows.Add("used", used(d))
	}
	if d.State.Ended() && d.Tasks == nil {
		rows.Add("time", timing(d, now))
	}
	rows.Add("gpu", GPU(d.GPU))
	rows.Add("asked", d.Request.Options.Describe())
	if d.Request.Command != d.Name {
		rows.Add("command", d.Request.Command)
	}
	if d.Request.Client != "" {
		rows.Add("from", submitDir(d.Request))
	}
	return rows
}

func used(d clientapi.JobDetail) string {
	cpu, _ := Efficiency(d)
	switch {
	case cpu == nil:
		return ""
	case d.Usage.Memory == 0:
		return units.Percent(*cpu) + " of its cpus"
	}
	return units.Percent(*cpu) + " of its cpus, and " + units.Bytes(d.Usage.Memory) + " of memory at most"
}

// ActivityCharts plots a running attempt's CPU, memory and, if it has cards, GPU. Each title gives the latest value, and
// each axis reaches at least to what the job asked for.
func ActivityCharts(a clientapi.JobActivity, r clientapi.Request) []plot.Chart {
	if len(a.Cores) == 0 {
		return nil
	}
	bytes := func(n float64) string { return units.Bytes(int64(n)) }
	charts := []plot.Chart{
		TrendChart("cpu", a.Cores, float64(r.Options.Slots()), units.Percent, a.Span),
		TrendChart("mem", a.Memory, cmp.Or(float64(r.Options.Memory), 1.25*float64(slices.Max(a.Memory))), bytes, a.Span),
	}
	if len(a.GPU) > 0 {
		charts = append(charts, TrendChart("gpu", a.GPU, 1, units.Percent, a.Span))
	}
	return charts
}

// TrendChart plots values that cover span and end now. The axis reaches at least to top. values must not be empty.
func TrendChart(name string, values []float32, top float64, unit func(float64) string, span time.Duration) plot.Chart {
	c := plot.Chart{Title: name + " unknown", Top: top, Unit: unit, Labels: []string{"-" + units.Age(span), "", "now"}}
	for _, value := range values {
		c.Values, c.Top = append(c.Values, float64(value)), max(c.Top, float64(value))
	}
	if latest := c.Values[len(values)-1]; latest >= 0 {
		c.Title = name + " " + unit(latest)
	}
	if len(values) == len(c.Labels) { // that would make it a bar chart
		c.Labels = slices.Delete(c.Labels, 1, 2)
	}
	c.Top = cmp.Or(c.Top, 1)
	return c
}
