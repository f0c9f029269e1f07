package state

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/store"
	"hecate/route"
)

// historyLasts is how long a run helps to predict the next.
const historyLasts = 14 * 24 * time.Hour

type historyKey struct{ jobType, node string }

// history holds the work times of recent successful runs.
type history struct {
	runs map[historyKey][]store.Timing
	// summary is by type and then by node. The map is never replaced, since the Dispatcher shares it.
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
	h.runs[key] = runs
	h.summary[key.jobType][key.node] = route.Runs{Count: len(runs), Median: stats.Quantile(times, 0.5)}
}

// expire drops old runs, at most once an hour.
func (h *history) expire(now time.Time) {
	if now.Sub(h.expiredAt) < time.Hour {
		return
	}
	h.expiredAt = now
	old := func(t store.Timing) bool { return now.Sub(time.Unix(t.Ended, 0)) > historyLasts }
	for key, runs := range h.runs {
		h.set(key, slices.DeleteFunc(slices.Clone(runs), old))
	}
}

// forgetNode drops a node's history, including any that has yet to be saved.
func (st *Stats) forgetNode(name string) {
	for key := range st.history.runs {
		if key.node == name {
			st.history.set(key, nil)
			st.effects.unsaveHistory(key)
		}
	}
}
