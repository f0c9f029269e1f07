package capacity

import (
	"cmp"
	"time"
)

// Resource is something that a swarm can run out of.
type Resource string

// The resources.
const (
	Slots    Resource = "slots"
	Memory   Resource = "memory"
	GPUs     Resource = "gpus"
	Transfer Resource = "transfer"
)

// Resources lists them in the order in which they are shown.
var Resources = [...]Resource{Slots, Memory, GPUs, Transfer}

// Amounts holds one for each of Resources. Memory is in bytes; transfer is 1 while any file is on its way.
type Amounts [len(Resources)]float64

func (a *Amounts) add(more Amounts, times float64) {
	for i := range a {
		a[i] += more[i] * times
	}
}

// Bucket is what happened in one stretch of time.
type Bucket struct {
	Start time.Time `cbor:"Start"`
	End   time.Time `cbor:"End"`
	// Observed is the seconds in which the coordinator ran. Used and Had are integrals over them.
	Observed float64 `cbor:"Observed"`
	Used     Amounts `cbor:"Used"`
	Had      Amounts `cbor:"Had"`
	// Gaps are those between arrivals of any type.
	Gaps  Moments           `cbor:"Gaps,omitzero"`
	Types map[string]*Tally `cbor:"Types,omitempty"`
}

// Tally is one type's part of a bucket. It counts jobs, and each task of an array.
type Tally struct {
	// Arrived includes those that were Refused for now, and those that were Withdrawn, then or later, before they began: cancelled or rejected.
	Arrived   int64 `cbor:"Arrived,omitempty"`
	Refused   int64 `cbor:"Refused,omitempty"`
	Withdrawn int64 `cbor:"Withdrawn,omitempty"`
	Rejected  int64 `cbor:"Rejected,omitempty"`
	Expired   int64 `cbor:"Expired,omitempty"`
	// Finished counts attempts that ran to an end of their own, and Good those that succeeded within the type's slo.
	Finished int64 `cbor:"Finished,omitempty"`
	Good     int64 `cbor:"Good,omitempty"`
	// Service is for how long attempts held their slots, and Held the integral of all that they held.
	Gaps    Moments   `cbor:"Gaps,omitzero"`
	Service Moments   `cbor:"Service,omitzero"`
	Held    Amounts   `cbor:"Held,omitzero"`
	Travel  Histogram `cbor:"Travel,omitzero"`
	Wait    Histogram `cbor:"Wait,omitzero"`
	Work    Histogram `cbor:"Work,omitzero"`
	Total   Histogram `cbor:"Total,omitzero"`
	// Sizes holds the work times of successes, by cpus.
	Sizes map[int]*Histogram `cbor:"Sizes,omitempty"`
	// Queued is the integral of the queue's length.
	Queued float64 `cbor:"Queued,omitempty"`
}

// These bound a bucket. Further types count as one.
const (
	mostTypes = 100
	mostSizes = 16
	otherType = "(other)"
)

func (b *Bucket) tally(name string) *Tally {
	if b.Types == nil {
		b.Types = map[string]*Tally{}
	} else if b.Types[name] == nil && len(b.Types) >= mostTypes {
		name = otherType
	}
	if b.Types[name] == nil {
		b.Types[name] = &Tally{}
	}
	return b.Types[name]
}

// size returns a histogram that is thrown away once there are too many sizes.
func (t *Tally) size(cpus int) *Histogram {
	if t.Sizes == nil {
		t.Sizes = map[int]*Histogram{}
	}
	if t.Sizes[cpus] == nil && len(t.Sizes) < mostSizes {
		t.Sizes[cpus] = &Histogram{}
	}
	return cmp.Or(t.Sizes[cpus], &Histogram{})
}

// Phases names the histograms that Times returns.
var Phases = [...]string{"travel", "wait", "work", "total"}

// Times returns its histograms, in the order of Phases.
func (t *Tally) Times() [len(Phases)]*Histogram {
	return [...]*Histogram{&t.Travel, &t.Wait, &t.Work, &t.Total}
}

func (t *Tally) merge(more *Tally) {
	t.Arrived, t.Refused, t.Withdrawn = t.Arrived+more.Arrived, t.Refused+more.Refused, t.Withdrawn+more.Withdrawn
	t.Rejected, t.Expired, t.Finished, t.Good = t.Rejected+more.Rejected, t.Expired+more.Expired, t.Finished+more.Finished, t.Good+more.Good
	t.Queued += more.Queued
	t.Held.add(more.Held, 1)
	t.Gaps.merge(more.Gaps)
	t.Service.merge(more.Service)
	for i, h := range t.Times() {
		h.Merge(*more.Times()[i])
	}
	for cpus, h := range more.Sizes {
		t.size(cpus).Merge(*h)
	}
}

// Merge returns a new bucket that holds all of these, which are in order.
func Merge(buckets ...Bucket) (sum Bucket) {
	for i, b := range buckets {
		if sum.End, sum.Observed = b.End, sum.Observed+b.Observed; i == 0 {
			sum.Start = b.Start
		}
		sum.Used.add(b.Used, 1)
		sum.Had.add(b.Had, 1)
		sum.Gaps.merge(b.Gaps)
		for _, name := range sortedKeys(b.Types) {
			sum.tally(name).merge(b.Types[name])
		}
	}
	return sum
}

// Total is Merge, fit to be sent.
func Total(buckets []Bucket) Bucket { return frozen(Merge(buckets...)) }

func frozen(b Bucket) Bucket {
	for _, t := range b.Types {
		for _, h := range t.Times() {
			h.freeze()
		}
		for _, h := range t.Sizes {
			h.freeze()
		}
	}
	return b
}
