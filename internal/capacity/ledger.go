package capacity

import (
	"slices"
	"time"
)

const (
	// bucketLength is the length of a new bucket.
	bucketLength = 5 * time.Second
	// MaxWindow is how far back a report can reach. Older buckets are merged into one total.
	MaxWindow = 30 * 24 * time.Hour
	// idleSaveInterval is how often the ledger is saved while no job arrives or ends.
	idleSaveInterval = 5 * time.Minute
)

// compactionTiers gives the length into which buckets are merged at each age. It bounds their number at about 550.
var compactionTiers = []struct{ age, length time.Duration }{
	{5 * time.Minute, time.Minute},
	{3 * time.Hour, 15 * time.Minute},
	{48 * time.Hour, 6 * time.Hour},
}

// Ledger records job statistics in time buckets. It is not safe for concurrent use.
type Ledger struct {
	// closed holds the finished buckets, oldest first and encoded. Buckets shares it with other goroutines, so it may be
	// appended to or replaced, but its elements must not be modified.
	closed []Bucket
	open   Bucket
	// lastArrival is by job type, and has an entry for allTypes.
	lastArrival map[string]time.Time
	// pendingWithdrawals holds withdrawals from closed buckets. They are applied in batches, because applying them
	// copies the bucket.
	pendingWithdrawals map[Key][]withdrawal

	// dirty holds the keys of the buckets that have changed or been removed since the last save.
	dirty map[Key]bool
	// hasEvents is set if any job has been counted since the last save.
	hasEvents bool
	savedAt   time.Time
}

// NewLedger returns a Ledger that continues from stored buckets, which must be oldest first.
func NewLedger(saved []Bucket, now time.Time) *Ledger {
	l := &Ledger{
		closed:             saved,
		lastArrival:        map[string]time.Time{},
		pendingWithdrawals: map[Key][]withdrawal{},
		dirty:              map[Key]bool{},
		savedAt:            now,
	}
	l.openBucket(now)
	return l
}

func (l *Ledger) openBucket(now time.Time) {
	l.open = Bucket{Start: now, End: now}
	if n := len(l.closed); n > 0 && l.open.Key() <= l.closed[n-1].Key() { // the clock was set back; keep keys ascending
		l.open.Start = l.closed[n-1].Start.Add(time.Microsecond)
	}
}

// Levels is the resource usage and the queue lengths between two events.
type Levels struct {
	Used, Available Amounts
	// Queued is the number of waiting jobs and tasks, by type.
	Queued map[string]int64
	// Running is by type.
	Running map[string]Concurrency
}

// Advance moves the ledger's clock to now, and records that levels held since the previous call. Events are recorded at
// the time of the last Advance.
func (l *Ledger) Advance(now time.Time, levels *Levels) {
	b := &l.open
	elapsed := max(0, now.Sub(b.End).Seconds())
	b.End = now
	b.Observed += elapsed
	b.Used.add(levels.Used, elapsed)
	b.Available.add(levels.Available, elapsed)
	for jobType, length := range levels.Queued {
		b.tally(jobType).Queued += float64(length) * elapsed
	}
	var all Concurrency
	for jobType, running := range levels.Running {
		b.tally(jobType).Peak.raiseTo(running)
		all = Concurrency{all.Jobs + running.Jobs, all.Slots + running.Slots}
	}
	b.Peak.raiseTo(all)
	if b.Observed < bucketLength.Seconds() {
		return
	}
	l.closed = append(l.closed, encoded(*b))
	l.dirty[b.Key()] = true
	l.applyWithdrawals()
	l.compact(now)
	l.openBucket(now)
}

// compact merges each run of closed buckets that now fall into the same period.
func (l *Ledger) compact(now time.Time) {
	var compacted []Bucket
	for rest := l.closed; len(rest) > 0; {
		period := periodOf(rest[0], now)
		n := 1
		for n < len(rest) && periodOf(rest[n], now).Equal(period) {
			n++
		}
		run := rest[:n]
		rest = rest[n:]
		if n == 1 {
			compacted = append(compacted, run[0])
			continue
		}
		for _, b := range run {
			l.dirty[b.Key()] = true
		}
		compacted = append(compacted, Total(run))
	}
	l.closed = compacted
}

// periodOf returns the start of the period into which a bucket should be merged at its current age. All buckets older
// than MaxWindow get the zero time.
func periodOf(b Bucket, now time.Time) time.Time {
	if now.Sub(b.End) > MaxWindow {
		return time.Time{}
	}
	for _, tier := range slices.Backward(compactionTiers) {
		if start := b.Start.Truncate(tier.length); now.Sub(start) >= tier.age+tier.length {
			return start
		}
	}
	return b.Start
}

// Buckets returns all buckets, oldest first. The result may be read from any goroutine.
func (l *Ledger) Buckets() []Bucket {
	l.applyWithdrawals()
	return append(slices.Clip(l.closed), encoded(mergeBuckets(l.open)))
}

// TakeChanges returns the buckets to store and the keys to delete since the last save. Unless force is set, it returns
// nothing while no job has been counted and idleSaveInterval has not passed.
func (l *Ledger) TakeChanges(force bool) (saved []Bucket, dropped []Key) {
	if !force && !l.hasEvents && l.open.End.Sub(l.savedAt) < idleSaveInterval {
		return nil, nil
	}
	l.dirty[l.open.Key()] = true
	for _, b := range l.Buckets() {
		if l.dirty[b.Key()] {
			saved = append(saved, b)
			delete(l.dirty, b.Key())
		}
	}
	dropped = sortedKeys(l.dirty) // the remaining keys no longer have a bucket
	l.dirty = map[Key]bool{}
	l.hasEvents = false
	l.savedAt = l.open.End
	return saved, dropped
}
