// Package route decides where a job runs, from the rules in routing.toml, and explains each decision. It is pure: the
// same table, swarm and job always give the same decision.
package route

import (
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/tiering"
)

// Swarm is everything that a decision depends on besides the job.
type Swarm struct {
	Table *Table
	Nodes []Node
	// History holds the recent successful runs of each type, by type and then by node.
	History map[string]map[string]Runs
}

// MaxHistory is the number of recent runs that are kept for each type on each node.
const MaxHistory = 50

// Runs summarises the work times of one job type on one node.
type Runs struct {
	Count  int
	Median time.Duration
}

// Job is a job as the router sees it.
type Job struct {
	Type string
	Options
	// Failed lists the nodes where the job has already failed.
	Failed []string
	// Site is a directory that the node must have. It is zero if the job needs none.
	Site Site
	// Impossible says why the job is rejected without looking at any node, or is empty.
	Impossible string
	// Bulk is the approximate size of the job's files, in bytes.
	Bulk int64

	// NeedsCluster says why only a cluster can run the job, or is empty.
	NeedsCluster string
	// Spans is set if the job may be spread over several machines of a cluster.
	Spans bool
	// Machines is the number of a cluster's machines that the job needs.
	Machines int
	// Partition is the Slurm partition that the job asks for, or is empty.
	Partition string
	// Travels is set if a cluster that does not share Site may be sent a copy of the files instead.
	Travels bool
	// DeclaredData names the datasets that the node must declare, and SentData has the keys of those that it is sent.
	DeclaredData, SentData []string
	// CopiesCheckpoint is set if the node's agent must watch the job's files while it runs.
	CopiesCheckpoint bool
	// Capabilities lists what the node's agent must support.
	Capabilities []string
	// Beside lists the nodes on which an ancestor of the job runs. The job may pass a reservation there, since the
	// reserved job may be waiting for that ancestor, and the ancestor for this job.
	Beside []string
	// Overdue lists the nodes for which the job has waited at least BurstAfter.
	Overdue []string
	// Toolset is what the node needs for the job's --python or --container.
	Toolset Toolset
}

// Site is a directory that a job runs in.
type Site struct {
	Path string `cbor:"Path"`
	// Shared is set if the node must see the coordinator's own directory, not just one with the same path.
	Shared bool `cbor:"Shared"`
	// Remote is set for a shared directory that the coordinator cannot see, and so cannot ask nodes about. SeenBy then
	// lists, with spaces between them, the nodes that shared it with the submitter when the job was submitted.
	Remote bool   `cbor:"Remote,omitempty"`
	SeenBy string `cbor:"SeenBy,omitempty"`
}

// KnownTo reports whether a node shares the directory, as far as that is known without asking the node. local says
// that the node is the coordinator's machine.
func (s Site) KnownTo(node string, local bool) bool {
	if s.Remote {
		return strings.Contains(" "+s.SeenBy+" ", " "+node+" ")
	}
	return s.Shared && local
}

// Link says whether a node can be reached.
type Link int

// The states of a link.
const (
	Up Link = iota
	Connecting
	Down
)

