package checks

import (
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
)

const (
	// A trend holds about five minutes of levels. The step is just under the five seconds between readings.
	trendStep   = 4500 * time.Millisecond
	trendLength = 60
	// baselineWindow is roughly how far back a baseline reaches.
	baselineWindow = 6 * time.Hour
	// baselineWarmUp is how much history a baseline needs before it is used.
	baselineWarmUp = time.Minute
)

// History is the state that one check keeps for one node between runs.
type History struct {
	// Level is the value that the last run measured. It is valid only if Measured is set.
	Level    float64
	Measured bool
	// Trend holds recent levels, oldest first.
	Trend    []float32
	Baseline Baseline

	// subjects holds the subject of each symptom of the last run.
	subjects    []string
	lastTrendAt time.Time

	// Only some checks use these.
	events      []event
	lastCounter uint64 // a counter's value at the last run
	lastSubject string // the subject of the last event
	progress    map[job.Ref]progress
}

// Baseline is the moving average of a check's level on one node.
type Baseline struct {
	Mean float64 `cbor:"Mean"`
	// Over is the length of time that Mean covers.
	Over time.Duration `cbor:"Over"`
}

// Level returns the average, or false if it covers too little time.
func (b Baseline) Level() (float64, bool) {
	if b.Over < baselineWarmUp {
		return 0, false
	}
	return b.Mean, true
}

// firing reports whether the last run found a symptom.
func (h *History) firing() bool { return len(h.subjects) > 0 }

// update records a run's symptoms, and adds its level to the trend and the baseline. While the check is firing, the
// level gets the smallest weight, so that a problem takes hours to become the baseline.
func (h *History) update(now time.Time, symptoms []Symptom) {
	h.subjects = nil
	for _, s := range symptoms {
		h.subjects = append(h.subjects, s.Subject)
	}
	step := min(now.Sub(h.lastTrendAt), 2*trendStep)
	if !h.Measured || step < trendStep {
		return
	}
	h.Trend = stats.Push(h.Trend, float32(h.Level), trendLength)
	h.lastTrendAt = now

	window := baselineWindow
	if !h.firing() {
		h.Baseline.Over = min(h.Baseline.Over+step, baselineWindow)
		window = h.Baseline.Over
	}
	h.Baseline.Mean += (h.Level - h.Baseline.Mean) * step.Seconds() / window.Seconds()
}
