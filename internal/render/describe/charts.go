package describe

import (
	"math"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/render/plot"
	"hecate/internal/render/units"
)

// WaitingCurve plots the predicted wait against utilisation, and marks the current utilisation. If whatIf is not nil,
// the curve is that of whatIf, which gets a mark too.
func WaitingCurve(here capacity.Queue, whatIf *capacity.Queue) plot.Chart {
	const steps = 100
	c := plot.Chart{Title: "model: wait by load", Unit: units.Seconds, Labels: []string{"0%", "50%", "100%"}}
	c.Marks = []plot.Mark{{At: min(1, here.Utilisation()), Label: "this load"}}
	q := here
	if whatIf != nil && whatIf.Servers > 0 {
		q = *whatIf
		c.Marks = append(c.Marks, plot.Mark{At: min(1, whatIf.Utilisation()), Label: "what if"})
	}
	for i := range steps {
		q.Rate = q.RateAt((float64(i) + 0.5) / steps)
		c.Values = append(c.Values, q.Wait())
	}
	c.Top = c.Values[steps*92/100] // the wait grows without limit near 100%, which would flatten the rest
	return c
}

// LatencyChart plots how long jobs took from end to end, on a logarithmic axis.
func LatencyChart(s capacity.Shape) plot.Chart {
	middle := math.Sqrt(s.Least.Seconds() * s.Most.Seconds())
	return plot.Chart{
		Title: "jobs by end-to-end time", Values: s.Counts, Unit: units.Number,
		Labels: []string{units.Duration(s.Least), units.Seconds(middle), units.Duration(s.Most)},
	}
}

// QueueChart plots the queue's length over time.
func QueueChart(r capacity.Row) plot.Chart {
	c := plot.Chart{
		Title: "queue length over time", Values: r.Queue, Top: 1, Unit: units.Number,
		Labels: []string{"-" + units.Duration(r.Span.Round(time.Second)), "now"},
	}
	for _, length := range r.Queue {
		c.Top = max(c.Top, math.Ceil(length))
	}
	return c
}

// Charts returns the charts of a row, leaving out those that have no data.
func Charts(r capacity.Row, whatIf *capacity.Queue) (charts []plot.Chart) {
	if r.Advisable() {
		charts = append(charts, WaitingCurve(r.Model(), whatIf))
	}
	if r.Finished > 0 {
		charts = append(charts, LatencyChart(r.Latency))
	}
	charts = append(charts, QueueChart(r))
	for i := range charts {
		charts[i].Margin = len(charts[0].Marks)
	}
	return charts
}

// RampCharts plots a load test's goodput, and its latency, against the rates that were offered.
func RampCharts(r capacity.LoadTest) []plot.Chart {
	goodput := plot.Chart{Title: "goodput, by offered rate", Unit: units.Rate}
	latency := plot.Chart{Title: "mean latency, by offered rate", Unit: units.Seconds}
	knee, _ := r.Knee()
	for i, rate := range r.Rates {
		var step capacity.Step
		if i < len(r.Steps) {
			step = r.Steps[i]
		}
		goodput.Values = append(goodput.Values, step.Goodput())
		latency.Values = append(latency.Values, step.Latency.Mean.Seconds())
		goodput.Labels = append(goodput.Labels, units.Rate(rate))
		if rate == knee {
			goodput.Marks = []plot.Mark{{At: (float64(i) + 0.3) / float64(len(r.Rates)), Label: "knee"}}
		}
	}
	latency.Labels, latency.Marks = goodput.Labels, goodput.Marks
	return []plot.Chart{goodput, latency}
}
