package scheduler_test

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

func TestMain(m *testing.M) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"}
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil { // the command line can still override them
			panic(err)
		}
	}
	m.Run()
}

type submission struct {
	Options route.Options
	Length  time.Duration
}

func drawMachines(t *rapid.T, most int) (machines []machine) {
	for i := range rapid.IntRange(1, most).Draw(t, "machines") {
		machines = append(machines, machine{
			Name:      fmt.Sprint("n", i),
			Slots:     rapid.IntRange(1, 8).Draw(t, "slots"),
			Cards:     rapid.IntRange(0, 2).Draw(t, "cards"),
			Sensitive: rapid.Bool().Draw(t, "sensitive"),
		})
	}
	return machines
}

// drawJobs draws submissions. If ranked is set, they also differ in priority and account.
func drawJobs(t *rapid.T, ranked bool) []submission {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) submission {
		pick := func(values ...int) int { return rapid.SampledFrom(values).Draw(t, "choice") }
		sub := submission{Length: time.Duration(pick(1, 5, 20, 60)) * time.Minute, Options: route.Options{
			CPUs: pick(1, 1, 2, 3, 4, 8), Memory: int64(pick(0, 0, 8, 20)) * units.GB,
			GPUs: pick(0, 0, 0, 1, 2), VRAM: int64(pick(0, 0, 0, 10)) * units.GB, Sensitive: pick(0, 0, 0, 1) == 1,
		}}
		sub.Options.Time = sub.Length * time.Duration(pick(0, 1, 1, 3))
		if ranked {
			sub.Options.Priority = pick(0, 0, 1)
			sub.Options.Account = fmt.Sprint(pick(1, 2))
		}
		return sub
	}), 1, 25).Draw(t, "jobs")
}

func simulate(machines []machine, jobs []submission) *sim {
	s := newSim(machines...)
	for _, sub := range jobs {
		s.submit(sub.Length, sub.Options)
	}
	return s
}

func TestInputOrderChangesNoPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, jobs := drawMachines(t, 4), drawJobs(t, true)
		first, second := simulate(machines, jobs), simulate(rapid.Permutation(machines).Draw(t, "order"), jobs)
		second.queue = scheduler.New()
		for id := job.ID(len(jobs)); id >= 1; id-- {
			second.queue.Put(scheduler.Entry{ID: id, Job: second.jobs[id], Count: 1})
		}
		first.drain()
		second.drain()
		if !reflect.DeepEqual(first.started, second.started) {
			t.Fatalf("got\n%v\nand\n%v", first.started, second.started)
		}
	})
}

func TestNothingIsOverbookedMisplacedOrStranded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulate(drawMachines(t, 4), drawJobs(t, true))
		for more := true; more; more = s.advance() {
			for started := true; started; { // as in the coordinator, a start changes the shares and triggers a plan
				started = len(s.plan()) > 0
			}
			for _, m := range s.machines {
				checkMachine(t, m, s.running)
			}
			checkWaiting(t, s)
		}
		if s.queue.Len() > 0 {
			t.Fatalf("%d jobs wait in an empty swarm", s.queue.Len())
		}
	})
}

func checkMachine(t *rapid.T, m machine, running []run) {
	slots, memory, vram := 0, int64(0), map[string]int64{}
	for _, r := range running {
		if r.node != m.Name {
			continue
		}
		slots += r.job.Slots()
		memory += r.job.Memory
		for _, card := range r.cards {
			vram[card] += cmp.Or(r.job.VRAM, cardMemory)
			if vram[card] > cardMemory {
				t.Fatalf("card %s is overbooked", card)
			}
		}
		if r.job.Sensitive && !m.Sensitive || len(r.cards) != r.job.Resources().Cards {
			t.Fatalf("%+v does not belong on %+v", r, m)
		}
	}
	if slots > m.Slots || memory > machineMemory {
		t.Fatalf("%+v holds %d slots and %d bytes", m, slots, memory)
	}
}

// checkWaiting fails if a job waits although a node that is not reserved has room for it.
func checkWaiting(t *rapid.T, s *sim) {
	for id, j := range s.jobs {
		waiting := s.queue.Decision(id)
		if waiting == nil {
			continue
		}
		for i, v := range route.Decide(s.world().Swarm, j).Verdicts {
			if v.Step > route.LiveState && waiting.Verdicts[i].Code != route.Reserved {
				t.Fatalf("job %d fits on %s, but waits: %s", id, v.Node, waiting.Line())
			}
		}
	}
}

// The first job that has to wait must start no later than it would if every job
// ahead of it ran to its limit and none came after it.
func TestBackfillNeverDelaysAReservation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, jobs := drawMachines(t, 3), drawJobs(t, false)
		s := simulate(machines, jobs)
		s.plan()
		head := job.ID(1)
		for ; s.queue.Decision(head) == nil; head++ {
			if int(head) > len(jobs) {
				return
			}
		}
		alone := simulate(machines, jobs[:head])
		for id := range head {
			if limit := alone.jobs[id].Time; limit > 0 {
				alone.lengths[id] = limit + route.Grace
			} else {
				alone.lengths[id] = 1000 * time.Hour
			}
		}
		s.drain()
		alone.drain()
		startOf := func(s *sim) time.Duration {
			return s.started[slices.IndexFunc(s.started, func(r run) bool { return r.id == head })].start
		}
		if startOf(s) > startOf(alone) {
			t.Fatalf("job %d starts at %v instead of by %v", head, startOf(s), startOf(alone))
		}
	})
}
