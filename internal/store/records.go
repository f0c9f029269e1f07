package store

import (
	"time"

	"hecate/internal/agentapi"
	"hecate/internal/capacity"
	"hecate/internal/check"
	"hecate/internal/job"
	"hecate/internal/joblog"
	"hecate/internal/remote"
	"hecate/internal/triage"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// Meta is what there is one of.
type Meta struct {
	// ID is random. It keeps this store's attempts apart from other coordinators'.
	ID      string
	LastJob job.ID
	// Table is the last routing.toml that was good, for a start while it is broken.
	Table []byte
	// Aliases are its sensitive paths as this machine also spells them.
	Aliases  []string
	Silences []triage.Silence `cbor:",omitempty"`
}

// Node is what is remembered of a node.
type Node struct {
	Name string
	// ID is its agent's, once that has been reached.
	ID    string
	Local bool
	// Added is set if it came by `hecate add`, rather than from the table alone.
	Added  bool
	Target remote.Target

	Drained     bool
	DrainReason string

	Facts    *agentapi.Facts
	Commands map[string]bool
	// NoAgent is set while the last login found that no agent runs there.
	NoAgent            bool
	Latency, Bandwidth profile.Figure
	BandwidthAt        time.Time
	Tier               tiering.Tier
	Past               route.Past
	LastHeard          time.Time

	// Boot is the one that it was last seen in. Rebooted is when it last came back in another without having been drained.
	Boot     string                     `cbor:",omitempty"`
	Rebooted time.Time                  `cbor:",omitzero"`
	Watch    check.Watch                `cbor:",omitzero"`
	Usual    map[check.Code]check.Usual `cbor:",omitempty"`
}

// History is the recent successful runs of one type on one node, oldest first.
type History struct {
	Type, Node string
	Runs       []Timing
}

// Timing is one successful run.
type Timing struct {
	Work time.Duration
	// Ended is in Unix seconds.
	Ended int64
}

// Snapshot is everything that a coordinator keeps in memory.
type Snapshot struct {
	Meta     Meta
	Nodes    []Node
	Jobs     []job.Job // by id
	Tasks    []Task    // the live ones
	Attempts []job.Placement
	History  []History
	Findings []triage.Finding
	Buckets  []capacity.Bucket // oldest first
}

// Task is a task of an array that has left Todo. It is live until it has ended and its attempt is gone.
type Task struct {
	Ref  job.Ref
	Run  job.Run
	Live bool
}

// Batch is a set of changes that are made together or not at all. What it drops
// goes before what it puts.
type Batch struct {
	Meta *Meta

	DropNodes []string
	DropJobs  []job.ID
	// DropFailures names arrays that are retried, whose tasks that did not succeed are forgotten.
	DropFailures []job.ID
	DropAttempts []job.Placement

	Nodes    []Node
	Jobs     []JobChange
	Tasks    []Task
	Attempts []job.Placement
	Tails    []Tail
	History  []History
	// Findings are written in order, and those in DropFindings then deleted.
	Findings     []triage.Finding
	DropFindings []triage.ID
	// Buckets has nil for one to delete.
	Buckets map[capacity.Key]*capacity.Bucket
}

// JobChange updates a job. Request and Decision stay as they were if nil.
type JobChange struct {
	ID       job.ID
	Status   job.Status
	Request  *job.Request
	Decision *route.Decision
}

// Tail is the end of a finished attempt's log.
type Tail struct {
	Key    job.Key
	Chunks []joblog.Chunk
}
