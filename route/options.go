package route

import (
	"slices"
	"time"

	"hecate/internal/job"
)

// Executor is a way to run a job.
type Executor string

// The executors.
const (
	SSH   Executor = "ssh"
	Tmux  Executor = "tmux"
	Slurm Executor = "slurm"
)

// Options are what a job asks for. A job type sets them first, and flags are applied afterwards. A zero field means
// that the option was not given.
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
	// Exclusive takes all the slots of the job's node.
	Exclusive bool `cbor:"Exclusive,omitempty"`
	// Env holds "NAME=value", or "NAME" to pass on the value from the submitter's environment.
	Env       []string      `cbor:"Env,omitempty"`
	Sensitive bool          `cbor:"Sensitive,omitempty"`
	Priority  int           `cbor:"Priority,omitempty"`
	Account   string        `cbor:"Account,omitempty"`
	MaxWait   time.Duration `cbor:"MaxWait,omitempty"`
	Retries   int           `cbor:"Retries,omitempty"`
	// Signal warns the job of its time limit, and before it gives way. Grace is the time from SIGTERM to SIGKILL.
	Signal job.Warning   `cbor:"Signal,omitzero"`
	Grace  time.Duration `cbor:"Grace,omitempty"`
	// Preemptible makes the job give way to one of higher priority, and to its node's owner.
	Preemptible bool `cbor:"Preemptible,omitempty"`
	// Failover is how long the job's node may be silent before the next attempt starts elsewhere.
	Failover time.Duration `cbor:"Failover,omitempty"`
	Hold     bool          `cbor:"Hold,omitempty"`
	Begin    Begin         `cbor:"Begin,omitempty"`
	// After holds the ids of jobs that must succeed first. AfterAny holds those that must end, in any state.
	After    []int64 `cbor:"After,omitempty"`
	AfterAny []int64 `cbor:"AfterAny,omitempty"`
	// AfterFail holds the ids of jobs that must fail first. AfterEach holds the ids of arrays: task N of this job
	// runs if task N of each of those arrays succeeded.
	AfterFail []int64  `cbor:"AfterFail,omitempty"`
	AfterEach []int64  `cbor:"AfterEach,omitempty"`
	Exclude   []string `cbor:"Exclude,omitempty"`

	Workdir Workdir `cbor:"Workdir,omitempty"`
	// Dir is an existing directory on the node. If it is set, the job runs there and Workdir does not apply.
	Dir   string   `cbor:"Dir,omitempty"`
	In    []string `cbor:"In,omitempty"`
	Out   []string `cbor:"Out,omitempty"`
	Keep  []string `cbor:"Keep,omitempty"`
	Setup string   `cbor:"Setup,omitempty"`
	// Data holds the paths of large read-only inputs, or the names that nodes declare them under.
	Data []string `cbor:"Data,omitempty"`
	// Checkpoint is the directory in which the job saves its progress. It is copied to the queue's machine every
	// CheckpointEvery.
	Checkpoint      string        `cbor:"Checkpoint,omitempty"`
	CheckpointEvery time.Duration `cbor:"CheckpointEvery,omitempty"`
	// Git sends a git repository with the files, so that the job can ask git for its commit.
	Git bool `cbor:"Git,omitempty"`
	// MaxTree limits the total size of the files that are sent with the job, in bytes.
	MaxTree int64 `cbor:"MaxTree,omitempty"`

	// MaySubmit lets the job submit jobs to its own queue.
	MaySubmit Toggle `cbor:"MaySubmit,omitempty"`

	// Ports are forwarded to the client that runs the job.
	Ports []job.Port `cbor:"Ports,omitempty"`
	// Idle ends the job once it has had no input, traffic, CPU or GPU use for this long.
	Idle time.Duration `cbor:"Idle,omitempty"`
	// Stdin feeds the job the standard input of the client that runs it.
	Stdin bool `cbor:"Stdin,omitempty"`
	// Python is FindPython, or the path of the file from which the job's Python environment is built.
	Python string `cbor:"Python,omitempty"`
	// Container is the image that the job runs in.
	Container string `cbor:"Container,omitempty"`

	// Array lists task indices in Slurm's syntax. Each names a file: the job has one task for each line of that file,
	// or for every Batch lines.
	Array string `cbor:"Array,omitempty"`
	Each  string `cbor:"Each,omitempty"`
	Batch int    `cbor:"Batch,omitempty"`
	// Grid holds "NAME=VALUES" or the name of a CSV file. The job has a task for each combination.
	Grid []string `cbor:"Grid,omitempty"`
	// TaskDirs gives each task its own directory, on its node and for its results.
	TaskDirs bool `cbor:"TaskDirs,omitempty"`
	// Nodes is how many nodes the job takes, each with all of its resources. Zero is one, without the variables of a gang.
	Nodes int `cbor:"Nodes,omitempty"`
	// MPI starts a rank for each slot with mpirun. MixPlatforms lets the nodes differ in system and architecture.
	MPI          bool `cbor:"MPI,omitempty"`
	MixPlatforms bool `cbor:"MixPlatforms,omitempty"`
}

// Toggle is a boolean option whose default depends on the job. The zero value leaves it to that default.
type Toggle string

// The values of a Toggle that has been given.
const (
	On  Toggle = "on"
	Off Toggle = "off"
)

// FindPython is the value of Options.Python that leaves it to hecate to find the project's file.
const FindPython = "true"

// Workdir says what a job's working directory contains.
type Workdir string

// The kinds of working directory.
const (
	// Copy is a snapshot of the submitter's files, on the node's own disk.
	Copy Workdir = "copy"
	// Shared is the submit directory itself.
	Shared Workdir = "shared"
	// Scratch is an empty directory.
	Scratch Workdir = "none"
)

// Parents returns the ids of all jobs that this job depends on.
func (o Options) Parents() []int64 {
	return slices.Concat(o.After, o.AfterAny, o.AfterFail, o.AfterEach)
}

// Slots returns how many slots the job takes.
func (o Options) Slots() int { return max(o.CPUs, 1) }

// SlotsOn returns how many slots the job takes on a node that has this many.
func (o Options) SlotsOn(total int) int {
	if o.Exclusive {
		return max(o.Slots(), total)
	}
	return o.Slots()
}

// Limits returns the options that a keeper enforces.
func (o Options) Limits() job.Limits {
	return job.Limits{Memory: o.Memory, Time: o.Time, Grace: o.Grace, Warning: o.Signal, Idle: o.Idle}
}

// WithInputsOf returns a copy of o with the options from which a job's files and tasks were made at its submission.
// A later table cannot change those.
func (o Options) WithInputsOf(old Options) Options {
	o.Workdir, o.Dir, o.In, o.Data, o.Git, o.MaxTree = old.Workdir, old.Dir, old.In, old.Data, old.Git, old.MaxTree
	o.Checkpoint, o.Python, o.Container, o.Stdin = old.Checkpoint, old.Python, old.Container, old.Stdin
	o.Array, o.Each, o.Batch, o.Grid, o.TaskDirs = old.Array, old.Each, old.Batch, old.Grid, old.TaskDirs
	return o
}