// Node is a node as the router sees it. A node that is down keeps its last known facts.
type Node struct {
	Name             string
	Local, Sensitive bool
	Link             Link
	Drained          bool
	DrainReason      string
	// SetAside and Busy say why the node gets no new jobs, or are empty.
	SetAside, Busy string
	// Reclaimed says why the node's owner needs it, or is empty. It then gets no preemptible jobs.
	Reclaimed string
	// NoRoom is set if the node's disk is too full for some jobs.
	NoRoom NoRoom

	// Probed is set once the agent has described the node. Until then, only what the table declares is known.
	Probed             bool
	OS, Arch           string
	Cores, RAMGB       Quantity
	VRAMGB             Quantity // the largest card
	Tags, DeclaredTags []string
	// DeclaredData holds the paths of the datasets that the table declares, by name. SentData has the keys of those
	// that the node has been sent.
	DeclaredData map[string]string
	SentData     []string
	// Commands says, for each program that has been looked up, whether it was found.
	Commands map[string]bool
	// Sites says, for each directory that has been looked up, whether it was found.
	Sites map[Site]bool
	// Executors is nil while the executors are not known, and empty if the node has none.
	Executors []Executor
	// WhyNoExecutor gives the reason that an executor is missing, where one is known.
	WhyNoExecutor map[Executor]string
	// Capabilities lists what the node's agent supports. Nil means not known yet, and rules out no job.
	Capabilities []string
	Tier         tiering.Tier
	// Understated is set if Score and Tier were measured under load.
	Understated bool
	Score       float64
	Past        Past

	// Slots is nil while the number of slots is not known.
	Slots     *int
	SlotsUsed int
	// PortsUsed are the ports that its jobs have asked for by number.
	PortsUsed []int
	// FreeMemory is the available memory minus the reserved memory, in bytes. It is nil without a fresh reading.
	FreeMemory *int64
	Cards      []Card
	// CardsError says why Cards may be incomplete.
	CardsError string
	// Sharing describes the node's other users, or is nil. Holders says which of them take its slots.
	Sharing *share.View
	Holders string
	// Reserved is set if a job that is ahead in the queue is waiting for this node.
	Reserved *Reservation
	// Cluster is set if the node is the login host of a Slurm cluster.
	Cluster *Cluster
	// Power is nil unless hecate starts, stops or pays for the node.
	Power *Power
}

// NoRoom says why a node refuses jobs whose Bulk is at least From. It is zero if the disk has room.
type NoRoom struct {
	Why  string
	From int64
}

// Quantity is a number that may be unknown. Declared is set if it comes from the table and was not detected.
type Quantity struct {
	Value           float64
	Known, Declared bool
}

// Past records every power source and tier that the node has had. These change over time, so a job that needs a past
// value is queued instead of rejected.
type Past struct {
	Battery bool           `cbor:"Battery"`
	Mains   bool           `cbor:"Mains"`
	Tiers   []tiering.Tier `cbor:"Tiers"`
}

// Card is a GPU. Sizes are in bytes.
type Card struct {
	UUID string
	// API is "cuda", "rocm" or "metal".
	API string
	// Total is the card's memory, or zero if unknown.
	Total int64
	// Integrated is set for a GPU that is part of a PC's processor. Shadowed is also set if the node has a discrete
	// card with the same API.
	Integrated, Shadowed bool
	// Instance is set for a MIG instance. A process can use only one instance.
	Instance bool
	// Unusable says why no job can use the card, or is empty.
	Unusable string
	// Fresh is set if there is a recent reading from the driver. A card without one is never free.
	Fresh bool
	// Foreign names the process outside hecate that is computing on the card, or is empty.
	Foreign string
	// Others is the memory in use outside hecate, for example by a display.
	Others int64
	// Whole is set if a hecate job holds the whole card.
	Whole bool
	// Shared is the memory that hecate's jobs have reserved on the card, or are using if that is more.
	Shared int64
	// Holder says which other user's job is on the card, and until when, or is empty.
	Holder string
}

// Resources is an amount of what jobs compete for.
type Resources struct {
	Slots  int
	Memory int64
	Cards  int
}

// Reservation keeps a node for a job that does not fit on it yet.
type Reservation struct {
	Job string
	// Spare is what other jobs may take without delaying the reserved job.
	Spare Resources
	// Within is the longest time until the reserved job can start. It is zero if the running jobs' time limits give
	// no such bound.
	Within time.Duration
	// Priority is the reserved job's. A preemptible job with a lower one may pass, since it will give way.
	Priority int
	// Clearing is set while jobs are giving way to the reserved job. Nothing passes then.
	Clearing bool
}

// Grace is how long a job may run past its time limit before it is killed, unless it names another time.
const Grace = job.DefaultGrace
