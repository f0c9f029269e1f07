package route

import (
	"slices"
	"time"

	"hecate/internal/job"

	"hecate/internal/render/text"
)

// Executor is a way to run a job.
type Executor string

// The executors.
const (
	SSH   Executor = "ssh"
	Tmux  Executor = "tmux"
	Slurm Executor = "slurm"
)

func parseExecutor(s string) (Executor, error) { return text.OneOf("executor", s, SSH, Tmux, Slurm) }

// Options are what a job asks for. A job type sets them, and flags go on top.
// A zero field was not asked for.
type Options struct {
	Name     string        `cbor:"Name,omitempty"`
	Node     string        `cbor:"Node,omitempty"`
	Needs    []Need        `cbor:"Needs,omitempty"`
	Prefer   []string      `cbor:"Prefer,omitempty"`
	CPUs     int           `cbor:"CPUs,omitempty"`
	Memory   int64         `cbor:"Memory,omitempty"` // bytes
	GPUs     int           `cbor:"GPUs,omitempty"`
	VRAM     int64         `cbor:"VRAM,omitempty"` // bytes, on each card
	Time     time.Duration `cbor:"Time,omitempty"`
	Executor Executor      `cbor:"Executor,omitempty"`
	// Env holds "NAME=value", or "NAME" for the submitter's value.
	Env       []string      `cbor:"Env,omitempty"`
	Sensitive bool          `cbor:"Sensitive,omitempty"`
	Priority  int           `cbor:"Priority,omitempty"`
	Account   string        `cbor:"Account,omitempty"`
	MaxWait   time.Duration `cbor:"MaxWait,omitempty"`
	Retries   int           `cbor:"Retries,omitempty"`
	// After and AfterAny hold the ids of jobs that must first succeed, or just end.
	After    []int64 `cbor:"After,omitempty"`
	AfterAny []int64 `cbor:"AfterAny,omitempty"`
	// AfterFail holds jobs that must fail, and AfterEach arrays whose like tasks must succeed.
	AfterFail []int64  `cbor:"AfterFail,omitempty"`
	AfterEach []int64  `cbor:"AfterEach,omitempty"`
	Exclude   []string `cbor:"Exclude,omitempty"`

	Workdir Workdir `cbor:"Workdir,omitempty"`
	// Dir is a directory that exists on the node, to run in instead.
	Dir   string   `cbor:"Dir,omitempty"`
	In    []string `cbor:"In,omitempty"`
	Out   []string `cbor:"Out,omitempty"`
	Keep  []string `cbor:"Keep,omitempty"`
	Setup string   `cbor:"Setup,omitempty"`
	// Git sends a repository with the tree, for a job that asks git about its commit.
	Git bool `cbor:"Git,omitempty"`
	// MaxTree bounds the files that travel with the job, in bytes.
	MaxTree int64 `cbor:"MaxTree,omitempty"`

	// Array is in Slurm's grammar. Each names a file with a line for each task, or for every Batch lines.
	Array string `cbor:"Array,omitempty"`
	Each  string `cbor:"Each,omitempty"`
	Batch int    `cbor:"Batch,omitempty"`
}

// Workdir says what files a job starts among.
type Workdir string

// The kinds of working directory.
const (
	// Copy is a snapshot, laid out on the node's own disk.
	Copy Workdir = "copy"
	// Shared is the submit directory itself.
	Shared Workdir = "shared"
	// Scratch is an empty directory.
	Scratch Workdir = "none"
)

// Parents lists every job that this one comes after.
func (o Options) Parents() []int64 {
	return slices.Concat(o.After, o.AfterAny, o.AfterFail, o.AfterEach)
}

// Slots returns how many slots the job takes.
func (o Options) Slots() int { return max(o.CPUs, 1) }

// Limits returns the options that a keeper enforces.
func (o Options) Limits() job.Limits { return job.Limits{Memory: o.Memory, Time: o.Time} }
