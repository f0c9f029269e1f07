package scheduler_test

import (
	"fmt"
	"slices"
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

// sim runs a queue against simulated machines, with a simulated clock.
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
	return &sim{
		queue: scheduler.New(), machines: machines,
		jobs: map[job.ID]route.Job{}, lengths: map[job.ID]time.Duration{},
	}
}

func (s *sim) clock() time.Time { return time.Unix(1e9, 0).Add(s.now) }

func (s *sim) submit(length time.Duration, options route.Options) job.ID {
	id := job.ID(len(s.jobs) + 1)
	s.jobs[id] = route.Job{Type: "work", Options: options}
	s.lengths[id] = length
	s.queue.Put(scheduler.Entry{ID: id, Job: s.jobs[id], Count: 1})
	return id
}

func (s *sim) world() scheduler.World {
	table := route.DefaultTable()
	table.MemFreeMin = 0
	swarm := route.Swarm{Table: table, History: s.history}
	w := scheduler.World{Swarm: swarm, Holds: map[string][]scheduler.Hold{}, Now: s.clock()}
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

// hold subtracts a run's resources from its node, and returns the matching Hold.
func (s *sim) hold(swarm route.Swarm, r run, n *route.Node) scheduler.Hold {
	n.SlotsUsed += r.job.Slots()
	*n.FreeMemory -= r.job.Memory
	for i := range n.Cards {
		if card := &n.Cards[i]; slices.Contains(r.cards, card.UUID) {
			card.Whole = r.job.VRAM == 0
			card.Shared += r.job.VRAM
		}
	}
	h := scheduler.Hold{Slots: r.job.Slots(), Memory: r.job.Memory, Cards: r.cards, VRAM: r.job.VRAM}
	h.Expected = max(0, r.start+scheduler.Duration(swarm, r.job, r.node)-s.now)
	if r.job.Time > 0 {
		h.Limit = r.start + r.job.Time + route.Grace - s.now
	}
	return h
}

// plan starts the jobs that can start, and returns their ids.
func (s *sim) plan() (ids []job.ID) {
	for _, outcome := range s.queue.Plan(s.world()) {
		if d, j := outcome.Decision, s.jobs[outcome.ID]; d.Action == route.Run {
			r := run{outcome.ID, j, d.Node, d.Cards, s.now, s.now + s.lengths[outcome.ID]}
			s.running = append(s.running, r)
			s.started = append(s.started, r)
			ids = append(ids, outcome.ID)
			s.queue.Charge(j.Account, j.Slots(), s.clock())
		}
	}
	return ids
}

// advance moves the clock to the end of the next run. It returns false if nothing is running.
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

// drain runs all jobs to the end, and returns their ids in the order in which they started.
func (s *sim) drain() (order []job.ID) {
	order = s.plan()
	for s.advance() {
		order = append(order, s.plan()...)
	}
	return order
}
