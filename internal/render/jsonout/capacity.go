package jsonout

import (
	"time"

	"hecate/internal/capacity"
	"hecate/internal/render/describe"
)

// Calculation is the output of `hecate capacity --rate`. At a utilisation of 100% or more, the times are null and
// Growth is set.
type Calculation struct {
	Rate         float64  `json:"rate"`
	Service      float64  `json:"service_s"`
	Servers      int      `json:"servers"`
	Target       float64  `json:"target"`
	Utilization  float64  `json:"utilization"`
	Delayed      *float64 `json:"wait_probability"`
	Wait         *float64 `json:"wait_s"`
	TimeInSystem *float64 `json:"time_in_system_s"`
	P99          *float64 `json:"p99_s"`
	Growth       *float64 `json:"queue_growth_per_s"`
	Needed       int      `json:"servers_needed"`
}

// CalculationOf evaluates a queueing model against a target utilisation.
func CalculationOf(q capacity.Queue, target float64) Calculation {
	c := Calculation{
		Rate:        q.Rate,
		Service:     q.Service,
		Servers:     q.Servers,
		Target:      target,
		Utilization: q.Utilisation(),
		Needed:      q.ServersFor(target),
	}
	if q.Stable() {
		c.Delayed = new(q.Delayed())
		c.Wait = new(q.Wait())
		c.TimeInSystem = new(q.Wait() + q.Service)
		c.P99 = new(q.TimeInSystem(0.99))
	} else {
		c.Growth = new(q.Growth())
	}
	return c
}

// Capacity is the output of `hecate capacity`.
type Capacity struct {
	Window     float64                        `json:"window_s"`
	Observed   float64                        `json:"observed_s"`
	Target     float64                        `json:"target"`
	Fullness   map[capacity.Resource]*float64 `json:"fullness"`
	Bottleneck capacity.Resource              `json:"bottleneck"`
	Advice     string                         `json:"advice"`
	Swarm      CapacityRow                    `json:"swarm"`
	Types      []CapacityRow                  `json:"types"`
	// Money is set if there are paid nodes.
	Money *Money `json:"money,omitempty"`
}

// CapacityRow holds the statistics of one job type, or of the whole swarm. Rates are per second.
type CapacityRow struct {
	Type        *string           `json:"type"`
	SLO         *float64          `json:"slo_s"`
	Arrivals    int64             `json:"arrivals"`
	Finished    int64             `json:"finished"`
	Good        int64             `json:"good"`
	Refused     int64             `json:"refused"`
	Expired     int64             `json:"expired"`
	Rejected    int64             `json:"rejected"`
	Rate        float64           `json:"arrival_rate"`
	Throughput  float64           `json:"throughput"`
	Goodput     float64           `json:"goodput"`
	Service     *float64          `json:"service_s"`
	Servers     int               `json:"servers"`
	Limit       capacity.Resource `json:"servers_limited_by"`
	Utilization *float64          `json:"utilization"`

	Travel Latency `json:"travel"`
	Wait   Latency `json:"wait"`
	Work   Latency `json:"work"`
	Total  Latency `json:"end_to_end"`

	Measured    *float64 `json:"measured_wait_s"`
	Predicted   *float64 `json:"predicted_wait_s"`
	Variability *float64 `json:"variability"`
	Growth      *float64 `json:"queue_growth_per_s"`
	Saturated   bool     `json:"saturated"`

	Headroom           *float64 `json:"headroom_rate"`
	Needed             *int     `json:"servers_needed"`
	Largest            *string  `json:"largest_node"`
	UtilizationWithout *float64 `json:"utilization_without_largest"`
	FitsWithout        *bool    `json:"fits_without_largest"`

	// These are for the present moment.
	Running int64              `json:"running"`
	Backlog int64              `json:"backlog"`
	Held    int64              `json:"held"`
	Clears  *float64           `json:"backlog_clears_s"`
	Lacks   *capacity.Resource `json:"backlog_waits_for"`
	// ModelFits is false if the predictions disagree with what was measured, and so should not be acted on.
	ModelFits   *bool `json:"model_fits"`
	MostRunning int64 `json:"most_running"`

	Scaling []Size `json:"scaling"`
	Enough  *int   `json:"cpus_enough"`
}

