// Package keeper is the process that is the parent of a running job. It owns the
// job's process tree, enforces its limits and records its result, whatever
// happens to the agent.
package keeper

import (
	"cmp"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
)

// Spec says what to run.
type Spec struct {
	// Dir names the attempt. Its parent must exist, and it is made when there is output.
	Dir     string   `cbor:"Dir"`
	Argv    []string `cbor:"Argv"`
	Env     []string `cbor:"Env"`
	WorkDir string   `cbor:"WorkDir"`
	// Traits are the keeper's own if this is nil.
	Traits *environ.Traits `cbor:"Traits,omitempty"`
	Limits job.Limits      `cbor:"Limits,omitzero"`
	// TimeLimit and MemoryLimit are an older way to set Limits.Time and Limits.Memory.
	TimeLimit   time.Duration `cbor:"TimeLimit"`
	MemoryLimit int64         `cbor:"MemoryLimit"`
	// Stdout and Stderr, unless empty, name files that get a copy of each stream.
	// They may be the same, and are relative to WorkDir.
	Stdout string `cbor:"Stdout"`
	Stderr string `cbor:"Stderr"`
	Append bool   `cbor:"Append"`
	// Grace is the time from SIGTERM to SIGKILL.
	Grace time.Duration `cbor:"Grace"`
	// Batch is for the slurm executor alone.
	Batch *Batch `cbor:"Batch,omitempty"`
}

// limits returns the limits, however they were set.
func (s Spec) limits() job.Limits {
	limits := s.Limits
	limits.Time, limits.Memory = cmp.Or(limits.Time, s.TimeLimit), cmp.Or(limits.Memory, s.MemoryLimit)
	return limits
}

// Mark is an entry in the environment of every process of the attempt. It finds
// them when their keeper has died.
func (s Spec) Mark() string { return "HECATE_ATTEMPT_DIR=" + s.Dir }

// Ending is why an attempt ended.
type Ending string

// The endings.
const (
	Exited      Ending = "exited"
	TimedOut    Ending = "timeout"
	Cancelled   Ending = "cancelled"
	OutOfMemory Ending = "memory"
	Lost        Ending = "lost"
)

// Result is how an attempt ended and what it used.
type Result struct {
	Ending Ending `cbor:"Ending"`
	// Code is the command's exit status, or 128+N for signal N.
	Code   int    `cbor:"Code"`
	Signal string `cbor:"Signal,omitempty"`
	// Note is anything else that its owner should know.
	Note string        `cbor:"Note,omitempty"`
	Work time.Duration `cbor:"Work"`
	Usage
	// Log is the log's final length. It is set only under Slurm, where the log is read on another machine.
	Log joblog.Extent `cbor:"Log,omitzero"`
}

// Usage is what an attempt's whole process tree has used.
type Usage struct {
	CPU time.Duration `cbor:"CPU"`
	// Memory is in bytes: the peak in a Result, the present use otherwise. Zero
	// means that the attempt was too brief to measure.
	Memory int64 `cbor:"Memory"`
	// Method is empty in the results of version 1.0.
	Method MemoryMethod `cbor:"Method,omitempty"`
	// Read and Written are the bytes that reached storage, and Blocked is the time spent
	// waiting for it, as sampled. They are known only in a Result.
	Read    int64         `cbor:"Read,omitempty"`
	Written int64         `cbor:"Written,omitempty"`
	Blocked time.Duration `cbor:"Blocked,omitempty"`
	// Partial is set if it started steps with Slurm's srun, which run outside its tree and are left out.
	Partial bool `cbor:"Partial,omitempty"`
}

// Order is a message from the agent.
type Order struct {
	// Run starts the attempt or, if this keeper has it already, follows it.
	Run    *Spec `cbor:"Run,omitempty"`
	Cancel bool  `cbor:"Cancel,omitempty"`
}

// Event is a message from the keeper. For a brief attempt, Ended is the only one.
type Event struct {
	Started *Started `cbor:"Started,omitempty"`
	// Memory is what the attempt uses now, in bytes.
	Memory int64   `cbor:"Memory,omitempty"`
	Ended  *Result `cbor:"Ended,omitempty"`
	// Spent, with Ended, says that the keeper takes no further attempt.
	Spent bool `cbor:"Spent,omitempty"`
	// Refused answers a Run that the keeper neither started nor has.
	Refused string `cbor:"Refused,omitempty"`
}

// Started says where the attempt's processes are.
type Started struct {
	Keeper int `cbor:"Keeper"`
	// Before is the CPU time of the keeper's earlier attempts.
	Before time.Duration `cbor:"Before"`
}
