package agentapi

import (
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/dataset"
	"hecate/internal/files/workspace"
	"hecate/internal/gang"
	"hecate/internal/health/sampler"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/internal/software/container"
	"hecate/internal/software/python"
	"hecate/route"
)

// Order is a message from a coordinator to an agent. The agent applies its fields in the order of declaration.
type Order struct {
	// Store is the id of the coordinator's database. Only the first Order has it.
	Store string `cbor:"Store,omitempty"`
	// Cluster says that the machine is a Slurm login host, which is described by sinfo and never benchmarked. It is read
	// only from the first Order.
	Cluster bool `cbor:"Cluster,omitempty"`
	// Sparse asks for only every second load sample and counter reading, for swarms of many hundreds of nodes. It is read
	// only from the first Order.
	Sparse bool `cbor:"Sparse,omitempty"`
	// Release lists attempts whose results the coordinator has committed, so that the agent may forget them.
	Release []job.Key `cbor:"Release,omitempty"`
	// Settled lists the owners whose result files the coordinator no longer needs the node to keep.
	Settled []string `cbor:"Settled,omitempty"`
	Offers  []Offer  `cbor:"Offers,omitempty"`
	// Revoke takes back attempts that have not started. It has no effect on one that has.
	Revoke []job.Key `cbor:"Recall,omitempty"`
	// Cancel stops attempts, whether or not they have started.
	Cancel []job.Key `cbor:"Cancel,omitempty"`
	// Adjust changes attempts that have been accepted. It may be repeated.
	Adjust  []Adjustment `cbor:"Adjust,omitempty"`
	Waiting *Waiting     `cbor:"Waiting,omitempty"`
	Signals []Signalling `cbor:"Signals,omitempty"`
	// Meet tells the parts of gangs where the others are, and Start lets those that have met begin. Both may be repeated.
	Meet   []Meeting `cbor:"Meet,omitempty"`
	Start  []job.Key `cbor:"Start,omitempty"`
	Orphan *Orphan   `cbor:"Orphan,omitempty"`
	// Detail asks the agent to include the heaviest processes in its next few samples.
	Detail bool `cbor:"Detail,omitempty"`
}

// Adjustment is a change to an attempt that is not on a cluster.
type Adjustment struct {
	Key job.Key `cbor:"Key,omitzero"`
	// Preempt makes the attempt give way.
	Preempt bool `cbor:"Preempt,omitempty"`
	// Time, unless zero, is its new time limit.
	Time time.Duration `cbor:"Time,omitempty"`
}

// Signalling is a signal for a running attempt. It is sent once, and is lost if the link is.
type Signalling struct {
	Key    job.Key    `cbor:"Key"`
	Signal job.Signal `cbor:"Signal"`
}

// Meeting lists the parts of a gang, by rank.
type Meeting struct {
	Key     job.Key       `cbor:"Key"`
	Members []gang.Member `cbor:"Members"`
}

// Gang makes an attempt one part of several. The agent stages it, reports Status.Endpoint, reaches the members of
// Order.Meet, reports Status.Met, and waits for Order.Start.
type Gang struct {
	Rank int `cbor:"Rank,omitempty"`
	// Led is set if only the first part runs the command. The others start the processes that it asks for.
	Led bool `cbor:"Led,omitempty"`
	// MPI is set if the command is hecate's own call of mpirun.
	MPI bool `cbor:"MPI,omitempty"`
}

// SampleRanks watches the ranks of a gang's part for a few seconds.
const SampleRanks = wire.Method[job.Key, []sampler.Rank]("sample-ranks")

