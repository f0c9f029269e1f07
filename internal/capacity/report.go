package capacity

import (
	"cmp"
	"slices"
	"time"
)

// Snapshot holds the inputs of a Report.
type Snapshot struct {
	// Buckets is oldest first, and must not be empty.
	Buckets []Bucket
	// Pools is by job type. The entry for "" covers the whole swarm.
	Pools map[string]Pool
	// Waiting is by job type. Used and Available are the swarm's resources now.
	Waiting         map[string]Waiting
	Used, Available Amounts
}

// Report holds the load, latency and capacity figures of a time window.
type Report struct {
	Window time.Duration `cbor:"Window"`
	// Observed is the part of Window in which the coordinator ran. Rates are averaged over this time.
	Observed time.Duration `cbor:"Observed"`
	// Fullness holds the used fraction of each of Resources, or nil if the swarm has none of that resource.
	Fullness [len(Resources)]*float64 `cbor:"Fullness"`
	Swarm    Row                      `cbor:"Swarm"`
	// Types has the type with the highest load first.
	Types []Row `cbor:"Types"`
	// Used and Available are the swarm's resources now.
	Used      Amounts `cbor:"Used,omitzero"`
	Available Amounts `cbor:"Available,omitzero"`
}

// Row holds the figures of one job type, or of the whole swarm if Type is empty.
type Row struct {
	Type string        `cbor:"Type"`
	SLO  time.Duration `cbor:"SLO"`
	// Arrived excludes jobs that were withdrawn before they started.
	Arrived  int64 `cbor:"Arrived"`
	Finished int64 `cbor:"Finished"`
	Good     int64 `cbor:"Good"`
	Refused  int64 `cbor:"Refused"`
	Expired  int64 `cbor:"Expired"`
	Rejected int64 `cbor:"Rejected"`
	// Rate, Throughput and Goodput are Arrived, Finished and Good per second.
	Rate       float64 `cbor:"Rate"`
	Throughput float64 `cbor:"Throughput"`
	Goodput    float64 `cbor:"Goodput"`
	// Service is the mean service time, or zero if no job has finished.
	Service     time.Duration `cbor:"Service"`
	Variability float64       `cbor:"Variability"`
	// Nodes says how many such jobs each node can run at once, largest first.
	Nodes []Share `cbor:"Nodes"`
	// Limit is the resource that limits the most servers.
	Limit Resource `cbor:"Limit"`

	// Times is in the order of Phases.
	Times [len(Phases)]Summary `cbor:"Times"`
	// Latency is the distribution of the total time, for plotting.
	Latency Shape `cbor:"Latency"`
	// Queue holds the mean queue length at equal intervals, oldest first. A value is negative where nothing was observed.
	Queue []float64 `cbor:"Queue"`
	// Span is the time that Queue covers.
	Span time.Duration `cbor:"Span"`
	// Saturated is set if the queue has grown recently while throughput has not.
	Saturated bool `cbor:"Saturated"`
	// Growth is how fast a saturated queue grows, in jobs per second.
	Growth  float64 `cbor:"Growth"`
	Scaling Scaling `cbor:"Scaling"`

	// Fuller is set in the swarm's row if that resource was nearly full, and fuller than the slots.
	Fuller Resource `cbor:"Fuller,omitempty"`

	Now Present `cbor:"Now,omitzero"`
	// Clears is the estimated time until the last waiting job starts, or zero if there is none or no estimate.
	// ClearsByLimits is set if that follows from time limits or history, and not from the present pace.
	Clears         time.Duration `cbor:"Clears,omitempty"`
	ClearsByLimits bool          `cbor:"ClearsByLimits,omitempty"`
	// Batch is as in Queue. MostRunning is the most jobs that ran at once.
	Batch       float64 `cbor:"Batch,omitempty"`
	MostRunning int64   `cbor:"MostRunning,omitempty"`
}

