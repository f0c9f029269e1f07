package tiering_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"hecate/tiering"
)

func TestScore(t *testing.T) {
	base := tiering.Inputs{GFLOPS: 200, MemoryGBps: 50, RAMGB: 32}
	near, far, farGPU := base, base, base
	near.LatencyMS, far.LatencyMS, farGPU.LatencyMS, farGPU.VRAMGB = 1, 100, 100, 8
	for name, c := range map[string][2]float64{
		"every term":    {tiering.Inputs{GFLOPS: 100, MemoryGBps: 50, VRAMGB: 8, RAMGB: 16, NPUTOPS: 10}.Score(), 5},
		"a 1 ms link":   {base.Score() - near.Score(), 0.03},
		"a 100 ms link": {base.Score() - far.Score(), 0.72},
	} {
		if math.Abs(c[0]-c[1]) > 0.005 {
			t.Errorf("%s: got %g, want %g", name, c[0], c[1])
		}
	}
	if farGPU.Score() <= base.Score() {
		t.Errorf("a GPU 100 ms away scores %g, but a local machine with no GPU scores %g", farGPU.Score(), base.Score())
	}
}

func tiers(method tiering.Method, scores ...float64) (all []tiering.Tier) {
	bounds := method.Bounds(scores)
	for _, score := range scores {
		all = append(all, bounds.Tier(score))
	}
	return all
}

func TestTiers(t *testing.T) {
	const high, medium, low = tiering.High, tiering.Medium, tiering.Low
	for _, c := range []struct {
		method tiering.Method
		scores []float64
		want   []tiering.Tier
	}{
		{tiering.Thresholds, []float64{6, 5.99, 0.6 + 1.2, 1.79, -1}, []tiering.Tier{high, medium, medium, low, low}},
		{tiering.Fleet, []float64{0.3}, []tiering.Tier{high}},
		{tiering.Fleet, []float64{0.3, 0.9}, []tiering.Tier{medium, high}},
		{tiering.Fleet, []float64{2, 2, 2}, []tiering.Tier{high, high, high}},
		{tiering.Fleet, []float64{0.2, 0.25, 0.6, 0.62, 1.1}, []tiering.Tier{low, low, medium, medium, high}},
		{tiering.Fleet, []float64{1, 1, 9, 9}, []tiering.Tier{medium, medium, high, high}},
	} {
		if got := tiers(c.method, c.scores...); !slices.Equal(got, c.want) {
			t.Errorf("%s of %v: got %v, want %v", c.method, c.scores, got, c.want)
		}
	}
}

func TestShufflingAFleetChangesNoTier(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		scores := make([]float64, 1+random.IntN(12))
		for i := range scores {
			scores[i] = float64(random.IntN(40)) / 7
		}
		want := tiering.Fleet.Bounds(scores)
		random.Shuffle(len(scores), reflect.Swapper(scores))
		if got := tiering.Fleet.Bounds(scores); got != want || got.Tier(slices.Max(scores)) != tiering.High {
			t.Fatalf("%v: got %v, want %v", scores, got, want)
		}
	}
}

func TestNoiseChangesNoLiveTier(t *testing.T) {
	bounds := tiering.Thresholds.Bounds(nil)
	var held tiering.Tier
	var got []tiering.Tier
	for _, score := range []float64{6.01, 5.9, 6.1, 5.8, 5.6, 6.1, 6.4, 1} {
		held = bounds.Damped(score, held)
		got = append(got, held)
	}
	want := []tiering.Tier{"high", "high", "high", "high", "medium", "medium", "high", "low"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if tiering.Steady(3.2, 3) != 3 || tiering.Steady(3.4, 3) != 3.4 {
		t.Error("a fleet's scores are not held within 10%")
	}
}
