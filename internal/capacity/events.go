package capacity

import (
	"slices"
	"sort"
	"time"
)

// eventTally returns a type's tally in the open bucket, and marks the ledger as needing a save.
func (l *Ledger) eventTally(jobType string) *Tally {
	l.hasEvents = true
	return l.open.tally(jobType)
}

// Arrive records jobs of one type that arrived together.
func (l *Ledger) Arrive(jobType string, count int64) {
	t := l.eventTally(jobType)
	t.Arrived += count
	t.Batches.add(float64(count))
	l.addGap(&l.open.Gaps, allTypes)
	if jobType != allTypes {
		l.addGap(&t.Gaps, jobType)
	}
}

// addGap records the gap since the type's last arrival.
func (l *Ledger) addGap(gaps *Moments, jobType string) {
	now := l.open.End
	if last, ok := l.lastArrival[jobType]; ok {
		gaps.add(now.Sub(last).Seconds())
	}
	l.lastArrival[jobType] = now
}

// DropReason says why a job that arrived never started.
type DropReason int

// The reasons for a drop.
const (
	Refused DropReason = iota
	Expired
	Rejected
)

// Drop records jobs that will never start. The caller must have recorded their arrival.
func (l *Ledger) Drop(jobType string, count int64, reason DropReason) {
	t := l.eventTally(jobType)
	switch reason {
	case Refused:
		t.Refused += count
	case Expired:
		t.Expired += count
	case Rejected:
		t.Rejected += count
	}
}

// withdrawal cancels the arrival of jobs that arrived together.
type withdrawal struct {
	jobType string
	count   int64
}

// Withdraw cancels the arrival of jobs that never started. It is recorded in the bucket in which they arrived, so that
// a window contains either both the arrival and the withdrawal, or neither.
func (l *Ledger) Withdraw(jobType string, count int64, arrived time.Time) {
	l.hasEvents = true
	w, key := withdrawal{jobType, count}, keyAt(arrived)
	if key >= l.open.Key() || len(l.closed) == 0 {
		l.open.withdraw(w)
		return
	}
	next := sort.Search(len(l.closed), func(i int) bool { return l.closed[i].Key() > key })
	if next == 0 { // the jobs arrived before the first bucket
		return
	}
	bucket := l.closed[next-1].Key()
	l.pendingWithdrawals[bucket] = append(l.pendingWithdrawals[bucket], w)
}

// applyWithdrawals replaces each closed bucket that has pending withdrawals with an updated copy.
func (l *Ledger) applyWithdrawals() {
	if len(l.pendingWithdrawals) == 0 {
		return
	}
	l.closed = slices.Clone(l.closed)
	for i, b := range l.closed {
		pending := l.pendingWithdrawals[b.Key()]
		if pending == nil {
			continue
		}
		updated := mergeBuckets(b)
		for _, w := range pending {
			updated.withdraw(w)
		}
		l.closed[i] = encoded(updated)
		l.dirty[b.Key()] = true
	}
	clear(l.pendingWithdrawals)
}

// withdraw also takes the jobs out of the batches, as if they had been one of their own.
func (b *Bucket) withdraw(w withdrawal) {
	t := b.tally(w.jobType)
	count := min(w.count, t.Arrived-t.Withdrawn) // less than w.count only if the clock was set back
	t.Withdrawn += count
	t.Batches.Sum = max(0, t.Batches.Sum-float64(count))
	t.Batches.Squares = max(0, t.Batches.Squares-float64(count)*float64(count))
}

// Run is an attempt that ran to completion, whether it succeeded or failed.
type Run struct {
	// Held is the resources that the attempt held.
	Held                        Amounts
	Travel, Wait, Work, Service time.Duration
	Succeeded                   bool
	// SLO is the job type's latency objective, or zero if it has none.
	SLO time.Duration
}

// Finish records a completed attempt.
func (l *Ledger) Finish(jobType string, r Run) {
	t := l.eventTally(jobType)
	t.Finished++
	t.Service.add(r.Service.Seconds())
	t.Held.add(r.Held, r.Service.Seconds())
	total := r.Travel + r.Wait + r.Work
	t.Travel.Add(r.Travel)
	t.Wait.Add(r.Wait)
	t.Work.Add(r.Work)
	t.Total.Add(total)
	if !r.Succeeded {
		return
	}
	t.sizeHistogram(int(r.Held[slotsIndex])).Add(r.Work)
	if r.SLO == 0 || total <= r.SLO {
		t.Good++
	}
}
