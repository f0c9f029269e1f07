// Package capacity keeps what a swarm's jobs have asked of it and got, and works out how
// much more it can take. It is pure: time is an argument.
package capacity

import (
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

// Moments adds up a quantity, so that its mean and its spread can be had over any span.
type Moments struct {
	Count   int64   `cbor:"Count,omitempty"`
	Sum     float64 `cbor:"Sum,omitempty"`
	Squares float64 `cbor:"Squares,omitempty"`
}

func (m *Moments) add(x float64) { m.merge(Moments{1, x, x * x}) }

func (m *Moments) merge(more Moments) {
	m.Count, m.Sum, m.Squares = m.Count+more.Count, m.Sum+more.Sum, m.Squares+more.Squares
}

func (m Moments) mean() float64 { return ratio(m.Sum, float64(m.Count)) }

// variability returns the squared coefficient of variation, or a random stream's while there is too little to tell.
func (m Moments) variability() float64 {
	if m.Count < 5 || m.Sum == 0 {
		return 1
	}
	return max(0, m.Squares/float64(m.Count)/(m.mean()*m.mean())-1)
}

func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// accuracy is how far a percentile may be off. Stored sketches rest on it, so it never changes.
const accuracy = 0.01

var bins, _ = mapping.NewLogarithmicMapping(accuracy) // it fails only for an accuracy outside 0 to 1

// Histogram holds durations in seconds, in a sketch that merges without loss. Its
// size grows with the logarithm of their range, whatever their number.
type Histogram struct {
	Moments
	// Frozen is the encoded part. Durations that were added since it was frozen are in live.
	Frozen []byte `cbor:"Frozen,omitempty"`
	live   *ddsketch.DDSketch
}

// thaw returns the sketch of all that it holds, to be written to.
func (h *Histogram) thaw() *ddsketch.DDSketch {
	if h.live == nil {
		h.live = ddsketch.NewDDSketchFromStoreProvider(bins, store.DefaultProvider)
	}
	_ = h.live.DecodeAndMergeWith(h.Frozen) // a damaged one counts for nothing
	h.Frozen = nil
	return h.live
}

// Add adds a duration.
func (h *Histogram) Add(d time.Duration) {
	seconds := max(0, d.Round(time.Microsecond).Seconds())
	h.add(seconds)
	_ = h.thaw().Add(seconds) // no duration is outside its range
}

// Merge adds all that another holds. One that is frozen is only read.
func (h *Histogram) Merge(more Histogram) {
	if more.Count == 0 {
		return
	}
	h.merge(more.Moments)
	if _ = h.thaw().DecodeAndMergeWith(more.Frozen); more.live != nil {
		_ = h.live.MergeWith(more.live) // all have the same bins
	}
}

// freeze makes it small, and fit to be stored and shared.
func (h *Histogram) freeze() {
	if h.live != nil {
		h.live.Encode(&h.Frozen, true)
		h.live = nil
	}
}

// Quantile returns nil unless there are enough durations for one to lie beyond it, and five at least.
func (h *Histogram) Quantile(q float64) *time.Duration {
	if h.Count < max(5, int64(math.Round(1/(1-q)))) {
		return nil
	}
	return new(h.at(q))
}

func (h *Histogram) at(q float64) time.Duration {
	value, err := h.thaw().GetValueAtQuantile(q)
	if err != nil {
		return 0
	}
	return seconds(value)
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 9e9) * float64(time.Second)) }

// AtMost counts the durations up to each of some rising bounds, in seconds.
func (h *Histogram) AtMost(bounds []float64) []uint64 {
	counts := make([]uint64, len(bounds))
	h.thaw().ForEach(func(value, count float64) bool {
		for i := len(bounds) - 1; i >= 0 && value <= bounds[i]; i-- {
			counts[i] += uint64(count)
		}
		return false
	})
	return counts
}

// Summary is what a histogram says. A percentile with too few samples is nil.
type Summary struct {
	Count int64          `cbor:"Count"`
	Mean  time.Duration  `cbor:"Mean"`
	P50   *time.Duration `cbor:"P50"`
	P95   *time.Duration `cbor:"P95"`
	P99   *time.Duration `cbor:"P99"`
}

// Summary sums it up.
func (h *Histogram) Summary() Summary {
	return Summary{h.Count, seconds(h.mean()), h.Quantile(0.5), h.Quantile(0.95), h.Quantile(0.99)}
}

// Shape is a histogram for plotting: counts in steps of equal ratio, from the least duration to the most.
type Shape struct {
	Least  time.Duration `cbor:"Least"`
	Most   time.Duration `cbor:"Most"`
	Counts []float64     `cbor:"Counts"`
}

func (h *Histogram) shape() Shape {
	const steps = 24
	if h.Count == 0 {
		return Shape{}
	}
	s := Shape{Least: max(h.at(0), 100*time.Microsecond), Counts: make([]float64, steps)}
	s.Most = max(h.at(1), 2*s.Least)
	h.thaw().ForEach(func(value, count float64) bool {
		step := steps * math.Log(max(1, value/s.Least.Seconds())) / math.Log(s.Most.Seconds()/s.Least.Seconds())
		s.Counts[min(int(step), steps-1)] += count
		return false
	})
	return s
}
