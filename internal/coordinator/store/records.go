package store

import (
	"time"

	"hecate/internal/capacity"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// Meta is what there is one of.
type Meta struct {
	// ID is random. It keeps this store's attempts apart from other coordinators'.
	ID      string `cbor:"ID"`
	LastJob job.ID `cbor:"LastJob"`
	// Table is the last routing.toml that was good, for a start while it is broken.
	Table []byte `cbor:"Table"`
	// Aliases are its sensitive paths as this machine also spells them.
	Aliases  []string           `cbor:"Aliases"`
	Silences []findings.Silence `cbor:"Silences,omitempty"`
}

// Node is what is remembered of a node.
type Node struct {
	Name string `cbor:"Name"`
	// ID is its agent's, once that has been reached.
	ID    string `cbor:"ID"`
	Local bool   `cbor:"Local"`
	// Added is set if it came by `hecate add`, rather than from the table alone.
	Added  bool       `cbor:"Added"`
	Target ssh.Target `cbor:"Target"`

	Drained     bool   `cbor:"Drained"`
	DrainReason string `cbor:"DrainReason"`

	Facts    *agentapi.Facts `cbor:"Facts"`
	Commands map[string]bool `cbor:"Commands"`
	// NoAgent is set while the last login found that no agent runs there.
	NoAgent     bool           `cbor:"NoAgent"`
	Latency     profile.Figure `cbor:"Latency"`
	Bandwidth   profile.Figure `cbor:"Bandwidth"`
	BandwidthAt time.Time      `cbor:"BandwidthAt"`
	Tier        tiering.Tier   `cbor:"Tier"`
	Past        route.Past     `cbor:"Past"`
	LastHeard   time.Time      `cbor:"LastHeard"`

	// Boot is the one that it was last seen in. Rebooted is when it last came back in another without having been drained.
	Boot     string                       `cbor:"Boot,omitempty"`
	Rebooted time.Time                    `cbor:"Rebooted,omitzero"`
	Watch    checks.Watch                 `cbor:"Watch,omitzero"`
	Usual    map[checks.Code]checks.Usual `cbor:"Usual,omitempty"`
}

// History is the recent successful runs of one type on one node, oldest first.
type History struct {
	Type string   `cbor:"Type"`
	Node string   `cbor:"Node"`
	Runs []Timing `cbor:"Runs"`
}

// Timing is one successful run.
type Timing struct {
	Work time.Duration `cbor:"Work"`
	// Ended is in Unix seconds.
	Ended int64 `cbor:"Ended"`
}

// Snapshot is everything that a coordinator keeps in memory.
type Snapshot struct {
	Meta     Meta
	Nodes    []Node
	Jobs     []Job  // by id
	Tasks    []Task // the live ones
	Attempts []Placement
	History  []History
	Findings []findings.Finding
	Buckets  []capacity.Bucket // oldest first
}

// Task is a task of an array that has left Todo. It is live until it has ended and its attempt is gone.
type Task struct {
	Ref  job.Ref `cbor:"Ref"`
	Run  Run     `cbor:"Run"`
	Live bool    `cbor:"Live"`
}

// Batch is a set of changes that are made together or not at all. What it drops
// goes before what it puts.
type Batch struct {
	Meta *Meta

	DropNodes []string
	DropJobs  []job.ID
	// DropFailures names arrays that are retried, whose tasks that did not succeed are forgotten.
	DropFailures []job.ID
	DropAttempts []Placement

	Nodes    []Node
	Jobs     []JobChange
	Tasks    []Task
	Attempts []Placement
	Tails    []Tail
	History  []History
	// Findings are written in order, and those in DropFindings then deleted.
	Findings     []findings.Finding
	DropFindings []findings.ID
	// Buckets has nil for one to delete.
	Buckets map[capacity.Key]*capacity.Bucket
}

// JobChange updates a job. Request and Decision stay as they were if nil.
type JobChange struct {
	ID       job.ID
	Status   Status
	Request  *jobspec.Request
	Decision *route.Decision
}

// Tail is the end of a finished attempt's log.
type Tail struct {
	Key    job.Key        `cbor:"Key"`
	Chunks []joblog.Chunk `cbor:"Chunks"`
}
