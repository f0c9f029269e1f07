package capacity

import (
	"slices"
	"time"
)

// LoadTestType is the type under which all jobs of a load test are counted. It is not a valid name in routing.toml.
const LoadTestType = "(loadtest)"

// LoadTest holds the plan of a load test and its results so far.
type LoadTest struct {
	Command string `cbor:"Command"`
	// Rates are in jobs per second. Each is offered for Length.
	Rates  []float64     `cbor:"Rates"`
	Length time.Duration `cbor:"Length"`
	SLO    time.Duration `cbor:"SLO"`
	// Target is the fraction of the knee rate to plan for.
	Target float64 `cbor:"Target"`

	Began time.Time `cbor:"Began"`
	// Steps holds the steps that have started. The last one is in progress unless Over is set.
	Steps []Step `cbor:"Steps"`
	Over  bool   `cbor:"Over"`
}

// Done returns the steps that have finished.
func (t LoadTest) Done() []Step {
	if t.Over {
		return t.Steps
	}
	return t.Steps[:max(0, len(t.Steps)-1)]
}

// Interrupted reports whether the test ended before its last step finished.
func (t LoadTest) Interrupted() bool { return t.Over && len(t.Steps) < len(t.Rates) }

// Knee returns the highest rate that met the SLO, or zero if none did, and whether a higher rate was tried.
func (t LoadTest) Knee() (rate float64, higherTried bool) {
	for _, s := range t.Done() {
		if s.Met() {
			rate = max(rate, s.Offered)
		}
	}
	return rate, slices.ContainsFunc(t.Done(), func(s Step) bool { return s.Offered > rate })
}

// Step holds the results of the jobs that were due while one rate was offered.
type Step struct {
	// Offered is the rate, in jobs per second.
	Offered float64 `cbor:"Offered"`
	// Sent counts all jobs. Each is eventually counted in exactly one of the next five fields.
	Sent       int64 `cbor:"Sent"`
	Succeeded  int64 `cbor:"Succeeded"`
	Failed     int64 `cbor:"Failed"`
	Refused    int64 `cbor:"Refused"`
	Expired    int64 `cbor:"Expired"`
	Unfinished int64 `cbor:"Unfinished"`
	// Good counts the jobs that succeeded within the SLO, measured from when they were due.
	Good int64 `cbor:"Good"`
	// Sending is how long it took to send the jobs, and Span how long it took until the last one had run. Once the step
	// is over, both are at least the step's length.
	Sending time.Duration `cbor:"Sending"`
	Span    time.Duration `cbor:"Span"`
	// Latency is measured from when a job was due. It covers the jobs that ran, and unfinished jobs with the time that
	// they had waited.
	Latency Summary `cbor:"Latency"`
	// FirstError says what went wrong with the first job that did not succeed.
	FirstError string `cbor:"Trouble"`
}

// Outstanding returns the number of jobs that have not ended yet.
func (s Step) Outstanding() int64 {
	return s.Sent - s.Succeeded - s.Failed - s.Refused - s.Expired - s.Unfinished
}

// Achieved returns the rate at which jobs were actually sent.
func (s Step) Achieved() float64 { return ratio(float64(s.Sent), s.Sending.Seconds()) }

// Throughput returns the rate at which jobs ran to completion.
func (s Step) Throughput() float64 { return ratio(float64(s.Succeeded+s.Failed), s.Span.Seconds()) }

// Goodput returns the rate at which jobs succeeded within the SLO.
func (s Step) Goodput() float64 { return ratio(float64(s.Good), s.Span.Seconds()) }

// Met reports whether at least 99% of the jobs succeeded within the SLO. Refused and failed jobs count against it.
func (s Step) Met() bool { return s.Sent > 0 && 100*s.Good >= 99*s.Sent }
