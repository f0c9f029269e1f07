package checks

import (
	"time"

	"hecate/internal/job"
	"hecate/internal/ssh"
	"hecate/profile"
)

// Swarm is all that the checks know, at one moment.
type Swarm struct {
	Now   time.Time
	Nodes []*Node
	// Work says how like jobs have lately fared on each node.
	Work []Work
	// Queued counts the jobs that wait.
	Queued int
	// StallAfter is how long a job may do nothing at all.
	StallAfter time.Duration
	// These say what is wrong with hecate itself, or are empty.
	TableError, StoreError, NotifyError string

	builds map[string]map[string]int // counts of nodes, by what they are and then by what they run
}

// Node is one node of a Swarm.
type Node struct {
	Name      string
	Local, Up bool
	// Store is the coordinator's id, which tells its jobs from others'.
	Store string
	// Failure says why it is down. It is nil while it is up or connecting.
	Failure   *ssh.Failure
	LastHeard time.Time
	// Login is the command that a person would try it with.
	Login string
	// Cluster is set for a login host, whose own health says nothing about jobs. ClusterTrouble says why it takes none.
	Cluster        bool
	ClusterTrouble string
	// Resting is set if its operator has drained it.
	Resting bool

	// Profile is nil until it has been measured, and Sample unless it is fresh.
	Profile  *profile.Profile
	Sample   *profile.Sample
	Slowdown string
	// Jobs holds what runs there.
	Jobs []Job

	// Trip is the median round trip to it, or zero, and Drops counts the times that its connection was lost.
	Trip  time.Duration
	Drops uint64
	// Lookups holds how long each name that this node dials took to resolve.
	Lookups map[string]time.Duration
	// Rebooted is when it was found to have restarted without being drained, or zero.
	Rebooted time.Time
	// SetAside says why the queue avoids it, or is empty.
	SetAside string
	Watch    Watch
}

// Job is a running job or task.
type Job struct {
	job.Key
	Name string
	CPUs int
	// Interactive is set if it has a terminal, where it may be waiting for a person.
	Interactive bool
}

// Work is one array, or the jobs of one type.
type Work struct {
	// Array is zero for a type.
	Array job.ID
	Type  string
	// ByNode holds the last few outcomes on each node.
	ByNode map[string]Outcomes
}

// Outcomes is how some work has gone on one node.
type Outcomes struct {
	// Times holds those of its successes, and Running how long each that has not ended has taken so far.
	Times, Running []time.Duration
	// Ended says of each, oldest first, whether it succeeded.
	Ended []bool
	// Failed names the last that did not, and How says how.
	Failed job.Ref
	How    string
}

// Watch is a node's record of small faults.
type Watch struct {
	Faults []Fault `cbor:"Faults,omitempty"`
	// Drained is when hecate drained it, or zero, and ProbeAt when it is next tried.
	Drained time.Time `cbor:"Drained,omitzero"`
	ProbeAt time.Time `cbor:"ProbeAt,omitzero"`
	// Drains counts the times that it was drained or failed a probe, since it last had no faults.
	Drains int `cbor:"Drains,omitempty"`
	// Note says why it is not drained though it should be, or why its last probe failed.
	Note string `cbor:"Note,omitempty"`
}

// Fault is one occurrence of a finding that counts against a node.
type Fault struct {
	At      time.Time `cbor:"At"`
	Code    Code      `cbor:"Code"`
	Summary string    `cbor:"Summary"`
}
