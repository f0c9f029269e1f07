package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// near checks a value against a relative tolerance.
func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.IsNaN(got) || math.Abs(got-want) > tolerance*want {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

// simulation feeds a ledger from a simulated M/M/c queue.
type simulation struct {
	*Ledger
	now    time.Time
	random *rand.Rand
	freeAt []time.Time       // for each server
	runs   map[time.Time]Run // the unfinished jobs, by the time at which they will end
}

func newSimulation(servers int) *simulation {
	return &simulation{
		Ledger: NewLedger(nil, noon),
		now:    noon,
		random: rand.New(rand.NewPCG(3, 4)),
		freeAt: make([]time.Time, servers),
		runs:   map[time.Time]Run{},
	}
}

// offer simulates Poisson arrivals of jobs with a mean service time of one second.
func (s *simulation) offer(rate float64, length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.now = s.now.Add(toDuration(s.random.ExpFloat64() / rate))
		queued := max(0, len(s.runs)-len(s.freeAt))
		s.Advance(s.now, &Levels{Queued: map[string]int64{"api": int64(queued)}})
		s.finishDueJobs()
		s.Arrive("api", 1)
		s.assign()
	}
}

func (s *simulation) finishDueJobs() {
	for end, run := range s.runs {
		if !end.After(s.now) {
			s.Finish("api", run)
			delete(s.runs, end)
		}
	}
}

// assign gives a new job to the server that is free first.
func (s *simulation) assign() {
	slices.SortFunc(s.freeAt, time.Time.Compare)
	work := toDuration(s.random.ExpFloat64())
	wait := max(0, s.freeAt[0].Sub(s.now))
	s.freeAt[0] = s.now.Add(wait + work)
	s.runs[s.freeAt[0]] = Run{Held: Amounts{1}, Wait: wait, Work: work, Service: work, Succeeded: true, SLO: time.Second}
}

// row reports on a pool that has one server on a small node and the rest on a large one.
func (s *simulation) row(window time.Duration) Row {
	pool := Pool{Machines: []Machine{{"small", Amounts{1}}, {"large", Amounts{float64(len(s.freeAt) - 1)}}}}
	return Snapshot{Buckets: s.Buckets(), Pools: map[string]Pool{"api": pool}}.Report(window).Types[0]
}

func TestReportOfASimulatedQueueMatchesItsModel(t *testing.T) {
	s := newSimulation(4)
	s.offer(0.5, time.Hour)
	s.offer(3, 3*time.Hour)
	row := s.row(170 * time.Minute)
	near(t, "utilisation", row.Model().Utilisation(), 0.75, 0.02)
	near(t, "variability", row.Variability, 1, 0.05)
	near(t, "the predicted wait", row.Model().Wait(), row.Times[1].Mean.Seconds(), 0.15)
	near(t, "the p99", row.Times[3].P99.Seconds(), row.Model().TimeInSystem(0.99), 0.1)
	if !row.Advisable() {
		t.Error("the model is said not to fit")
	}
	near(t, "throughput", row.Throughput, 3, 0.02)
	if row.Goodput > row.Throughput*0.55 {
		t.Errorf("goodput is %g of a throughput of %g", row.Goodput, row.Throughput)
	}
	for nodes, want := range map[int]int{-1: 1, 2: 6} {
		if got := row.WhatIf(1, nodes).Servers; got != want {
			t.Errorf("with %+d nodes there are %d servers, want %d", nodes, got, want)
		}
	}
}

func TestSaturationIsAGrowingQueueWithFlatThroughput(t *testing.T) {
	s := newSimulation(4)
	s.offer(2, 10*time.Minute)
	if s.row(time.Hour).Saturated {
		t.Error("saturated at half the capacity")
	}

	s.offer(8, 2*time.Minute)
	row := s.row(time.Hour)
	if !row.Saturated {
		t.Error("not saturated at twice the capacity")
	}
	near(t, "the growth", row.Growth, 4, 0.2)
	if !row.Model().Stable() || s.row(time.Minute).Model().Stable() {
		t.Error("the model should be stable over the last hour, and unstable over the last minute")
	}

	s.offer(1, 90*time.Second)
	if s.row(time.Hour).Saturated {
		t.Error("saturated while the queue shrinks")
	}
}

func TestServersDependOnJobSize(t *testing.T) {
	pool := Pool{Machines: slices.Repeat([]Machine{{Has: Amounts{4, 16, 1}}}, 10)}
	for _, c := range []struct {
		size    Amounts
		servers int
		limit   Resource
	}{
		{Amounts{}, 40, Slots},
		{Amounts{3}, 10, Slots},
		{Amounts{1.001}, 40, Slots},
		{Amounts{1.5}, 27, Slots},
		{Amounts{1, 8}, 20, Memory},
		{Amounts{1, 0, 1}, 10, GPUs},
		{Amounts{1, 0, 0.5}, 20, GPUs},
	} {
		shares, limit := pool.shares(c.size)
		if servers := (Row{Nodes: shares}).Model().Servers; servers != c.servers || limit != c.limit {
			t.Errorf("%v: got %d servers limited by %s, want %d by %s", c.size, servers, limit, c.servers, c.limit)
		}
	}
}

func TestScalingFindsWhereMoreCoresStopHelping(t *testing.T) {
	l := NewLedger(nil, noon)
	for cpus, seconds := range map[float64]float64{1: 100, 2: 55, 4: 33, 8: 30, 16: 29} {
		l.Finish("build", Run{Held: Amounts{cpus}, Work: toDuration(seconds), Succeeded: true})
		l.Finish("build", Run{Held: Amounts{cpus}, Work: time.Second}) // a failure, which must be ignored
	}
	scaling := Snapshot{Buckets: l.Buckets()}.Report(time.Hour).Types[0].Scaling
	near(t, "the efficiency on 4 cpus", scaling.Sizes[2].Efficiency, 0.76, 0.03)
	if scaling.Enough != 4 {
		t.Errorf("Enough is %d, want 4: %+v", scaling.Enough, scaling.Sizes)
	}
}

func TestModelOfArraysMatchesASimulation(t *testing.T) {
	const servers, tasks = 4, 40
	s := newSimulation(servers)
	for range 1500 {
		s.now = s.now.Add(toDuration(s.random.ExpFloat64() * 30))
		s.Advance(s.now, &Levels{})
		s.finishDueJobs()
		s.Arrive("api", tasks)
		for range tasks {
			s.assign()
		}
	}
	row := s.row(24 * time.Hour)
	near(t, "the batch", row.Batch, tasks, 0.001)
	near(t, "the predicted wait", row.Model().Wait(), row.Times[1].Mean.Seconds(), 0.15)
	if !row.Advisable() {
		t.Error("the model is said not to fit")
	}
	row.Batch = 1
	if row.Misfit() != OtherWait {
		t.Errorf("a model without the batches predicts %g s, and is said to fit %s", row.Model().Wait(), row.Times[1].Mean)
	}
}
