package state

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/store"
	"hecate/route"
)

// recentRuns is how long a run says something about the next.
const recentRuns = 14 * 24 * time.Hour

type historyKey struct{ jobType, node string }

// history holds the work times of recent successful runs.
type history struct {
	runs      map[historyKey][]store.Timing
	summary   map[string]map[string]route.Runs
	expiredAt time.Time
}

func newHistory(records []store.History, now time.Time) history {
	h := history{runs: map[historyKey][]store.Timing{}, summary: map[string]map[string]route.Runs{}}
	for _, record := range records {
		h.runs[historyKey{record.Type, record.Node}] = record.Runs
	}
	h.expire(now)
	return h
}

func (h *history) add(key historyKey, work time.Duration, now time.Time) {
	h.set(key, stats.Push(h.runs[key], store.Timing{Work: work, Ended: now.Unix()}, route.MaxHistory))
}

func (h *history) set(key historyKey, runs []store.Timing) {
	if len(runs) == 0 {
		delete(h.runs, key)
		delete(h.summary[key.jobType], key.node)
		return
	}
	times := make([]time.Duration, len(runs))
	for i, run := range runs {
		times[i] = run.Work
	}
	if h.summary[key.jobType] == nil {
		h.summary[key.jobType] = map[string]route.Runs{}
	}
	h.runs[key], h.summary[key.jobType][key.node] = runs, route.Runs{Count: len(runs), Median: stats.Quantile(times, 0.5)}
}

// expire drops old runs, once an hour.
func (h *history) expire(now time.Time) {
	if now.Sub(h.expiredAt) < time.Hour {
		return
	}
	h.expiredAt = now
	for key, runs := range h.runs {
		h.set(key, slices.DeleteFunc(slices.Clone(runs), func(t store.Timing) bool { return now.Sub(time.Unix(t.Ended, 0)) > recentRuns }))
	}
}

func (h *history) forget(node string) {
	for key := range h.runs {
		if key.node == node {
			h.set(key, nil)
		}
	}
}

func (h *history) record(key historyKey) store.History {
	return store.History{Type: key.jobType, Node: key.node, Runs: h.runs[key]}
}