// Latency summarises a histogram. A percentile with too few samples is null.
type Latency struct {
	Count int64    `json:"count"`
	Mean  *float64 `json:"mean_s"`
	P50   *float64 `json:"p50_s"`
	P95   *float64 `json:"p95_s"`
	P99   *float64 `json:"p99_s"`
}

func latencyOf(s capacity.Summary) Latency {
	l := Latency{Count: s.Count, P50: seconds(s.P50), P95: seconds(s.P95), P99: seconds(s.P99)}
	if s.Count > 0 {
		l.Mean = seconds(&s.Mean)
	}
	return l
}

// Size summarises the runs of a job type that had the same number of cpus.
type Size struct {
	CPUs       int     `json:"cpus"`
	Runs       int64   `json:"runs"`
	Median     float64 `json:"median_s"`
	Speedup    float64 `json:"speedup"`
	Efficiency float64 `json:"efficiency"`
}

func sizeOf(s capacity.Size) Size {
	return Size{CPUs: s.CPUs, Runs: s.Runs, Median: s.Median.Seconds(), Speedup: s.Speedup, Efficiency: s.Efficiency}
}

// CapacityOf returns the JSON form of a capacity report.
func CapacityOf(r capacity.Report, target float64) Capacity {
	c := Capacity{
		Window:   r.Window.Seconds(),
		Observed: r.Observed.Round(time.Millisecond).Seconds(),
		Target:   target,
		Fullness: map[capacity.Resource]*float64{},
		Advice:   describe.Cure(r, target),
		Swarm:    rowOf(r.Swarm, target),
		Types:    Map(r.Types, func(row capacity.Row) CapacityRow { return rowOf(row, target) }),
	}
	for i, full := range r.Fullness {
		c.Fullness[capacity.Resources[i]] = full
	}
	c.Bottleneck, _ = r.Bottleneck()
	return c
}

func rowOf(r capacity.Row, target float64) CapacityRow {
	out := CapacityRow{
		Type:       Known(r.Type),
		SLO:        seconds(Known(r.SLO)),
		Arrivals:   r.Arrived,
		Finished:   r.Finished,
		Good:       r.Good,
		Refused:    r.Refused,
		Expired:    r.Expired,
		Rejected:   r.Rejected,
		Rate:       r.Rate,
		Throughput: r.Throughput,
		Goodput:    r.Goodput,
		Service:    seconds(Known(r.Service)),
		Servers:    r.Model().Servers,
		Limit:      r.Limit,
		Travel:     latencyOf(r.Times[0]),
		Wait:       latencyOf(r.Times[1]),
		Work:       latencyOf(r.Times[2]),
		Total:      latencyOf(r.Times[3]),
		Saturated:  r.Saturated,
		Growth:     Known(r.Growth),
		Enough:     Known(r.Scaling.Enough),
		Scaling:    Map(r.Scaling.Sizes, sizeOf),
	}
	out.Measured, out.MostRunning = out.Wait.Mean, r.MostRunning
	out.Running, out.Backlog, out.Held, out.Clears = r.Now.Running, r.Now.Backlog, r.Now.Held, seconds(Known(r.Clears))
	if resource, short := r.Now.Shortage(); short {
		out.Lacks = &resource
	}
	if r.Modelled() {
		out.addPredictions(r, target)
	}
	return out
}

// addPredictions fills in the fields that come from the queueing model.
func (out *CapacityRow) addPredictions(r capacity.Row, target float64) {
	q := r.Model()
	out.Utilization = new(q.Utilisation())
	out.ModelFits = new(r.Advisable())
	out.Variability = &r.Variability
	out.Headroom = new(q.RateAt(target) - q.Rate)
	out.Needed = new(q.ServersFor(target))
	if q.Stable() {
		out.Predicted = new(q.Wait())
	} else if !r.Saturated { // a saturated row keeps its measured growth
		out.Growth = new(q.Growth())
	}

	withoutLargest := r.WhatIf(1, -1)
	out.Largest = &r.Nodes[0].Node
	out.FitsWithout = new(withoutLargest.Stable())
	if withoutLargest.Servers > 0 {
		out.UtilizationWithout = new(withoutLargest.Utilisation())
	}
}
