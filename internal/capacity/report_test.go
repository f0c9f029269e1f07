package capacity

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hecate/internal/protocol/wire"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestPercentilesComeFromMergedHistogramsAndNeedSamples(t *testing.T) {
	var quick, slow, both Histogram
	for i := range 98 {
		quick.Add(time.Duration(i+1) * time.Millisecond)
	}
	if s := quick.Summary(); s.P95 == nil || s.P99 != nil || slow.Summary().P50 != nil {
		t.Errorf("98 samples give %+v, and none %+v", s, slow.Summary())
	}
	for range 4 {
		slow.Add(time.Minute)
	}
	quick.freeze()
	both.Merge(quick)
	both.Merge(slow)
	near(t, "the p50", both.Quantile(0.5).Seconds(), 0.051, accuracy)
	near(t, "the p99", both.Quantile(0.99).Seconds(), 60, accuracy)
	if got := both.AtMost([]float64{0.0105, 1, 100}); !slices.Equal(got, []uint64{10, 98, 102}) {
		t.Errorf("got %v", got)
	}
}

// swarm feeds a ledger from a simulated queue.
type swarm struct {
	*Ledger
	now    time.Time
	random *rand.Rand
	free   []time.Time // of each server
	runs   map[time.Time]Run
}

func newSwarm(servers int) *swarm {
	return &swarm{NewLedger(nil, noon), noon, rand.New(rand.NewPCG(3, 4)), make([]time.Time, servers), map[time.Time]Run{}}
}

// offer has jobs of a second, on average, arrive at random.
func (s *swarm) offer(rate float64, length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.now = s.now.Add(seconds(s.random.ExpFloat64() / rate))
		s.Advance(s.now, &Levels{Queued: map[string]int64{"api": int64(max(0, len(s.runs)-len(s.free)))}})
		maps.DeleteFunc(s.runs, func(end time.Time, run Run) bool {
			if !end.After(s.now) {
				s.Finish("api", run)
			}
			return !end.After(s.now)
		})
		s.Arrive("api", 1)
		slices.SortFunc(s.free, time.Time.Compare)
		work, wait := seconds(s.random.ExpFloat64()), max(0, s.free[0].Sub(s.now))
		s.free[0] = s.now.Add(wait + work)
		s.runs[s.free[0]] = Run{Held: Amounts{1}, Wait: wait, Work: work, Service: work, Succeeded: true, SLO: time.Second}
	}
}

func (s *swarm) row(window time.Duration) Row {
	pool := Pool{Machines: []Machine{{"small", Amounts{1}}, {"large", Amounts{float64(len(s.free) - 1)}}}}
	return Books{s.Buckets(), map[string]Pool{"api": pool}}.Report(window).Types[0]
}

func TestThePictureOfARandomQueueMatchesItsModel(t *testing.T) {
	s := newSwarm(4)
	s.offer(0.5, time.Hour)
	s.offer(3, 3*time.Hour)
	row := s.row(170 * time.Minute)
	near(t, "utilisation", row.Model().Utilisation(), 0.75, 0.02)
	near(t, "variability", row.Variability, 1, 0.05)
	near(t, "the predicted wait", row.Model().Wait(), row.Times[1].Mean.Seconds(), 0.15)
	near(t, "the p99", row.Times[3].P99.Seconds(), row.Model().TimeInSystem(0.99), 0.1)
	near(t, "throughput", row.Throughput, 3, 0.02)
	if row.Goodput > row.Throughput*0.55 || row.WhatIf(1, -1).Servers != 1 || row.WhatIf(1, 2).Servers != 6 {
		t.Errorf("got %+v", row)
	}
}

func TestSaturationIsAGrowingQueueWithFlatThroughput(t *testing.T) {
	s := newSwarm(4)
	if s.offer(2, 10*time.Minute); s.row(time.Hour).Saturated {
		t.Error("it is saturated at half its capacity")
	}
	s.offer(8, 2*time.Minute)
	row := s.row(time.Hour)
	if near(t, "the growth", row.Growth, 4, 0.2); !row.Saturated || !row.Model().Stable() || s.row(time.Minute).Model().Stable() {
		t.Errorf("got %+v", row)
	}
	if s.offer(1, 90*time.Second); s.row(time.Hour).Saturated {
		t.Error("it is saturated while its queue shrinks")
	}
}

func TestServersFollowTheSizeOfTheJobs(t *testing.T) {
	pool := Pool{Machines: slices.Repeat([]Machine{{Has: Amounts{4, 16, 1}}}, 10)}
	for asked, want := range map[Amounts]struct {
		servers int
		limit   Resource
	}{{}: {40, Slots}, {3}: {10, Slots}, {1.001}: {40, Slots}, {1.5}: {27, Slots}, {1, 8}: {20, Memory}, {1, 0, 1}: {10, GPUs}, {1, 0, 0.5}: {20, GPUs}} {
		shares, limit := pool.shares(asked)
		if servers := (Row{Nodes: shares}).Model().Servers; servers != want.servers || limit != want.limit {
			t.Errorf("%v: got %d by %s, want %v", asked, servers, limit, want)
		}
	}
}

func TestScalingSaysWhereMoreCoresStopPaying(t *testing.T) {
	l := NewLedger(nil, noon)
	for cpus, work := range map[float64]time.Duration{1: 100 * time.Second, 2: 55 * time.Second, 4: 33 * time.Second, 8: 30 * time.Second, 16: 29 * time.Second} {
		l.Finish("build", Run{Held: Amounts{cpus}, Work: work, Succeeded: true})
		l.Finish("build", Run{Held: Amounts{cpus}, Work: time.Second}) // a failure says nothing of speed
	}
	s := Books{Buckets: l.Buckets()}.Report(time.Hour).Types[0].Scaling
	if near(t, "the efficiency on 4", s.Sizes[2].Efficiency, 0.76, 0.03); s.Enough != 4 {
		t.Errorf("got %+v", s)
	}
}

func TestTwoMonthsWithRestartsTakeBoundedSpaceAndCountEachRunOnce(t *testing.T) {
	l, now, stored, runs := NewLedger(nil, noon), noon, map[Key][]byte{}, int64(0)
	restart := func() {
		var loaded []Bucket
		for _, key := range sortedKeys(stored) {
			b, err := wire.Unmarshal[Bucket](stored[key])
			if loaded = append(loaded, b); err != nil {
				t.Fatal(err)
			}
		}
		l = NewLedger(loaded, now)
	}
	for end := noon.Add(60 * 24 * time.Hour); now.Before(end); runs++ {
		now = now.Add(min(20*time.Minute, max(3*time.Second, end.Sub(now)/100)) + 1234) // a clock is finer than what is stored
		l.Advance(now, &Levels{})
		l.Finish("api", Run{Work: time.Duration(runs) * time.Millisecond})
		if runs%50 > 0 && now.Before(end) {
			continue
		}
		saved, dropped := l.TakeChanges(false)
		for _, b := range saved {
			stored[b.Key()], _ = wire.Marshal(b)
		}
		maps.DeleteFunc(stored, func(key Key, _ []byte) bool { return slices.Contains(dropped, key) })
		if runs%500 == 0 {
			restart()
		}
	}
	restart()
	books := Books{Buckets: l.Buckets()}
	if total := Total(books.Buckets).Types["api"]; len(stored) > 560 || total.Finished != runs || total.Work.AtMost([]float64{1e9})[0] != uint64(runs) {
		t.Errorf("%d buckets hold %d of %d runs", len(stored), total.Finished, runs)
	}
	near(t, "the days observed", books.Report(Longest).Observed.Hours()/24, 30, 0.02)
}
