package capacity

import (
	"slices"
	"testing"
	"time"
)

func TestPercentilesNeedEnoughSamples(t *testing.T) {
	var h Histogram
	if s := h.Summary(); s.P50 != nil {
		t.Errorf("an empty histogram gives %+v", s)
	}
	for range 98 {
		h.Add(time.Second)
	}
	if s := h.Summary(); s.P95 == nil || s.P99 != nil {
		t.Errorf("98 samples give %+v", s)
	}
}

func TestMergeCombinesEncodedAndDecodedHistograms(t *testing.T) {
	var fast, slow, both Histogram
	for i := range 98 {
		fast.Add(time.Duration(i+1) * time.Millisecond)
	}
	for range 4 {
		slow.Add(time.Minute)
	}
	fast.encode()
	both.Merge(fast)
	both.Merge(slow)
	near(t, "the p50", both.Quantile(0.5).Seconds(), 0.051, accuracy)
	near(t, "the p99", both.Quantile(0.99).Seconds(), 60, accuracy)
	if got, want := both.AtMost([]float64{0.0105, 1, 100}), []uint64{10, 98, 102}; !slices.Equal(got, want) {
		t.Errorf("AtMost gives %v, want %v", got, want)
	}
}
