// Package sampler samples running processes through /proc, and says where their time goes.
// It stops and traces nothing.
package sampler

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// State is what a thread is doing.
type State string

// The states.
const (
	Computing State = "computing"
	Runnable  State = "waiting for a core"
	OnData    State = "blocked on data"
	Metadata  State = "in metadata calls"
	OnLocks   State = "on locks"
	Asleep    State = "asleep"

	// parental is waiting for a child, whose own state says more.
	parental State = "waiting for a child"
)

// States lists them in the order in which they are shown.
var States = []State{Computing, Runnable, OnData, Metadata, OnLocks, Asleep}

// Sample is what some processes did for a few seconds.
type Sample struct {
	Length time.Duration `cbor:"Length"`
	// Shares divides their time, as fractions of 1.
	Shares map[State]float64 `cbor:"Shares"`
	// Threads is the mean number that were on a core or waiting for one.
	Threads float64 `cbor:"Threads"`
	// Kernel is the share of their computing that the kernel did for them.
	Kernel float64 `cbor:"Kernel"`
	// Calls names the system calls that they were most often blocked in, the commonest first.
	Calls []string `cbor:"Calls"`
	// Processes has the most active first.
	Processes []Process `cbor:"Processes"`
}

// Process is one process of a Sample. Its rates are for each second of the sample, and count files, pipes and sockets alike.
type Process struct {
	PID   int     `cbor:"PID"`
	Name  string  `cbor:"Name"`
	State State   `cbor:"State"` // the one that it was mostly in
	Cores float64 `cbor:"Cores"`
	// Read and Written are in bytes, and Reads and Writes in calls. They mean nothing unless HasIO is set.
	Read    float64 `cbor:"Read"`
	Written float64 `cbor:"Written"`
	Reads   float64 `cbor:"Reads"`
	Writes  float64 `cbor:"Writes"`
	HasIO   bool    `cbor:"HasIO"`
}

// Main returns the state with the largest share.
func (s Sample) Main() State { return commonest(s.Shares) }

func commonest(counts map[State]float64) State {
	return slices.MaxFunc(States, func(a, b State) int { return cmp.Compare(counts[a], counts[b]) })
}

// thread is one glimpse of a thread.
type thread struct {
	pid   int
	state State
	call  string
	// held is set if it cannot be interrupted, as in disk I/O. Otherwise a blocked thread may have nothing better to do.
	held bool
}

func (t thread) active() bool { return t.state == Computing || t.held }

// tally adds glimpses up.
type tally struct {
	cpus      int
	glimpses  int
	states    map[State]float64
	calls     map[string]int
	byProcess map[int]map[State]float64
}

func newTally(cpus int) *tally {
	return &tally{cpus: max(1, cpus), states: map[State]float64{}, calls: map[string]int{}, byProcess: map[int]map[State]float64{}}
}

// add counts every active thread. Idle ones count only for the cpus that those leave
// unused: a program's spare threads, and the shell that waits for it, say nothing.
func (t *tally) add(threads []thread) {
	t.glimpses++
	resting := map[int]bool{}
	for _, one := range threads {
		resting[one.pid] = resting[one.pid] || one.state == Asleep
	}
	for _, one := range threads {
		resting[one.pid] = resting[one.pid] && !one.active()
	}
	for i := range threads {
		if threads[i].state == OnLocks && resting[threads[i].pid] { // a pool with no work, beside a thread that sleeps
			threads[i].state = Asleep
		}
	}
	rank := func(one thread) int {
		return slices.Index([]bool{one.active(), one.state == OnLocks, one.state == Metadata, one.state == OnData, one.state == Asleep, true}, true)
	}
	slices.SortStableFunc(threads, func(a, b thread) int { return rank(a) - rank(b) })
	seen := map[int]bool{}
	for seat, one := range threads {
		counted := one.active() || seat == 0 || seat < t.cpus && one.state != parental
		if one.state == parental {
			one.state = Asleep
		}
		if t.byProcess[one.pid] == nil {
			t.byProcess[one.pid] = map[State]float64{}
		}
		if !seen[one.pid] {
			t.byProcess[one.pid][one.state], seen[one.pid] = t.byProcess[one.pid][one.state]+1, true
		}
		if counted {
			t.states[one.state]++
			t.calls[one.call]++
		}
	}
}

// divide moves the part of computing that was really waiting for a core.
func divide(counts map[State]float64, waiting float64) map[State]float64 {
	divided := map[State]float64{}
	maps.Copy(divided, counts)
	divided[Computing], divided[Runnable] = counts[Computing]*(1-waiting), counts[Computing]*waiting
	return divided
}

// sum returns the shares. waiting is the part of runnable time that was spent off a core.
func (t *tally) sum(waiting float64) Sample {
	s := Sample{Shares: map[State]float64{}, Threads: t.states[Computing] / float64(max(1, t.glimpses))}
	total := 0.0
	for _, count := range t.states {
		total += count
	}
	for state, count := range t.states {
		s.Shares[state] = count / total
	}
	s.Shares = divide(s.Shares, waiting)
	maps.DeleteFunc(t.calls, func(call string, count int) bool { return call == "" || float64(count) < 0.05*total })
	s.Calls = slices.SortedFunc(maps.Keys(t.calls), func(a, b string) int { return cmp.Or(t.calls[b]-t.calls[a], cmp.Compare(a, b)) })
	return s
}