// Offer asks the agent to run an attempt. The agent ignores a repeated offer. A new field needs a row in capabilities.
type Offer struct {
	job.Key
	job.Claim
	job.Sharing
	// NodeSlots is the number of slots that the coordinator's table gives this node.
	NodeSlots int            `cbor:"NodeSlots"`
	Executor  route.Executor `cbor:"Executor"`
	// Argv is the command. For a script, it has the interpreter first, then "" as a placeholder for the script's path.
	Argv []string `cbor:"Argv"`
	// Env holds NAME=VALUE entries that override the node's login environment.
	Env []string `cbor:"Env"`
	// Setup is a shell line to run before the command, in the same shell.
	Setup string `cbor:"Setup,omitempty"`
	// Python is the file to build the attempt's Python environment from, relative to its working directory, or is empty.
	Python python.File `cbor:"Python,omitempty"`
	// Image is zero unless the attempt runs in a container.
	Image container.Image `cbor:"Image,omitzero"`
	// Input, PickPort and Shell are as in exec.Spec.
	Input    bool `cbor:"Input,omitempty"`
	PickPort bool `cbor:"PickPort,omitempty"`
	Shell    bool `cbor:"Shell,omitempty"`
	// Public says how the attempt appears to the node's other users.
	Public Public `cbor:"Public,omitzero"`
	// CardsByUUID puts UUIDs, not indices, in CUDA_VISIBLE_DEVICES.
	CardsByUUID bool `cbor:"CardsByUUID,omitempty"`
	// MaySubmit lets the job call its queue.
	MaySubmit bool `cbor:"MaySubmit,omitempty"`
	// Traits holds the umask and resource limits of a batch script's submitter.
	Traits *environ.Traits `cbor:"Traits,omitempty"`

	// Plan says how to build the attempt's working directory.
	Plan workspace.Plan `cbor:"Plan"`
	// Bundle identifies the content that the attempt needs: its file tree, script and list of lines.
	Bundle blob.Bundle `cbor:"Bundle,omitzero"`
	// Checkpoint is zero unless the agent is to keep copies of a directory.
	Checkpoint checkpoint.Plan `cbor:"Checkpoint,omitzero"`
	Data       []Data          `cbor:"Data,omitempty"`
	// FirstLine is the index, from zero, of the first line of the bundle's list that replaces {} in Argv.
	FirstLine int64 `cbor:"FirstLine,omitempty"`
	// Lines is the number of lines that replace {}.
	Lines int `cbor:"Lines,omitempty"`
	// Stdout names a file that gets a copy of the job's standard output, or is empty. A relative path is in the job's
	// working directory.
	Stdout string `cbor:"Stdout,omitempty"`
	// Stderr names a file that gets a copy of the job's standard error, or is empty. It may be the same as Stdout.
	Stderr string `cbor:"Stderr,omitempty"`
	// Append appends to those files instead of truncating them.
	Append bool `cbor:"Append,omitempty"`
	// Slurm gives the job hecate's versions of Slurm's commands, as a batch script expects.
	Slurm bool `cbor:"Slurm,omitempty"`
	// OwnSbatch puts all of those before any that the node has. Otherwise only srun and scontrol come first.
	OwnSbatch bool `cbor:"OwnSbatch,omitempty"`
	// Batch is set for the slurm executor.
	Batch *Batch `cbor:"Batch,omitempty"`
	Gang  *Gang  `cbor:"Gang,omitempty"`
}

// Public is what the ledger says of an attempt, beside its resources.
type Public struct {
	// Off keeps the attempt out of the ledger, and the ledger from holding it back.
	Off bool `cbor:"Off,omitempty"`
	// Name may be empty.
	Name        string `cbor:"Name,omitempty"`
	Preemptible bool   `cbor:"Preemptible,omitempty"`
}

// Data is a dataset of an attempt. It is sent to the node, unless Path or Uploaded says where it lies there.
type Data struct {
	dataset.Set
	Path string `cbor:"Path,omitempty"`
	// Uploaded is set if the node is the coordinator's machine, and a client has uploaded the data to that.
	Uploaded bool `cbor:"Uploaded,omitempty"`
}

// Sent reports whether the node must be sent the data.
func (d Data) Sent() bool { return d.Path == "" && !d.Uploaded }

// Batch holds what an attempt needs in order to be submitted to a Slurm cluster.
type Batch struct {
	// StageDir is a directory that the compute nodes can see. A relative path is in the user's home.
	StageDir string `cbor:"StageDir"`
	// Options are passed to sbatch.
	Options []string `cbor:"Options"`
	// Env holds NAME=VALUE entries that override the variables that Slurm sets.
	Env []string `cbor:"Env"`
	// Limit is the most tasks of the array that Slurm may run at once, or zero for no limit.
	Limit int `cbor:"Limit"`
}
