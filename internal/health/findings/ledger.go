package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
)

// The timeline keeps this many findings that have ended, for this long.
const (
	keptFindings = 2000
	keptFor      = 30 * 24 * time.Hour
)

// ledger holds the open findings and the timeline.
type ledger struct {
	open   map[key]*entry
	closed []Finding // in the order in which they ended
	lastID ID
	news   News
}

// entry is an open finding: as it is now, and as it was when it was last at its worst, which the timeline keeps.
type entry struct{ now, worst Finding }

// News is what has happened since it was last taken.
type News struct {
	Events []Event
	Faults []Fault
	// Saved holds the records to write, in order, and Dropped those to delete.
	Saved   []Finding
	Dropped []ID
}

// Fault is one that counts against a node.
type Fault struct {
	Node string
	checks.Fault
}

func newLedger(saved []Finding) ledger {
	l := ledger{open: map[key]*entry{}}
	for _, f := range saved {
		if l.lastID = max(l.lastID, f.ID); f.Open() {
			l.open[f.key()] = &entry{f, f}
		} else {
			l.closed = append(l.closed, f)
		}
	}
	slices.SortStableFunc(l.closed, func(a, b Finding) int { return a.Ended.Compare(b.Ended) })
	return l
}

// TakeNews returns what has happened since it was last called.
func (l *ledger) TakeNews() News {
	news := l.news
	l.news = News{}
	return news
}

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.code, b.code), cmp.Compare(a.job, b.job), cmp.Compare(a.subject, b.subject))
}

// settle opens, updates and closes findings, so that they are those of a presentation.
func (t *Tracker) settle(p presentation) {
	for _, k := range slices.SortedFunc(maps.Keys(p.findings), compareKeys) {
		t.update(k, p.findings[k])
	}
	for _, k := range slices.SortedFunc(maps.Keys(t.open), compareKeys) {
		if _, holds := p.findings[k]; holds {
			continue
		} else if p.hidden[k] != "" && p.outcomes[k] == "" {
			t.open[k].now.Hidden = p.hidden[k]
			continue
		}
		f := t.open[k].worst
		f.Ended, f.Outcome, f.Silenced = t.now, cmp.Or(p.outcomes[k], "cleared"), time.Time{}
		if t.closed, t.news.Saved = append(t.closed, f), append(t.news.Saved, f); f.Told {
			t.news.Events = append(t.news.Events, Event{Cleared, f})
		}
		delete(t.open, k)
	}
	for len(t.closed) > keptFindings || len(t.closed) > 0 && t.now.Sub(t.closed[0].Ended) > keptFor {
		t.closed, t.news.Dropped = t.closed[1:], append(t.news.Dropped, t.closed[0].ID)
	}
}

func (t *Tracker) update(k key, f Finding) {
	e, change := t.open[k], Change("")
	isNew := e == nil
	if isNew {
		t.lastID++
		f.ID = t.lastID
		e = &entry{f, f}
		t.open[k] = e
	}
	worse := f.Severity > e.worst.Severity
	f.ID, f.Since, f.Told, f.Acknowledged, f.Silenced = e.now.ID, e.now.Since, e.now.Told, e.now.Acknowledged && !worse, t.silencedUntil(f)
	switch {
	case !f.Silenced.IsZero():
	case !f.Told:
		f.Told, change = true, Opened
	case worse:
		change = Worsened
	}
	if e.now = f; f.Severity >= e.worst.Severity {
		e.worst = f
	}
	if e.worst.Told = f.Told; change != "" {
		t.news.Events = append(t.news.Events, Event{change, f})
	}
	if isNew || worse || change != "" {
		t.news.Saved = append(t.news.Saved, e.worst)
	}
}

// Counts returns how many findings are open and not silenced.
func (l *ledger) Counts() (counts Counts) {
	for _, e := range l.open {
		if e.now.Counts() {
			counts[e.now.Severity]++
		}
	}
	return counts
}

// Faulty reports whether a node has an open finding of the kind that counts against it, and names it.
func (l *ledger) Faulty(node string) (code checks.Code, found bool) {
	for k, e := range l.open {
		if c := checks.Find(k.code); k.node == node && c != nil && c.Fault && e.now.Silenced.IsZero() && (!found || k.code < code) {
			code, found = k.code, true
		}
	}
	return code, found
}
