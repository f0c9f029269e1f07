package capacity

import (
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

// accuracy is the relative error of a percentile. Stored sketches depend on it, so it must never change.
const accuracy = 0.01

var binMapping, _ = mapping.NewLogarithmicMapping(accuracy) // fails only for an accuracy outside (0, 1)

// Histogram holds durations, in seconds, in a DDSketch. Merging loses no accuracy. The size grows with the logarithm
// of the range of the durations, not with their number.
//
// Queries decode the sketch in place, so they modify the Histogram too. To query one that is shared, merge it into a
// new one first.
type Histogram struct {
	Moments
	// Encoded is the sketch in its stored form. It is empty while the sketch is decoded.
	Encoded []byte `cbor:"Frozen,omitempty"`
	decoded *ddsketch.DDSketch
}

// sketch decodes the histogram if necessary, and returns the writable sketch of all its durations.
func (h *Histogram) sketch() *ddsketch.DDSketch {
	if h.decoded == nil {
		h.decoded = ddsketch.NewDDSketchFromStoreProvider(binMapping, store.DefaultProvider)
	}
	_ = h.decoded.DecodeAndMergeWith(h.Encoded) // damaged data is ignored
	h.Encoded = nil
	return h.decoded
}

// encode converts the histogram to its compact form, in which it can be stored, sent and shared.
func (h *Histogram) encode() {
	if h.decoded != nil {
		h.decoded.Encode(&h.Encoded, true)
		h.decoded = nil
	}
}

// Add adds a duration.
func (h *Histogram) Add(d time.Duration) {
	seconds := max(0, d.Round(time.Microsecond).Seconds())
	h.add(seconds)
	_ = h.sketch().Add(seconds) // every duration is within the sketch's range
}

// Merge adds the durations of another histogram. It does not modify one that is encoded.
func (h *Histogram) Merge(other Histogram) {
	if other.Count == 0 {
		return
	}
	h.merge(other.Moments)
	sketch := h.sketch()
	_ = sketch.DecodeAndMergeWith(other.Encoded) // damaged data is ignored
	if other.decoded != nil {
		_ = sketch.MergeWith(other.decoded) // fails only if the mappings differ
	}
}

// Quantile returns the q-quantile, or nil if there are too few durations: fewer than five, or too few for one to lie
// above the quantile.
func (h *Histogram) Quantile(q float64) *time.Duration {
	if h.Count < max(5, int64(math.Round(1/(1-q)))) {
		return nil
	}
	return new(h.valueAt(q))
}

// valueAt returns the q-quantile however few durations there are, or zero if there are none.
func (h *Histogram) valueAt(q float64) time.Duration {
	value, err := h.sketch().GetValueAtQuantile(q)
	if err != nil {
		return 0
	}
	return toDuration(value)
}

// AtMost returns, for each bound, the number of durations that do not exceed it. The bounds are in seconds, ascending.
func (h *Histogram) AtMost(bounds []float64) []uint64 {
	counts := make([]uint64, len(bounds))
	h.sketch().ForEach(func(value, count float64) (stop bool) {
		for i := len(bounds) - 1; i >= 0 && value <= bounds[i]; i-- {
			counts[i] += uint64(count)
		}
		return false
	})
	return counts
}

// Summary holds a histogram's main statistics. A percentile is nil if there are too few samples for it.
type Summary struct {
	Count int64          `cbor:"Count"`
	Mean  time.Duration  `cbor:"Mean"`
	P50   *time.Duration `cbor:"P50"`
	P95   *time.Duration `cbor:"P95"`
	P99   *time.Duration `cbor:"P99"`
}

// Summary returns the histogram's main statistics.
func (h *Histogram) Summary() Summary {
	return Summary{
		Count: h.Count,
		Mean:  toDuration(h.mean()),
		P50:   h.Quantile(0.5),
		P95:   h.Quantile(0.95),
		P99:   h.Quantile(0.99),
	}
}

// Shape is a histogram for plotting. Its bins are evenly spaced on a logarithmic scale from Least to Most.
type Shape struct {
	Least  time.Duration `cbor:"Least"`
	Most   time.Duration `cbor:"Most"`
	Counts []float64     `cbor:"Counts"`
}

func (h *Histogram) shape() Shape {
	const bins = 24
	if h.Count == 0 {
		return Shape{}
	}
	least := max(h.valueAt(0), 100*time.Microsecond)
	most := max(h.valueAt(1), 2*least)
	logRange := math.Log(most.Seconds() / least.Seconds())
	counts := make([]float64, bins)
	h.sketch().ForEach(func(value, count float64) (stop bool) {
		bin := int(bins * math.Log(max(1, value/least.Seconds())) / logRange)
		counts[min(bin, bins-1)] += count
		return false
	})
	return Shape{Least: least, Most: most, Counts: counts}
}
