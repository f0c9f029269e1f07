package checks

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
)

const (
	// trendStep and trendLength give five minutes of a level.
	trendStep   = 4500 * time.Millisecond
	trendLength = 60
	// memory is about how far back the usual level reaches, and settling how much of a past makes one.
	memory   = 6 * time.Hour
	settling = time.Minute
	// recent is how long events, such as OOM kills, keep a finding open.
	recent = 15 * time.Minute
)

// Track is what one check remembers of one node.
type Track struct {
	// Level is its last measure, if Measured is set. Trend holds earlier ones, oldest first.
	Level    float64
	Measured bool
	Trend    []float32
	Usual    Usual

	// subjects has that of each symptom of the last exam.
	subjects  []string
	trendedAt time.Time
	events    []event

	// These are for the checks that need them.
	counter  uint64 // as it was at the last exam
	subject  string // of the last event
	progress map[job.Ref]progress
}

// Usual is a moving mean of a level.
type Usual struct {
	Mean float64       `cbor:"Mean"`
	Over time.Duration `cbor:"Over"`
}

// Level returns the mean, once there is enough of a past.
func (u Usual) Level() (float64, bool) {
	if u.Over < settling {
		return 0, false
	}
	return u.Mean, true
}

func (t *Track) firing() bool { return len(t.subjects) > 0 }

// learn takes the level into the trend and the mean. A fault moves the mean so
// slowly that it becomes usual only after hours.
func (t *Track) learn(now time.Time, found []Symptom) {
	t.subjects = nil
	for _, s := range found {
		t.subjects = append(t.subjects, s.Subject)
	}
	step := min(now.Sub(t.trendedAt), 2*trendStep)
	if !t.Measured || step < trendStep {
		return
	}
	t.Trend, t.trendedAt = stats.Push(t.Trend, float32(t.Level), trendLength), now
	over := memory
	if !t.firing() {
		t.Usual.Over = min(t.Usual.Over+step, memory)
		over = t.Usual.Over
	}
	t.Usual.Mean += (t.Level - t.Usual.Mean) * step.Seconds() / over.Seconds()
}

type event struct {
	at    time.Time
	count float64
	grave bool
}

// events sums up those that are recent. Bursts counts the exams that found any.
type events struct {
	count       float64
	bursts      int
	grave       bool
	first, last time.Time
}

// tally adds new events to those that are recent, and makes their number the level.
func (e *Exam) tally(count float64) (sum events) {
	t, now := e.Track, e.Swarm.Now
	if t.events = slices.DeleteFunc(t.events, func(old event) bool { return now.Sub(old.at) > recent }); count > 0 {
		t.events = append(t.events, event{at: now, count: count})
	}
	for _, one := range t.events {
		sum = events{count: sum.count + one.count, bursts: sum.bursts + 1, grave: sum.grave || one.grave, first: t.events[0].at, last: one.at}
	}
	e.measure(sum.count)
	return sum
}
