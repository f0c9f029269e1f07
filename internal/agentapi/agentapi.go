// Package agentapi is what an agent and its coordinators say to each other.
package agentapi

import (
	"time"

	"hecate/exec"
	"hecate/internal/activity"
	"hecate/internal/content"
	"hecate/internal/job"
	"hecate/internal/joblog"
	"hecate/internal/retention"
	"hecate/internal/slurm"
	"hecate/internal/traits"
	"hecate/internal/vitals"
	"hecate/internal/wire"
	"hecate/internal/workdir"
	"hecate/profile"
	"hecate/route"
)

// The calls that an agent answers.
const (
	// Identify returns the node's id.
	Identify = wire.Method[wire.None, string]("identify")
	// Control lasts as long as the connection. The first Order names the store;
	// the first Report has a Welcome. It replaces any earlier call for that store.
	Control = wire.Method[Order, Report]("control")
	// Log sends an attempt's output.
	Log = wire.Method[LogRequest, []joblog.Chunk]("log")
	// Attach relays the terminal of an attempt in tmux.
	Attach = wire.Method[Keys, []byte]("attach")
	// Lookup says which programs are on the login PATH, and which paths exist.
	Lookup = wire.Method[Question, Answer]("lookup")
	// Measure takes a profile now.
	Measure = wire.Method[MeasureRequest, profile.Profile]("measure")
	// Sample watches a running attempt for a few seconds.
	Sample = wire.Method[job.Key, activity.Sample]("sample")
	// Exec runs a command outside the queue.
	Exec = wire.Method[Command, Output]("exec")
	// Flood sends bytes until the caller hangs up, to measure the link.
	Flood = wire.Method[wire.None, []byte]("flood")
	// Announce turns mDNS announcements on or off.
	Announce = wire.Method[bool, wire.None]("announce")
	// Announces says whether they are on.
	Announces = wire.Method[wire.None, bool]("announces")
)

// Order is a message from a coordinator. Its parts take effect from top to bottom.
type Order struct {
	Store string `cbor:",omitempty"`
	// Cluster, beside Store, says that the machine is a login host: it is not to be measured, and sinfo describes it.
	Cluster bool `cbor:",omitempty"`
	// Sparse, beside Store, asks for only every other sample and reading. It is for a swarm of many hundreds.
	Sparse bool `cbor:",omitempty"`
	// Release lets the agent forget results that the coordinator has committed.
	Release []job.Key `cbor:",omitempty"`
	// Settled names the owners whose results the coordinator no longer needs the node to keep.
	Settled []string `cbor:",omitempty"`
	Offers  []Offer  `cbor:",omitempty"`
	// Recall takes back attempts that have not begun. One that has is left alone.
	Recall []job.Key `cbor:",omitempty"`
	Cancel []job.Key `cbor:",omitempty"`
	// Detail asks for the heaviest processes in the next few samples.
	Detail bool `cbor:",omitempty"`
}

// Offer asks the agent to run an attempt. A repeat is ignored.
type Offer struct {
	job.Key
	job.Claim
	job.Following
	// NodeSlots is the node's size in the coordinator's table.
	NodeSlots int
	Executor  route.Executor
	// Argv has a script's interpreter first, then "" where its path belongs.
	Argv []string
	// Env goes on top of the node's login environment, and Setup runs before the command.
	Env   []string
	Setup string `cbor:",omitempty"`
	// CardsByUUID puts UUIDs, not indices, in CUDA_VISIBLE_DEVICES.
	CardsByUUID bool `cbor:",omitempty"`
	// Traits are those of a batch script's submitter.
	Traits *traits.Traits `cbor:",omitempty"`

	Plan   workdir.Plan
	Bundle content.Bundle `cbor:",omitzero"`
	// Lines of the bundle's list, from line FirstLine on, stand for {} in Argv.
	FirstLine int64 `cbor:",omitempty"`
	Lines     int   `cbor:",omitempty"`
	// Stdout, Stderr and Append are as in exec.Spec. With Slurm set, the job finds an srun.
	Stdout, Stderr string `cbor:",omitempty"`
	Append, Slurm  bool   `cbor:",omitempty"`
	// Batch is set for the slurm executor.
	Batch *Batch `cbor:",omitempty"`
}

// Batch is as in exec.Batch. StageDir is relative to the user's home.
type Batch struct {
	StageDir     string
	Options, Env []string
	Limit        int
}

// Question asks about programs and paths. A relative path is in the user's home.
type Question struct{ Commands, Paths []string }

// Answer says which of each were found. A path is left out if its file system did not answer.
type Answer struct{ Commands, Paths map[string]bool }

