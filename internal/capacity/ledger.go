package capacity

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"
)

const (
	// finest is the length of a new bucket.
	finest = 5 * time.Second
	// Longest is how far back a window can reach. What is older is kept only as totals.
	Longest = 30 * 24 * time.Hour
	// idleSaving is how often time in which no job came or went is saved.
	idleSaving = 5 * time.Minute
)

// coarsening says how long buckets become as they age, which bounds their number at about 550.
var coarsening = []struct{ age, length time.Duration }{{5 * time.Minute, time.Minute}, {3 * time.Hour, 15 * time.Minute}, {48 * time.Hour, 6 * time.Hour}}

// Ledger keeps the buckets. It is not safe for concurrent use.
type Ledger struct {
	// closed has the oldest first. Its buckets are frozen, and the slice is replaced or appended to, never written to.
	closed []Bucket
	open   Bucket
	// lastArrival is by type, and under "" of any.
	lastArrival map[string]time.Time
	// late holds the withdrawals that closed buckets have yet to be told of, so that a run of them copies each once.
	late map[Key][]withdrawal

	// unsaved holds the starts of the buckets that have changed or gone.
	unsaved  map[Key]bool
	eventful bool
	savedAt  time.Time
}

// Key names a bucket in a store.
type Key int64

// Key returns the bucket's own.
func (b Bucket) Key() Key { return keyAt(b.Start) }

// keyAt rounds, as a time that was stored comes back a little to either side of its nearest microsecond.
func keyAt(t time.Time) Key { return Key(t.Round(time.Microsecond).UnixMicro()) }

// NewLedger takes up the buckets that were saved, oldest first.
func NewLedger(saved []Bucket, now time.Time) *Ledger {
	l := &Ledger{closed: saved, lastArrival: map[string]time.Time{}, late: map[Key][]withdrawal{}, unsaved: map[Key]bool{}, savedAt: now}
	l.begin(now)
	return l
}

func (l *Ledger) begin(now time.Time) {
	l.open = Bucket{Start: now, End: now}
	if n := len(l.closed); n > 0 && l.open.Key() <= l.closed[n-1].Key() { // the clock was set back
		l.open.Start = l.closed[n-1].Start.Add(time.Microsecond)
	}
}

// Levels is how things stand between two events.
type Levels struct {
	Used, Had Amounts
	// Queued holds the jobs and tasks that wait, by type.
	Queued map[string]int64
}

// Advance counts the time up to now as having been spent at these levels.
func (l *Ledger) Advance(now time.Time, levels *Levels) {
	b := &l.open
	passed := max(0, now.Sub(b.End).Seconds())
	b.End, b.Observed = now, b.Observed+passed
	b.Used.add(levels.Used, passed)
	b.Had.add(levels.Had, passed)
	for name, length := range levels.Queued {
		b.tally(name).Queued += float64(length) * passed
	}
	if b.Observed >= finest.Seconds() {
		l.closed, l.unsaved[b.Key()] = append(l.closed, frozen(*b)), true
		l.amend()
		l.coarsen(now)
		l.begin(now)
	}
}

// coarsen merges the buckets that have aged into one longer stretch.
func (l *Ledger) coarsen(now time.Time) {
	stretch := func(b Bucket) time.Time {
		if now.Sub(b.End) > Longest {
			return time.Time{}
		}
		for _, tier := range slices.Backward(coarsening) {
			if start := b.Start.Truncate(tier.length); now.Sub(start) >= tier.age+tier.length {
				return start
			}
		}
		return b.Start
	}
	var kept []Bucket
	for rest := l.closed; len(rest) > 0; {
		n := 1
		for n < len(rest) && stretch(rest[n]).Equal(stretch(rest[0])) {
			l.unsaved[rest[n].Key()], l.unsaved[rest[0].Key()] = true, true
			n++
		}
		if kept = append(kept, rest[0]); n > 1 {
			kept[len(kept)-1] = frozen(Merge(rest[:n]...))
		}
		rest = rest[n:]
	}
	l.closed = kept
}

func (l *Ledger) tally(name string) *Tally {
	l.eventful = true
	return l.open.tally(name)
}

