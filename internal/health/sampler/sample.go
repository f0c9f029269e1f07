// Package sampler shows where the time of running processes goes, by polling their threads in /proc. It does not stop
// or trace them.
package sampler

import (
	"cmp"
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
	Stopped   State = "stopped"
	// OnPeers occurs only in the sample of a Rank.
	OnPeers State = "waiting for peers"

	// onChild is internal and is reported as Asleep. The child's own state is more informative.
	onChild State = "waiting for a child"
)

// States lists the states in display order.
var States = []State{Computing, Runnable, OnData, Metadata, OnLocks, Asleep, Stopped}

// Sample describes what a group of processes did over a few seconds.
type Sample struct {
	Length time.Duration `cbor:"Length"`
	// Shares holds the fraction of the time that was spent in each state. The fractions add up to 1.
	Shares map[State]float64 `cbor:"Shares"`
	// Threads is the mean number of threads that were running or waiting for a core.
	Threads float64 `cbor:"Threads"`
	// Kernel is the fraction of the CPU time that was spent in the kernel.
	Kernel float64 `cbor:"Kernel"`
	// Calls names the system calls in which threads were most often blocked, most frequent first.
	Calls []string `cbor:"Calls"`
	// Processes has the most active first.
	Processes []Process `cbor:"Processes"`
}

// Process is one process of a Sample.
type Process struct {
	PID  int    `cbor:"PID"`
	Name string `cbor:"Name"`
	// State is the state in which the process was seen most often.
	State State   `cbor:"State"`
	Cores float64 `cbor:"Cores"`
	// Read and Written are in bytes per second, and Reads and Writes in calls per second. They include files, pipes and
	// sockets, and are valid only if HasIO is set.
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