// Report computes the figures for a window that ends with the last bucket.
func (s Snapshot) Report(window time.Duration) Report {
	now := s.Buckets[len(s.Buckets)-1].End
	outside := func(b Bucket) bool { return now.Sub(b.End) >= min(window, MaxWindow) }
	buckets := slices.DeleteFunc(slices.Clone(s.Buckets), outside)
	sum := mergeBuckets(buckets...)

	r := Report{Window: window, Observed: toDuration(sum.Observed), Used: s.Used, Available: s.Available}
	for i, available := range sum.Available {
		if available > 0 {
			r.Fullness[i] = new(min(1, sum.Used[i]/available))
		}
	}
	for jobType := range s.Waiting { // a job that has just arrived may be in no bucket yet
		sum.tally(jobType)
	}
	var all Tally
	for _, jobType := range sortedKeys(sum.Types) {
		all.merge(sum.Types[jobType])
		r.Types = append(r.Types, s.newRow(jobType, sum.Types[jobType], buckets, sum.Observed))
	}
	slices.SortStableFunc(r.Types, func(a, b Row) int { return cmp.Compare(b.Model().Load(), a.Model().Load()) })

	all.Gaps = sum.Gaps // the gaps between all arrivals do not follow from those of each type
	all.Sizes = nil     // work times of different types are not comparable
	all.Peak = sum.Peak
	r.Swarm = s.newRow(allTypes, &all, buckets, sum.Observed)
	if fullest, share := r.Bottleneck(); share >= DefaultTarget && (fullest == GPUs || fullest == Memory) {
		r.Swarm.Fuller = fullest
	}
	r.addPresent(s.Waiting, s.Buckets)
	return r
}

func (s Snapshot) newRow(jobType string, t *Tally, buckets []Bucket, observed float64) Row {
	arrived, pool := t.Arrived-t.Withdrawn, s.Pools[jobType]
	row := Row{
		Type:        jobType,
		SLO:         pool.SLO,
		Arrived:     arrived,
		Finished:    t.Finished,
		Good:        t.Good,
		Refused:     t.Refused,
		Expired:     t.Expired,
		Rejected:    t.Rejected,
		Rate:        ratio(float64(arrived), observed),
		Throughput:  ratio(float64(t.Finished), observed),
		Goodput:     ratio(float64(t.Good), observed),
		Service:     toDuration(t.Service.mean()),
		Variability: (t.Gaps.variability() + t.Service.variability()) / 2,
		Latency:     t.Total.shape(),
		Scaling:     scalingOf(t.Sizes),
		Batch:       ratio(t.Batches.Squares, t.Batches.Sum),
		MostRunning: t.Peak.Jobs,
	}
	for i, h := range t.Times() {
		row.Times[i] = h.Summary()
	}
	var meanSize Amounts
	meanSize.add(t.Held, ratio(1, t.Service.Sum))
	if jobType == allTypes { // slots are the only resource that every type uses
		meanSize = Amounts{slotsIndex: meanSize[slotsIndex]}
	}
	row.Nodes, row.Limit = pool.shares(meanSize)
	if t.Finished > 0 {
		row.Nodes = widened(row.Nodes, s.Pools[allTypes], meanSize[slotsIndex], t.Peak)
	}
	row.Queue, row.Span = queueSeries(jobType, buckets)
	row.Growth, row.Saturated = detectSaturation(jobType, buckets)
	return row
}

// Model returns the row's queueing model.
func (r Row) Model() Queue { return r.WhatIf(1, 0) }

// WhatIf returns the model with the arrival rate multiplied by load. A positive nodes adds that many nodes of the
// median size. A negative one removes that many of the largest nodes.
func (r Row) WhatIf(load float64, nodes int) Queue {
	q := Queue{Rate: r.Rate * load, Service: r.Service.Seconds(), Variability: r.Variability, Batch: r.Batch}
	removed := min(max(0, -nodes), len(r.Nodes))
	for _, share := range r.Nodes[removed:] {
		q.Servers += share.Servers
	}
	if nodes > 0 && len(r.Nodes) > 0 {
		q.Servers += nodes * r.Nodes[len(r.Nodes)/2].Servers
	}
	return q
}

// Modelled reports whether the row has the service time and the servers that its model needs.
func (r Row) Modelled() bool { return r.Service > 0 && len(r.Nodes) > 0 }

// Bottleneck returns the resource with the highest used fraction, and that fraction.
func (r Report) Bottleneck() (fullest Resource, fraction float64) {
	fullest = Slots
	for i, used := range r.Fullness {
		if used != nil && *used > fraction {
			fullest, fraction = Resources[i], *used
		}
	}
	return fullest, fraction
}
