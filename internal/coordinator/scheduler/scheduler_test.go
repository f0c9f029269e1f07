package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

// machine is a node of a simulated swarm.
type machine struct {
	Name         string
	Slots, Cards int
	Sensitive    bool
}

const (
	machineMemory = 32 * units.GB
	cardMemory    = 24 * units.GB
)

// run is an attempt in a simulated swarm.
type run struct {
	id         job.ID
	job        route.Job
	node       string
	cards      []string
	start, end time.Duration
}

// sim plays a queue against machines, on a clock of its own.
type sim struct {
	queue    *scheduler.Queue
	machines []machine
	history  map[string]map[string]route.Runs
	now      time.Duration
	jobs     map[job.ID]route.Job
	lengths  map[job.ID]time.Duration
	running  []run
	started  []run
}

func newSim(machines ...machine) *sim {
	return &sim{queue: scheduler.New(), machines: machines, jobs: map[job.ID]route.Job{}, lengths: map[job.ID]time.Duration{}}
}

func (s *sim) clock() time.Time { return time.Unix(1e9, 0).Add(s.now) }

func (s *sim) submit(length time.Duration, options route.Options) job.ID {
	id := job.ID(len(s.jobs) + 1)
	s.jobs[id], s.lengths[id] = route.Job{Type: "work", Options: options}, length
	s.queue.Put(scheduler.Entry{ID: id, Job: s.jobs[id], Count: 1})
	return id
}

func (s *sim) world() scheduler.World {
	table := route.DefaultTable()
	table.MemFreeMin = 0
	w := scheduler.World{Swarm: route.Swarm{Table: table, History: s.history}, Holds: map[string][]scheduler.Hold{}, Now: s.clock()}
	for _, m := range s.machines {
		n := route.Node{
			Name: m.Name, Probed: true, Sensitive: m.Sensitive, Slots: &m.Slots, FreeMemory: new(machineMemory),
			RAMGB: route.Quantity{Value: units.Gigabytes(machineMemory), Known: true}, Executors: []route.Executor{route.SSH},
		}
		for i := range m.Cards {
			n.Cards = append(n.Cards, route.Card{UUID: fmt.Sprint(m.Name, i), API: "cuda", Total: cardMemory, Fresh: true})
		}
		for _, r := range s.running {
			if r.node == m.Name {
				w.Holds[m.Name] = append(w.Holds[m.Name], s.hold(w.Swarm, r, &n))
			}
		}
		w.Nodes = append(w.Nodes, n)
	}
	return w
}

// hold takes a run's resources from its node.
func (s *sim) hold(swarm route.Swarm, r run, n *route.Node) scheduler.Hold {
	n.SlotsUsed += r.job.Slots()
	*n.FreeMemory -= r.job.Memory
	for i := range n.Cards {
		if card := &n.Cards[i]; slices.Contains(r.cards, card.UUID) {
			card.Whole, card.Shared = r.job.VRAM == 0, card.Shared+r.job.VRAM
		}
	}
	h := scheduler.Hold{Slots: r.job.Slots(), Memory: r.job.Memory, Cards: r.cards, VRAM: r.job.VRAM}
	if h.Expected = max(0, r.start+scheduler.Duration(swarm, r.job, r.node)-s.now); r.job.Time > 0 {
		h.Limit = r.start + r.job.Time + route.Grace - s.now
	}
	return h
}

// plan starts what can start, and returns its ids.
func (s *sim) plan() (ids []job.ID) {
	for _, outcome := range s.queue.Plan(s.world()) {
		if d, j := outcome.Decision, s.jobs[outcome.ID]; d.Action == route.Run {
			r := run{outcome.ID, j, d.Node, d.Cards, s.now, s.now + s.lengths[outcome.ID]}
			s.running, s.started, ids = append(s.running, r), append(s.started, r), append(ids, outcome.ID)
			s.queue.Charge(j.Account, j.Slots(), s.clock())
		}
	}
	return ids
}

// advance moves to the next ending, and reports whether there was one.
func (s *sim) advance() bool {
	if len(s.running) == 0 {
		return false
	}
	s.now = slices.MinFunc(s.running, func(a, b run) int { return int(a.end - b.end) }).end
	s.running = slices.DeleteFunc(s.running, func(r run) bool {
		if r.end <= s.now {
			s.queue.Charge(r.job.Account, -r.job.Slots(), s.clock())
		}
		return r.end <= s.now
	})
	return true
}

func (s *sim) drain() (order []job.ID) {
	for order = s.plan(); s.advance(); {
		order = append(order, s.plan()...)
	}
	return order
}