// Arrive counts so many jobs that came at once.
func (l *Ledger) Arrive(name string, count int64) {
	t, now := l.tally(name), l.open.End
	t.Arrived += count
	for key, gaps := range map[string]*Moments{name: &t.Gaps, "": &l.open.Gaps} {
		if last, known := l.lastArrival[key]; known {
			gaps.add(now.Sub(last).Seconds())
		}
		gaps.Count, l.lastArrival[key] = gaps.Count+count-1, now
	}
}

// Fate is what became of jobs that never began.
type Fate int

// The fates. Each follows an arrival.
const (
	Refused Fate = iota
	Expired
	Rejected
)

// Drop counts jobs that never began.
func (l *Ledger) Drop(name string, count int64, fate Fate) {
	t := l.tally(name)
	*[...]*int64{&t.Refused, &t.Expired, &t.Rejected}[fate] += count
}

// withdrawal is so many jobs that came at once.
type withdrawal struct {
	name  string
	count int64
}

// Withdraw takes back jobs that never began, in the bucket in which they came: a window has both or neither.
func (l *Ledger) Withdraw(name string, count int64, came time.Time) {
	w, key := withdrawal{name, count}, keyAt(came)
	later := sort.Search(len(l.closed), func(i int) bool { return l.closed[i].Key() > key })
	if l.eventful = true; key >= l.open.Key() || len(l.closed) == 0 {
		l.open.withdraw(w)
	} else if later > 0 {
		key = l.closed[later-1].Key()
		l.late[key] = append(l.late[key], w)
	}
}

// amend replaces the buckets that have late withdrawals.
func (l *Ledger) amend() {
	if len(l.late) == 0 {
		return
	}
	l.closed = slices.Clone(l.closed)
	for i, b := range l.closed {
		if late := l.late[b.Key()]; late != nil {
			b = Merge(b)
			for _, w := range late {
				b.withdraw(w)
			}
			l.closed[i], l.unsaved[b.Key()] = frozen(b), true
		}
	}
	clear(l.late)
}

// withdraw also takes back the gaps of no length between the jobs.
func (b *Bucket) withdraw(w withdrawal) {
	t := b.tally(w.name)
	count := min(w.count, t.Arrived-t.Withdrawn) // less only if the clock was set back
	gaps := max(0, count-1)
	t.Withdrawn, t.Gaps.Count, b.Gaps.Count = t.Withdrawn+count, t.Gaps.Count-gaps, b.Gaps.Count-gaps
}

// Run is an attempt that ran to an end of its own.
type Run struct {
	Held                        Amounts
	Travel, Wait, Work, Service time.Duration
	Succeeded                   bool
	// SLO is its type's, or zero.
	SLO time.Duration
}

// Finish counts one.
func (l *Ledger) Finish(name string, r Run) {
	t, total := l.tally(name), r.Wait+r.Travel+r.Work
	t.Finished++
	t.Service.add(r.Service.Seconds())
	t.Held.add(r.Held, r.Service.Seconds())
	for i, d := range [...]time.Duration{r.Travel, r.Wait, r.Work, total} {
		t.Times()[i].Add(d)
	}
	if !r.Succeeded {
		return
	}
	if t.size(int(r.Held[0])).Add(r.Work); r.SLO == 0 || total <= r.SLO {
		t.Good++
	}
}

// Buckets returns all of them, oldest first. They may be read from any goroutine.
func (l *Ledger) Buckets() []Bucket {
	l.amend()
	return append(slices.Clip(l.closed), frozen(Merge(l.open)))
}

// TakeChanges returns the buckets to save and those to delete. Unless it is pressed, idle time waits for a while.
func (l *Ledger) TakeChanges(pressed bool) (saved []Bucket, dropped []Key) {
	if !pressed && !l.eventful && l.open.End.Sub(l.savedAt) < idleSaving {
		return nil, nil
	}
	l.unsaved[l.open.Key()] = true
	for _, b := range l.Buckets() {
		if l.unsaved[b.Key()] {
			saved = append(saved, b)
			delete(l.unsaved, b.Key())
		}
	}
	dropped, l.unsaved, l.eventful, l.savedAt = sortedKeys(l.unsaved), map[Key]bool{}, false, l.open.End
	return saved, dropped
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