// Report is a message from an agent.
type Report struct {
	Welcome *Welcome        `cbor:",omitempty"`
	Facts   *Facts          `cbor:",omitempty"`
	Load    *Load           `cbor:",omitempty"`
	Vitals  *vitals.Reading `cbor:",omitempty"`
	// Others is what other coordinators hold here. It is sent when it changes.
	Others   *[]Hold  `cbor:",omitempty"`
	Statuses []Status `cbor:",omitempty"`
}

// Welcome says what the agent has of this coordinator's.
type Welcome struct {
	// Attempts leaves out those that were never accepted, or have been released.
	Attempts []job.Key
	// Owed names the owners whose results it keeps until they are Settled.
	Owed []string `cbor:",omitempty"`
	// Doubtful names those of them whose files may be incomplete: the node restarted before they were on its disk.
	Doubtful []string `cbor:",omitempty"`
}

// Facts is what changes seldom.
type Facts struct {
	Hostname  string
	Version   string
	Host      profile.Host
	Executors []route.Executor
	// Profile is the baseline. It is nil until the first has been taken.
	Profile *profile.Profile `cbor:",omitempty"`
	// Slowdown is as profile.History words it.
	Slowdown string `cbor:",omitempty"`
	// Warning is something wrong that does not stop jobs.
	Warning string `cbor:",omitempty"`
	// Cluster is nil until a coordinator has taken the machine for a login host, and sinfo has been run.
	Cluster *slurm.Cluster `cbor:",omitempty"`
}

// Load is a sample, with what each running attempt was using.
type Load struct {
	profile.Sample
	Attempts []Usage `cbor:",omitempty"`
	// Claimed is the memory that attempts have reserved and are using, in bytes.
	Claimed int64 `cbor:",omitempty"`
	// DiskFree is the room for jobs' files and logs, in bytes, or nil if that is not known.
	DiskFree *int64 `cbor:",omitempty"`
}

// Usage is what one attempt has used so far.
type Usage struct {
	Key job.Key
	exec.Usage
}

// Hold is another coordinator's attempt.
type Hold struct {
	job.Claim
	Elapsed time.Duration
}

// Status is an attempt's progress.
type Status struct {
	Key   job.Key
	Phase job.Phase
	// Reason says why it was declined. NoRoom is set if that was for want of disk space.
	Reason string            `cbor:",omitempty"`
	NoRoom *retention.NoRoom `cbor:",omitempty"`
	// Wants asks for a Supply call. Wrote says that a finished attempt has left files.
	Wants, Wrote bool `cbor:",omitempty"`
	// Holding is set once a cluster has been asked to take it. StartsIn stands for its estimate, and
	// Staging is how long it took to get that far; the rest, until it starts, is waiting.
	Holding           *exec.Holding `cbor:",omitempty"`
	StartsIn, Staging time.Duration `cbor:",omitempty"`
	// Waited is how long it waited for its turn in a convoy, and Turn how long that then lasted.
	Waited, Turn time.Duration `cbor:",omitempty"`
	// Elapsed is the time since its command started, or zero if it has not.
	Elapsed time.Duration  `cbor:",omitempty"`
	Result  *exec.Result   `cbor:",omitempty"`
	LogSize int64          `cbor:",omitempty"`
	Tail    []joblog.Chunk `cbor:",omitempty"`
}

// LogRequest asks for part of an attempt's output.
type LogRequest struct {
	Key job.Key
	// Offset counts back from the end if it is negative.
	Offset int64
	// Limit is the most bytes to send, or zero for all.
	Limit int64
	// Follow goes on until the attempt has ended.
	Follow bool
}

// Keys is input for an attached terminal. The first message names the attempt and the terminal's type.
type Keys struct {
	Key  job.Key `cbor:",omitzero"`
	Term string  `cbor:",omitempty"`
	Data []byte  `cbor:",omitempty"`
	// Rows and Columns are a new size, unless they are zero.
	Rows, Columns uint16 `cbor:",omitempty"`
}

// MeasureRequest says how to take a profile.
type MeasureRequest struct{ Fast bool }

// Command is an argument vector or, if it has one word, a line for sh. Node is the name that it runs under.
type Command struct {
	Argv    []string
	Node    string
	Timeout time.Duration
}

// MaxOutput is how much of each stream an Output holds, in bytes.
const MaxOutput = 1 << 20

// Output is what a Command did. Note says why hecate ended it, and Cut that it wrote more.
type Output struct {
	Code           int
	Stdout, Stderr []byte
	Note           string
	Cut            bool
}
