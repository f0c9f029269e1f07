package capacity

import (
	"slices"
	"time"
)

// LoadTestType is what the jobs of a load test count under, whatever their type. No table can name one so.
const LoadTestType = "(loadtest)"

// Ramp is a load test: what is to be offered, and what has come of it so far.
type Ramp struct {
	Command string `cbor:"Command"`
	// Rates are for each second, and each is held for Length.
	Rates  []float64     `cbor:"Rates"`
	Length time.Duration `cbor:"Length"`
	SLO    time.Duration `cbor:"SLO"`
	// Target is the share of the knee to plan for.
	Target float64 `cbor:"Target"`

	Began time.Time `cbor:"Began"`
	// Steps holds those that have begun. The last is under way unless Over is set.
	Steps []Step `cbor:"Steps"`
	Over  bool   `cbor:"Over"`
}

// Step is what became of the jobs that were due while one rate was offered.
type Step struct {
	Offered float64 `cbor:"Offered"`
	// Sent counts them. Each ends up as one of the next five.
	Sent       int64 `cbor:"Sent"`
	Succeeded  int64 `cbor:"Succeeded"`
	Failed     int64 `cbor:"Failed"`
	Refused    int64 `cbor:"Refused"`
	Expired    int64 `cbor:"Expired"`
	Unfinished int64 `cbor:"Unfinished"`
	// Good ones succeeded within the SLO of when they were due.
	Good int64 `cbor:"Good"`
	// Sending is how long it took to send them, and Span how long until the last had run. Both are the step's length at least, once it is over.
	Sending time.Duration `cbor:"Sending"`
	Span    time.Duration `cbor:"Span"`
	// Latency is from when each was due, of those that ran. An unfinished one counts with the time that it had waited.
	Latency Summary `cbor:"Latency"`
	// Trouble says how the first that did not succeed went wrong.
	Trouble string `cbor:"Trouble"`
}

// Outstanding returns how many have yet to end.
func (s Step) Outstanding() int64 {
	return s.Sent - s.Succeeded - s.Failed - s.Refused - s.Expired - s.Unfinished
}

// Achieved returns the rate at which jobs were really sent.
func (s Step) Achieved() float64 { return ratio(float64(s.Sent), s.Sending.Seconds()) }

// Throughput returns the rate at which they ran to their end.
func (s Step) Throughput() float64 { return ratio(float64(s.Succeeded+s.Failed), s.Span.Seconds()) }

// Goodput returns the rate of good ones.
func (s Step) Goodput() float64 { return ratio(float64(s.Good), s.Span.Seconds()) }

// Met reports whether 99 in 100 were good. One that was refused, or that failed, was not.
func (s Step) Met() bool { return s.Sent > 0 && 100*s.Good >= 99*s.Sent }

// Done returns the steps that are over.
func (r Ramp) Done() []Step {
	if r.Over {
		return r.Steps
	}
	return r.Steps[:max(0, len(r.Steps)-1)]
}

// Interrupted reports whether it ended before its last step had.
func (r Ramp) Interrupted() bool { return r.Over && len(r.Steps) < len(r.Rates) }

// Knee returns the highest rate that met the SLO at p99, or zero, and whether a higher one was tried.
func (r Ramp) Knee() (rate float64, passed bool) {
	for _, s := range r.Done() {
		if s.Met() {
			rate = max(rate, s.Offered)
		}
	}
	return rate, slices.ContainsFunc(r.Done(), func(s Step) bool { return s.Offered > rate })
}
