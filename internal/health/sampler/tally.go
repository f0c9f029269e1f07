package sampler

import (
	"cmp"
	"maps"
	"slices"
)

// minCallShare is the fraction of the counted threads that must be in a system call for Sample.Calls to list it.
const minCallShare = 0.05

// thread is the state of one thread at one poll.
type thread struct {
	pid   int
	state State
	// call is the system call in which the thread is blocked, and channel the kernel's function, if known.
	call, channel string
	// main is set for the first thread of its process.
	main bool
	// uninterruptible is set in state D, as during disk I/O. A thread in any other wait may simply have no work.
	uninterruptible bool
}

func (t thread) active() bool { return t.state == Computing || t.uninterruptible }

// idleOrder lists the states of inactive threads, most informative first.
var idleOrder = []State{Stopped, OnLocks, Metadata, OnData, Asleep, onChild}

// rank is lower for a thread that says more about where a job's time goes.
func (t thread) rank() int {
	if t.active() {
		return -1
	}
	return slices.Index(idleOrder, t.state)
}

// tally accumulates thread states over many polls.
type tally struct {
	cpus   int
	polls  int
	states map[State]float64
	calls  map[string]int
	// byProcess counts, for each pid, the state of its best-ranked thread at each poll.
	byProcess map[int]map[State]float64
}

func newTally(cpus int) *tally {
	return &tally{
		cpus:      max(1, cpus),
		states:    map[State]float64{},
		calls:     map[string]int{},
		byProcess: map[int]map[State]float64{},
	}
}

// add counts one poll, and may modify threads. Every active thread counts. Inactive threads count only for the cpus
// that the active ones leave unused, so that spare threads and a waiting shell do not dilute the result.
func (t *tally) add(threads []thread) {
	t.polls++
	markIdlePools(threads)
	slices.SortStableFunc(threads, func(a, b thread) int { return cmp.Compare(a.rank(), b.rank()) })
	seen := map[int]bool{} // by pid
	for i, th := range threads {
		counts := th.active() || i == 0 || i < t.cpus && th.state != onChild
		if th.state == onChild {
			th.state = Asleep
		}
		if counts {
			t.states[th.state]++
			t.calls[th.call]++
		}
		if !seen[th.pid] {
			seen[th.pid] = true
			t.countProcess(th.pid, th.state)
		}
	}
}

func (t *tally) countProcess(pid int, state State) {
	if t.byProcess[pid] == nil {
		t.byProcess[pid] = map[State]float64{}
	}
	t.byProcess[pid][state]++
}

// markIdlePools changes OnLocks to Asleep in processes that have a sleeping thread and no active one. Such threads
// are a pool that waits for work, not a sign of lock contention.
func markIdlePools(threads []thread) {
	hasSleeping, hasActive := map[int]bool{}, map[int]bool{}
	for _, th := range threads {
		if th.state == Asleep {
			hasSleeping[th.pid] = true
		}
		if th.active() {
			hasActive[th.pid] = true
		}
	}
	for i, th := range threads {
		if th.state == OnLocks && hasSleeping[th.pid] && !hasActive[th.pid] {
			threads[i].state = Asleep
		}
	}
}

// splitComputing returns a copy of counts in which the fraction waiting of Computing has moved to Runnable. /proc shows
// both as state R.
func splitComputing(counts map[State]float64, waiting float64) map[State]float64 {
	split := map[State]float64{}
	maps.Copy(split, counts)
	split[Computing] = counts[Computing] * (1 - waiting)
	split[Runnable] = counts[Computing] * waiting
	return split
}

// summary returns a Sample with Shares, Threads and Calls set. waiting is the fraction of runnable time that was spent
// waiting for a core.
func (t *tally) summary(waiting float64) Sample {
	total := 0.0
	for _, count := range t.states {
		total += count
	}
	shares := map[State]float64{}
	for state, count := range t.states {
		shares[state] = count / total
	}
	var calls []string
	for call, count := range t.calls {
		if call != "" && float64(count) >= minCallShare*total {
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b string) int {
		return cmp.Or(cmp.Compare(t.calls[b], t.calls[a]), cmp.Compare(a, b))
	})
	return Sample{
		Shares:  splitComputing(shares, waiting),
		Threads: t.states[Computing] / float64(max(1, t.polls)),
		Calls:   calls,
	}
}
