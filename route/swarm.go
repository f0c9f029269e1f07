// Package route decides where a job runs, by a table that a person can read, and
// says why. It is pure: the same table, swarm and job give the same decision.
package route

import (
	"time"

	"hecate/tiering"
)

// Swarm is everything that a decision depends on besides the job.
type Swarm struct {
	Table *Table
	Nodes []Node
	// History holds the recent successful runs of each type, by type and then by node.
	History map[string]map[string]Runs
}

// MaxHistory is how many runs of a type on a node count as recent.
const MaxHistory = 50

// Runs sums up a type's work times on one node.
type Runs struct {
	Count  int
	Median time.Duration
}

// Job is a job as the router sees it.
type Job struct {
	Type string
	Options
	// Failed lists the nodes where it has already failed.
	Failed []string
	// Site is a directory that the node must have, unless it is zero.
	Site Site
	// Impossible says why no node can run it, whatever they are like, or is empty.
	Impossible string
	// Bulk is about the size of its files, in bytes.
	Bulk int64

	// NeedsCluster says why only a cluster can run it, or is empty. There it may Span machines, and needs so many.
	NeedsCluster string
	Spans        bool
	Machines     int
	// Partition is the one that it asks a cluster for, or is empty.
	Partition string
	// Travels is set if a cluster that does not share its Site can be sent a copy.
	Travels bool
	// Capabilities lists what the node's agent must support.
	Capabilities []string
	// Overdue lists the clusters whose BurstAfter it has waited for.
	Overdue []string
}

// Site is a directory that a job runs in.
type Site struct {
	Path string `cbor:"Path"`
	// Shared means that it must be the coordinator's own directory, not merely one of the same name.
	Shared bool `cbor:"Shared"`
}

// Link says whether a node can be reached.
type Link int

// The states of a link.
const (
	Up Link = iota
	Connecting
	Down
)

// Node is a node as the router sees it. One that is down has its last known facts.
type Node struct {
	Name             string
	Local, Sensitive bool
	Link             Link
	Drained          bool
	DrainReason      string
	// SetAside and Busy say why the node gets no new jobs, or are empty.
	SetAside, Busy string
	// NoRoom keeps off the jobs whose files its disk cannot take.
	NoRoom NoRoom

	// Probed is set once its agent has described it. Until then, only what the
	// table declares is known.
	Probed             bool
	OS, Arch           string
	Cores, RAMGB       Quantity
	VRAMGB             Quantity // the largest card
	Tags, DeclaredTags []string
	// Commands says whether each program that has been looked for was found.
	Commands map[string]bool
	// Sites says the same of directories.
	Sites map[Site]bool
	// Executors is nil while they are not known.
	Executors []Executor
	// WhyNoExecutor may say why it lacks one.
	WhyNoExecutor map[Executor]string
	// Capabilities lists what its agent supports. It is nil while that is not known.
	Capabilities []string
	Tier         tiering.Tier
	Score        float64
	Past         Past

	// Slots is nil while it is not known.
	Slots     *int
	SlotsUsed int
	// FreeMemory is what is available less what is reserved, in bytes. It is nil
	// without a fresh reading.
	FreeMemory *int64
	Cards      []Card
	// CardsError says why Cards may be incomplete.
	CardsError string
	// Reserved is set if a job that is ahead in the queue is waiting for this node.
	Reserved *Reservation
	// Cluster is set if it is a login host.
	Cluster *Cluster
}

// NoRoom says why a node takes no job with a Bulk of From or more. It is zero for a node that has room.
type NoRoom struct {
	Why  string
	From int64
}

// Quantity is a number that may be unknown.
type Quantity struct {
	Value           float64
	Known, Declared bool
}

// Past records what has ever held of the facts that come and go.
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
	// Total is zero if it is unknown.
	Total int64
	// Integrated is set for the graphics part of a PC's processor. Shadowed adds that the node has a
	// discrete card with the same API.
	Integrated, Shadowed bool
	// Instance is set for a MIG instance, of which a process can use only one.
	Instance bool
	// Unusable says why nothing can compute on it, or is empty.
	Unusable string
	// Fresh is set if the driver has just been read. Without that it is not free.
	Fresh bool
	// Foreign says who other than hecate is computing on it, or is empty.
	Foreign string
	// Others is the memory in use outside hecate, as by a desktop's display.
	Others int64
	// Whole is set if one of hecate's jobs has all of it.
	Whole bool
	// Shared is what hecate's other jobs have reserved on it or, if that is more, are using.
	Shared int64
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
	// Spare is what others may take without delaying that job.
	Spare Resources
	// Within is the time by which that job will have started, or zero if running
	// jobs have no limits that would tell.
	Within time.Duration
}

// Grace is how long a job may outlast its time limit before it is killed.
const Grace = 10 * time.Second
