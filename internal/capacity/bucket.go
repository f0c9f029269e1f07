package capacity

import "time"

// These bound the size of a bucket.
const (
	// Types beyond maxTypes are counted together as otherType.
	maxTypes  = 100
	otherType = "(other)"
	// maxSizes bounds Tally.Sizes.
	maxSizes = 16
)

// Bucket holds the statistics of one period of time.
type Bucket struct {
	Start time.Time `cbor:"Start"`
	End   time.Time `cbor:"End"`
	// Observed is the number of seconds of the period in which the coordinator ran.
	Observed float64 `cbor:"Observed"`
	// Used and Available are integrals over the observed time, such as slot-seconds.
	Used      Amounts `cbor:"Used"`
	Available Amounts `cbor:"Had"`
	// Gaps holds the seconds between consecutive arrivals of any type.
	Gaps  Moments           `cbor:"Gaps,omitzero"`
	Types map[string]*Tally `cbor:"Types,omitempty"`
	// Peak is the most that ran at once, of all types together.
	Peak Concurrency `cbor:"Peak,omitzero"`
}

// Key identifies a bucket in the store.
type Key int64

// Key returns the bucket's key, which is derived from its start.
func (b Bucket) Key() Key { return keyAt(b.Start) }

// keyAt rounds rather than truncates, because a stored time comes back slightly above or below its nearest microsecond.
func keyAt(t time.Time) Key { return Key(t.Round(time.Microsecond).UnixMicro()) }

// tally returns a type's tally, and creates it if necessary.
func (b *Bucket) tally(jobType string) *Tally {
	if b.Types == nil {
		b.Types = map[string]*Tally{}
	}
	if b.Types[jobType] == nil && len(b.Types) >= maxTypes {
		jobType = otherType
	}
	if b.Types[jobType] == nil {
		b.Types[jobType] = &Tally{}
	}
	return b.Types[jobType]
}

// mergeBuckets returns the sum of buckets that are in time order. The result shares no memory with them.
func mergeBuckets(buckets ...Bucket) (sum Bucket) {
	if len(buckets) > 0 {
		sum.Start, sum.End = buckets[0].Start, buckets[len(buckets)-1].End
	}
	for _, b := range buckets {
		sum.Observed += b.Observed
		sum.Used.add(b.Used, 1)
		sum.Available.add(b.Available, 1)
		sum.Gaps.merge(b.Gaps)
		sum.Peak.raiseTo(b.Peak)
		for _, jobType := range sortedKeys(b.Types) {
			sum.tally(jobType).merge(b.Types[jobType])
		}
	}
	return sum
}

// Total returns the sum of buckets that are in time order, encoded so that it can be sent.
func Total(buckets []Bucket) Bucket { return encoded(mergeBuckets(buckets...)) }

// encoded encodes a bucket's histograms in place, and returns the bucket.
func encoded(b Bucket) Bucket {
	for _, t := range b.Types {
		for _, h := range t.Times() {
			h.encode()
		}
		for _, h := range t.Sizes {
			h.encode()
		}
	}
	return b
}

// Tally holds one job type's statistics in a bucket. Each task of an array counts as a job.
type Tally struct {
	// Arrived includes the jobs that are also counted as Refused or Withdrawn.
	Arrived int64 `cbor:"Arrived,omitempty"`
	// Refused counts the jobs that were turned away for now, and may be submitted again.
	Refused int64 `cbor:"Refused,omitempty"`
	// Withdrawn counts the arrivals of this bucket that were cancelled or rejected, at any time, before they started.
	Withdrawn int64 `cbor:"Withdrawn,omitempty"`
	Rejected  int64 `cbor:"Rejected,omitempty"`
	Expired   int64 `cbor:"Expired,omitempty"`
	// Finished counts the attempts that ran to completion, whether they succeeded or failed.
	Finished int64 `cbor:"Finished,omitempty"`
	// Good counts the attempts that succeeded within the type's SLO.
	Good int64 `cbor:"Good,omitempty"`
	// Gaps holds the seconds between consecutive arrivals.
	Gaps Moments `cbor:"Gaps,omitzero"`
	// Service holds the seconds for which each attempt held its slots.
	Service Moments `cbor:"Service,omitzero"`
	// Held is the integral of the resources that the attempts held.
	Held Amounts `cbor:"Held,omitzero"`

	Travel Histogram `cbor:"Travel,omitzero"`
	Wait   Histogram `cbor:"Wait,omitzero"`
	Work   Histogram `cbor:"Work,omitzero"`
	Total  Histogram `cbor:"Total,omitzero"`
	// Sizes holds the work times of successful attempts, by number of cpus.
	Sizes map[int]*Histogram `cbor:"Sizes,omitempty"`
	// Queued is the integral of the queue length, in job-seconds.
	Queued float64 `cbor:"Queued,omitempty"`
	// Batches holds the number of jobs in each arrival: one, or an array's tasks.
	Batches Moments `cbor:"Batches,omitzero"`
	// Peak is the most that ran at once.
	Peak Concurrency `cbor:"Peak,omitzero"`
}

// Concurrency counts the jobs that run at once, and their slots.
type Concurrency struct {
	Jobs  int64 `cbor:"Jobs,omitempty"`
	Slots int64 `cbor:"Slots,omitempty"`
}

func (c *Concurrency) raiseTo(other Concurrency) {
	c.Jobs, c.Slots = max(c.Jobs, other.Jobs), max(c.Slots, other.Slots)
}

// Phases names the histograms that Times returns.
var Phases = [...]string{"travel", "wait", "work", "total"}

// Times returns the tally's latency histograms, in the order of Phases.
func (t *Tally) Times() [len(Phases)]*Histogram {
	return [...]*Histogram{&t.Travel, &t.Wait, &t.Work, &t.Total}
}

// sizeHistogram returns the work times for a number of cpus. Beyond maxSizes, it returns a throwaway histogram.
func (t *Tally) sizeHistogram(cpus int) *Histogram {
	if h := t.Sizes[cpus]; h != nil {
		return h
	}
	if t.Sizes == nil {
		t.Sizes = map[int]*Histogram{}
	}
	h := &Histogram{}
	if len(t.Sizes) < maxSizes {
		t.Sizes[cpus] = h
	}
	return h
}

func (t *Tally) merge(other *Tally) {
	t.Arrived += other.Arrived
	t.Refused += other.Refused
	t.Withdrawn += other.Withdrawn
	t.Rejected += other.Rejected
	t.Expired += other.Expired
	t.Finished += other.Finished
	t.Good += other.Good
	t.Queued += other.Queued
	t.Held.add(other.Held, 1)
	t.Gaps.merge(other.Gaps)
	t.Service.merge(other.Service)
	t.Batches.merge(other.Batches)
	t.Peak.raiseTo(other.Peak)
	for i, h := range t.Times() {
		h.Merge(*other.Times()[i])
	}
	for cpus, h := range other.Sizes {
		t.sizeHistogram(cpus).Merge(*h)
	}
}
