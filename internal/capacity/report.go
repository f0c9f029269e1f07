package capacity

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Books is all that a report is made from.
type Books struct {
	Buckets []Bucket
	// Pools has one for each type, and under "" the swarm's.
	Pools map[string]Pool
}

// Pool is the nodes that a type could run on now.
type Pool struct {
	SLO      time.Duration
	Machines []Machine
}

// Machine is a node's size.
type Machine struct {
	Name string
	Has  Amounts
}

// Report is the queueing picture over a window.
type Report struct {
	// Observed is the part of Window in which the coordinator ran. Rates are over that.
	Window   time.Duration `cbor:"Window"`
	Observed time.Duration `cbor:"Observed"`
	// Fullness holds the share of each resource that was in use, or nil where the swarm has none of it.
	Fullness [len(Resources)]*float64 `cbor:"Fullness"`
	Swarm    Row                      `cbor:"Swarm"`
	// Types has the busiest first.
	Types []Row `cbor:"Types"`
}

// Row is the picture of one type, or of all together.
type Row struct {
	Type string        `cbor:"Type"`
	SLO  time.Duration `cbor:"SLO"`
	// Arrived leaves out what was withdrawn before it began.
	Arrived  int64 `cbor:"Arrived"`
	Finished int64 `cbor:"Finished"`
	Good     int64 `cbor:"Good"`
	Refused  int64 `cbor:"Refused"`
	Expired  int64 `cbor:"Expired"`
	Rejected int64 `cbor:"Rejected"`
	// These are for each second.
	Rate       float64 `cbor:"Rate"`
	Throughput float64 `cbor:"Throughput"`
	Goodput    float64 `cbor:"Goodput"`
	// Service is zero until one has finished.
	Service     time.Duration `cbor:"Service"`
	Variability float64       `cbor:"Variability"`
	// Nodes says how many such jobs each can run at once, the most first. Limit is the resource that most often sets that.
	Nodes []Share  `cbor:"Nodes"`
	Limit Resource `cbor:"Limit"`

	// Times is in the order of Phases. Latency is the last of them, for plotting.
	Times   [len(Phases)]Summary `cbor:"Times"`
	Latency Shape                `cbor:"Latency"`
	// Queue is its mean length in equal steps of the window, oldest first, and negative where it was not observed.
	Queue []float64     `cbor:"Queue"`
	Span  time.Duration `cbor:"Span"` // of Queue
	// Saturated is set if the queue has lately grown, by Growth a second, while throughput has not.
	Saturated bool    `cbor:"Saturated"`
	Growth    float64 `cbor:"Growth"`
	Scaling   Scaling `cbor:"Scaling"`
}

// Share is a node's part of a type's servers.
type Share struct {
	Node    string `cbor:"Node"`
	Servers int    `cbor:"Servers"`
}

// Report works out the picture over a window that ends with the last bucket.
func (books Books) Report(window time.Duration) Report {
	now := books.Buckets[len(books.Buckets)-1].End
	buckets := slices.DeleteFunc(slices.Clone(books.Buckets), func(b Bucket) bool { return now.Sub(b.End) >= min(window, Longest) })
	sum := Merge(buckets...)
	r := Report{Window: window, Observed: seconds(sum.Observed)}
	for i, had := range sum.Had {
		if had > 0 {
			r.Fullness[i] = new(min(1, sum.Used[i]/had))
		}
	}
	var all Tally
	for _, name := range sortedKeys(sum.Types) {
		all.merge(sum.Types[name])
		r.Types = append(r.Types, newRow(name, sum.Types[name], books.Pools[name], buckets, sum.Observed))
	}
	all.Gaps, all.Sizes = sum.Gaps, nil
	r.Swarm = newRow("", &all, books.Pools[""], buckets, sum.Observed)
	slices.SortStableFunc(r.Types, func(a, b Row) int { return cmp.Compare(b.Model().Load(), a.Model().Load()) })
	return r
}

func newRow(name string, t *Tally, pool Pool, buckets []Bucket, observed float64) Row {
	row := Row{
		Type: name, SLO: pool.SLO, Arrived: t.Arrived - t.Withdrawn, Finished: t.Finished, Good: t.Good, Refused: t.Refused, Expired: t.Expired, Rejected: t.Rejected,
		Throughput: ratio(float64(t.Finished), observed), Goodput: ratio(float64(t.Good), observed),
		Service: seconds(t.Service.mean()), Variability: (t.Gaps.variability() + t.Service.variability()) / 2, Latency: t.Total.shape(), Scaling: scalingOf(t.Sizes),
	}
	row.Rate = ratio(float64(row.Arrived), observed)
	for i, h := range t.Times() {
		row.Times[i] = h.Summary()
	}
	var asked Amounts
	if asked.add(t.Held, ratio(1, t.Service.Sum)); name == "" { // unlike jobs have only their slots in common
		asked = Amounts{asked[0]}
	}
	row.Nodes, row.Limit = pool.shares(asked)
	row.follow(buckets)
	return row
}

// shares returns how many jobs of a mean size each machine can run at once. Jobs of one size leave
// a machine's odd slots unused, but those of several sizes fill them, so there the remainders add up.
func (p Pool) shares(asked Amounts) (shares []Share, limit Resource) {
	asked[0] = max(1, asked[0])
	var limits [len(Resources)]int
	mixed, remainder := math.Abs(asked[0]-math.Round(asked[0])) > 1e-6, 0.5
	for _, m := range p.Machines {
		fits, by := math.Inf(1), 0
		for i, each := range asked {
			if fit := ratio(m.Has[i], each) + 1e-6; each > 0 && fit < fits {
				fits, by = fit, i
			}
		}
		servers := math.Floor(fits)
		if mixed {
			servers, remainder = math.Modf(fits + remainder)
		}
		if limits[by] += int(servers); servers > 0 {
			shares = append(shares, Share{m.Name, int(servers)})
		}
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return b.Servers - a.Servers })
	return shares, Resources[slices.Index(limits[:], slices.Max(limits[:]))]
}

// Model returns the row as a queue.
func (r Row) Model() Queue { return r.WhatIf(1, 0) }

// WhatIf returns the queue at some times the load, with so many more nodes of a middling size or, if negative, with the largest gone.
func (r Row) WhatIf(load float64, nodes int) Queue {
	q := Queue{Rate: r.Rate * load, Service: r.Service.Seconds(), Variability: r.Variability}
	for _, share := range r.Nodes[min(max(0, -nodes), len(r.Nodes)):] {
		q.Servers += share.Servers
	}
	if nodes > 0 && len(r.Nodes) > 0 {
		q.Servers += nodes * r.Nodes[len(r.Nodes)/2].Servers
	}
	return q
}

// Modelled reports whether enough is known for a utilisation.
func (r Row) Modelled() bool { return r.Service > 0 && len(r.Nodes) > 0 }

// Bottleneck returns the resource that was fullest, and how full.
func (r Report) Bottleneck() (fullest Resource, share float64) {
	fullest = Slots
	for i, full := range r.Fullness {
		if full != nil && *full > share {
			fullest, share = Resources[i], *full
		}
	}
	return fullest, share
}
