package checks

import (
	"slices"
	"time"
)

// eventWindow is how long an event, such as an OOM kill, keeps a finding open.
const eventWindow = 15 * time.Minute

// event is the occurrences that one run of a check found.
type event struct {
	at       time.Time
	count    float64
	critical bool
}

// eventSummary sums up the events within eventWindow.
type eventSummary struct {
	count float64
	// bursts is the number of runs that found any occurrence.
	bursts      int
	critical    bool
	first, last time.Time
}

// countEvents adds new occurrences to the history, and returns the summary of the recent ones. Their number becomes
// the check's level.
func (e *Evaluation) countEvents(count float64) eventSummary { return e.addEvent(count, false) }

// addEvent is countEvents for occurrences that may be critical.
func (e *Evaluation) addEvent(count float64, critical bool) eventSummary {
	h, now := e.History, e.Swarm.Now
	h.events = slices.DeleteFunc(h.events, func(old event) bool { return now.Sub(old.at) > eventWindow })
	if count > 0 {
		h.events = append(h.events, event{at: now, count: count, critical: critical})
	}
	sum := eventSummary{bursts: len(h.events)}
	for _, ev := range h.events {
		sum.count += ev.count
		sum.critical = sum.critical || ev.critical
		sum.first, sum.last = h.events[0].at, ev.at
	}
	e.recordLevel(sum.count)
	return sum
}
