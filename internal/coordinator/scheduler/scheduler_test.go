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
	// A short median is no guarantee, so it must not let a job backfill.
	s.history = map[string]map[string]route.Runs{"work": {"a": {Count: 50, Median: time.Second}}}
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
	expectIDs(t, s.plan(), 1, 2, 4, 5) // two jobs fit on the card, and one slot is reserved for the third
}

func TestSlotsThatAreSpareInEveryOrderAreGivenAway(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 4})
	for _, cpus := range []int{2, 3, 1, 1} {
		s.submit(time.Hour, route.Options{CPUs: cpus})
	}
	expectIDs(t, s.plan(), 1, 3)
}

func TestStartEstimatesNeedHistoryOrATimeLimit(t *testing.T) {
	s := newSim(machine{Name: "a", Slots: 1})
	for _, limit := range []time.Duration{time.Minute, 2 * time.Minute, 0, time.Minute} {
		s.submit(time.Minute, route.Options{Time: limit})
	}
	s.plan()
	want := map[job.ID]scheduler.Standing{
		2: {Place: 1, Start: time.Minute, NotBefore: time.Minute},
		3: {Place: 2, Start: 3 * time.Minute, NotBefore: 3 * time.Minute},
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

// BenchmarkEvent measures one job ending and the next job taking its place.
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
