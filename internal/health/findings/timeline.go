package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
)

// The timeline keeps at most maxClosed ended findings, each for at most retention.
const (
	maxClosed = 2000
	retention = 30 * 24 * time.Hour
)

// timeline holds the open findings and the recently ended ones.
type timeline struct {
	open    map[key]*openFinding
	closed  []Finding // in the order in which they ended
	lastID  ID
	updates Updates
}

// openFinding holds two versions of an open finding.
type openFinding struct {
	current Finding
	// worst is the latest version with the highest severity so far. The store and the timeline keep this one.
	worst Finding
}

// Updates is what the caller must act on after a review.
type Updates struct {
	Events []Event
	Faults []Fault
	// Saved holds the findings to store, in order. Dropped holds those to delete from the store.
	Saved   []Finding
	Dropped []ID
}

// Fault is a fault that counts against a node.
type Fault struct {
	Node string
	checks.Fault
}

func newTimeline(saved []Finding) timeline {
	tl := timeline{open: map[key]*openFinding{}}
	for _, f := range saved {
		tl.lastID = max(tl.lastID, f.ID)
		if f.Open() {
			tl.open[f.key()] = &openFinding{current: f, worst: f}
		} else {
			tl.closed = append(tl.closed, f)
		}
	}
	slices.SortStableFunc(tl.closed, func(a, b Finding) int { return a.Ended.Compare(b.Ended) })
	return tl
}

// TakeUpdates returns the updates since the previous call.
func (t *Tracker) TakeUpdates() Updates {
	updates := t.updates
	t.updates = Updates{}
	return updates
}

// apply opens, updates and closes findings to match a resolution.
func (t *Tracker) apply(r resolution) {
	for _, k := range slices.SortedFunc(maps.Keys(r.findings), compareKeys) {
		f := r.findings[k]
		f.SilencedUntil = t.silencedUntil(f)
		t.upsert(k, f)
	}
	for _, k := range slices.SortedFunc(maps.Keys(t.open), compareKeys) {
		if _, stillOpen := r.findings[k]; stillOpen {
			continue
		}
		if r.hiddenBy[k] != "" && r.outcomes[k] == "" {
			t.open[k].current.HiddenBy = r.hiddenBy[k]
			continue
		}
		t.close(k, cmp.Or(r.outcomes[k], outcomeCleared), t.now)
	}
	t.prune(t.now)
}

// upsert opens a finding, or replaces the current version of an open one.
func (tl *timeline) upsert(k key, f Finding) {
	entry, existed := tl.open[k]
	if !existed {
		tl.lastID++
		f.ID = tl.lastID
		entry = &openFinding{current: f, worst: f}
		tl.open[k] = entry
	}
	worsened := f.Severity > entry.worst.Severity
	f.ID = entry.current.ID
	f.Since = entry.current.Since
	f.Announced = entry.current.Announced
	f.Acknowledged = entry.current.Acknowledged && !worsened

	announce := f.SilencedUntil.IsZero() && (!f.Announced || worsened)
	if announce {
		change := Worsened
		if !f.Announced {
			change = Opened
		}
		f.Announced = true
		tl.emit(change, f)
	}

	entry.current = f
	if f.Severity >= entry.worst.Severity {
		entry.worst = f
	}
	entry.worst.Announced = f.Announced
	if !existed || worsened || announce {
		tl.save(entry.worst)
	}
}

func (tl *timeline) close(k key, outcome string, now time.Time) {
	f := tl.open[k].worst
	delete(tl.open, k)
	f.Ended, f.Outcome = now, outcome
	f.SilencedUntil = time.Time{}
	tl.closed = append(tl.closed, f)
	tl.save(f)
	if f.Announced {
		tl.emit(Cleared, f)
	}
}

// prune drops the ended findings that exceed maxClosed or retention.
func (tl *timeline) prune(now time.Time) {
	for len(tl.closed) > maxClosed || len(tl.closed) > 0 && now.Sub(tl.closed[0].Ended) > retention {
		tl.updates.Dropped = append(tl.updates.Dropped, tl.closed[0].ID)
		tl.closed = tl.closed[1:]
	}
}

func (tl *timeline) save(f Finding) { tl.updates.Saved = append(tl.updates.Saved, f) }

func (tl *timeline) emit(change Change, f Finding) {
	tl.updates.Events = append(tl.updates.Events, Event{Change: change, Finding: f})
}

// Counts returns the number of active findings of each severity.
func (t *Tracker) Counts() (counts Counts) {
	for _, entry := range t.open {
		if entry.current.Active() {
			counts[entry.current.Severity]++
		}
	}
	return counts
}

// Faulty reports whether a node has an open, unsilenced finding that counts as a fault. If it has several, Faulty
// returns the first code in alphabetical order.
func (t *Tracker) Faulty(node string) (code checks.Code, found bool) {
	for k, entry := range t.open {
		if k.node != node || !entry.current.SilencedUntil.IsZero() {
			continue
		}
		if check := checks.Find(k.code); check != nil && check.Fault && (!found || k.code < code) {
			code, found = k.code, true
		}
	}
	return code, found
}
