package checks

import (
	"time"

	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/internal/ssh"
	"hecate/profile"
)

// Swarm is a snapshot of everything that the checks know, apart from the readings.
type Swarm struct {
	Now   time.Time
	Nodes []*Node
	// Work holds recent outcomes of similar jobs, so that nodes can be compared.
	Work []Work
	// Queued is the number of waiting jobs.
	Queued int
	// StallAfter is how long a job may be idle before it counts as stalled.
	StallAfter time.Duration
	// Server names the queue's machine if that has clients on other machines, and is otherwise empty.
	Server string
	// TableError, StoreError and NotifyError describe failures of hecate itself, or are empty.
	TableError, StoreError, NotifyError string

	// versions caches the number of nodes by hardware, then by software versions. See versionCounts.
	versions map[string]map[string]int
	// OverBudget says that the day's budget is spent, or is empty.
	OverBudget string
}

// Node is one node of a Swarm.
type Node struct {
	Name      string
	Local, Up bool
	// Store is the coordinator's id, which distinguishes its jobs from those of other coordinators.
	Store string
	// Failure says why the node is down. It is nil while the node is up or connecting.
	Failure   *ssh.Failure
	LastHeard time.Time
	// Login is the ssh command with which a person can try to reach the node.
	Login string
	// Cluster is set for a cluster's login host. Jobs do not run there, so its own health is not checked.
	Cluster bool
	// ClusterTrouble says why the cluster accepts no jobs, or is empty.
	ClusterTrouble string
	// DrainedByOperator is set if a person, rather than the watch list, drained the node.
	DrainedByOperator bool

	// Profile is nil until the node has been profiled.
	Profile *profile.Profile
	// Sample is nil unless the node has sent a recent one.
	Sample *profile.Sample
	// Slowdown says how the latest profile falls short of earlier ones, or is empty.
	Slowdown string
	// Jobs lists the jobs that are running on the node.
	Jobs []Job

	// RoundTrip is the median round-trip time to the node, or zero if unknown.
	RoundTrip time.Duration
	// Disconnects counts how often the connection to the node was lost.
	Disconnects uint64
	// Lookups holds the time that it took to resolve each host name that this node dials.
	Lookups map[string]time.Duration
	// Rebooted is when hecate noticed that the node had restarted without being drained, or zero.
	Rebooted time.Time
	// WentDown estimates when the boot before that ended.
	WentDown time.Time
	// SetAside says why the queue avoids the node, or is empty.
	SetAside string
	Watch    Watch
	// Sharing describes the node's other users, or is nil.
	Sharing *share.View
	Taken   []Taken
	Power   Power
}

// Taken is some cards that are held or booked.
type Taken struct {
	// Cards is empty for a booking of the whole node.
	Cards []string
	// By completes "the card is". Booker is the user who has booked them, or is empty for a hold.
	By, Booker string
}

// Job is a running job or task.
type Job struct {
	job.Key
	Name string
	CPUs int
	// Interactive is set if the job has a terminal, a port or an input, where it may be waiting for a person.
	Interactive bool
	// CardsIdle is how long the job has held cards without using them, or zero if that is not known.
	CardsIdle time.Duration
	// Slow is set if the latest sample of the job's ranks blames one on this node.
	Slow *SlowRank
}

// Work is a group of comparable jobs: the tasks of one array, or the jobs of one type.
type Work struct {
	// Array is zero if the group is a type.
	Array job.ID
	Type  string
	// ByNode holds the last few outcomes on each node.
	ByNode map[string]Outcomes
}

// Outcomes records how a group of jobs has fared on one node.
type Outcomes struct {
	// Times holds the run times of successful jobs.
	Times []time.Duration
	// Running holds the elapsed times of jobs that have not ended.
	Running []time.Duration
	// Succeeded has an entry for each job that ended, oldest first.
	Succeeded []bool
	// LastFailed is the most recent job that failed, and FailureReason says how it failed.
	LastFailed    job.Ref
	FailureReason string
}

// Watch is a node's watch list record.
type Watch struct {
	Faults []Fault `cbor:"Faults,omitempty"`
	// Drained is when hecate drained the node, or zero.
	Drained time.Time `cbor:"Drained,omitzero"`
	// ProbeAt is when hecate next tests whether the drained node has recovered.
	ProbeAt time.Time `cbor:"ProbeAt,omitzero"`
	// Drains counts the drains and failed probes since the node last had no faults.
	Drains int `cbor:"Drains,omitempty"`
	// Note says why the node was not drained despite its faults, or why its last probe failed.
	Note string `cbor:"Note,omitempty"`
}

// Fault is one occurrence of a finding that counts against a node.
type Fault struct {
	At      time.Time `cbor:"At"`
	Code    Code      `cbor:"Code"`
	Summary string    `cbor:"Summary"`
}