func expectIDs(t *testing.T, got []job.ID, want ...job.ID) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got jobs %v, want %v", got, want)
	}
}

func TestPriorityThenFairShareThenAge(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 1})
	for _, account := range strings.Fields("ann ann ann bob bob") {
		s.submit(time.Minute, route.Options{Account: account})
	}
	s.submit(time.Second, route.Options{Account: "ann", Priority: 1})
	expectIDs(t, s.drain(), 6, 4, 1, 5, 2, 3)
}

func TestPastUseFades(t *testing.T) {
	for age, first := range map[time.Duration]job.ID{time.Hour: 2, 72 * time.Hour: 1} {
		s := newSim(machine{Name: "a", Slots: 1})
		s.queue.ChargePast("ann", 1, time.Hour, s.clock().Add(-age), s.clock())
		s.queue.ChargePast("bob", 1, time.Minute, s.clock(), s.clock())
		s.submit(time.Minute, route.Options{Account: "ann"})
		s.submit(time.Minute, route.Options{Account: "bob"})
		expectIDs(t, s.plan(), first)
	}
}

func TestBackfillNeedsALimitThatEndsInTime(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 4})
	s.history = map[string]map[string]route.Runs{"work": {"a": {Count: 50, Median: time.Second}}} // which guarantees nothing
	s.submit(10*time.Minute, route.Options{CPUs: 2, Time: 10 * time.Minute})
	s.submit(time.Minute, route.Options{CPUs: 4})
	unlimited := s.submit(time.Minute, route.Options{})
	s.submit(time.Minute, route.Options{Time: 11 * time.Minute})
	s.submit(time.Minute, route.Options{Time: 10 * time.Minute})
	expectIDs(t, s.plan(), 1, 5)
	if why := s.queue.Decision(unlimited).Why; why != "a is reserved for job 2; queued until that has started" {
		t.Errorf("got %q", why)
	}
	expectIDs(t, s.drain(), 2, 3, 4)
}

func TestAWaitingJobKeepsOnlyWhatItNeeds(t *testing.T) {
	s := newSim(machine{Name: "gpu", Slots: 4, Cards: 1}, machine{Name: "small", Slots: 1})
	for range 3 {
		s.submit(time.Hour, route.Options{VRAM: 10 * units.GB})
	}
	for range 3 {
		s.submit(time.Hour, route.Options{})
	}
	expectIDs(t, s.plan(), 1, 2, 4, 5) // the card takes two; one slot is kept for the third
}

func TestSlotsThatAreSpareInEveryOrderAreGivenAway(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 4})
	for _, cpus := range []int{2, 3, 1, 1} {
		s.submit(time.Hour, route.Options{CPUs: cpus})
	}
	expectIDs(t, s.plan(), 1, 3)
}

func TestStartsAreEstimatedOnlyWhereSomethingTells(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 1})
	for _, limit := range []time.Duration{time.Minute, 2 * time.Minute, 0, time.Minute} {
		s.submit(time.Minute, route.Options{Time: limit})
	}
	s.plan()
	want := map[job.ID]scheduler.Standing{
		2: {Place: 1, Start: time.Minute, NotBefore: time.Minute}, 3: {Place: 2, Start: 3 * time.Minute, NotBefore: 3 * time.Minute},
		4: {Place: 3, NotBefore: time.Minute},
	}
	if got := s.queue.Standings(s.world(), true); !maps.Equal(got, want) {
		t.Errorf("by limits: got %v", got)
	}
	s.history = map[string]map[string]route.Runs{"work": {"a": {Count: 5, Median: 10 * time.Second}}}
	if got := s.queue.Standings(s.world(), true)[4]; got.Start != 30*time.Second {
		t.Errorf("by history: got %v", got)
	}
}

// An event is one job ending and the next taking its place.
func BenchmarkEvent(b *testing.B) {
	for _, queued := range []int{1000, 100000} {
		b.Run(fmt.Sprint(queued, " queued"), func(b *testing.B) {
			s := newSim()
			for i := range 20 {
				s.machines = append(s.machines, machine{Name: fmt.Sprint("n", i), Slots: 4})
			}
			submit := func() {
				n := len(s.jobs)
				s.submit(time.Minute+time.Duration(n), route.Options{CPUs: 1 + n%2, Account: fmt.Sprint(n % 3)})
			}
			for range queued {
				submit()
			}
			for b.Loop() {
				for range s.plan() {
					submit()
				}
				s.advance()
			}
		})
	}
}
