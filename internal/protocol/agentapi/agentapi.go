// Package agentapi is what an agent and its coordinators say to each other.
package agentapi

import (
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/files/workspace"
	"hecate/internal/health/counters"
	"hecate/internal/health/sampler"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm"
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
	Sample = wire.Method[job.Key, sampler.Sample]("sample")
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
	Store string `cbor:"Store,omitempty"`
	// Cluster, beside Store, says that the machine is a login host: it is not to be measured, and sinfo describes it.
	Cluster bool `cbor:"Cluster,omitempty"`
	// Sparse, beside Store, asks for only every other sample and reading. It is for a swarm of many hundreds.
	Sparse bool `cbor:"Sparse,omitempty"`
	// Release lets the agent forget results that the coordinator has committed.
	Release []job.Key `cbor:"Release,omitempty"`
	// Settled names the owners whose results the coordinator no longer needs the node to keep.
	Settled []string `cbor:"Settled,omitempty"`
	Offers  []Offer  `cbor:"Offers,omitempty"`
	// Revoke takes back attempts that have not begun. One that has is left alone.
	Revoke []job.Key `cbor:"Recall,omitempty"`
	Cancel []job.Key `cbor:"Cancel,omitempty"`
	// Detail asks for the heaviest processes in the next few samples.
	Detail bool `cbor:"Detail,omitempty"`
}

// Offer asks the agent to run an attempt. A repeat is ignored.
type Offer struct {
	job.Key
	job.Claim
	job.Sharing
	// NodeSlots is the node's size in the coordinator's table.
	NodeSlots int            `cbor:"NodeSlots"`
	Executor  route.Executor `cbor:"Executor"`
	// Argv has a script's interpreter first, then "" where its path belongs.
	Argv []string `cbor:"Argv"`
	// Env goes on top of the node's login environment, and Setup runs before the command.
	Env   []string `cbor:"Env"`
	Setup string   `cbor:"Setup,omitempty"`
	// CardsByUUID puts UUIDs, not indices, in CUDA_VISIBLE_DEVICES.
	CardsByUUID bool `cbor:"CardsByUUID,omitempty"`
	// Traits are those of a batch script's submitter.
	Traits *environ.Traits `cbor:"Traits,omitempty"`

	Plan   workspace.Plan `cbor:"Plan"`
	Bundle blob.Bundle    `cbor:"Bundle,omitzero"`
	// Lines of the bundle's list, from line FirstLine on, stand for {} in Argv.
	FirstLine int64 `cbor:"FirstLine,omitempty"`
	Lines     int   `cbor:"Lines,omitempty"`
	// Stdout, Stderr and Append are as in exec.Spec. With Slurm set, the job finds an srun.
	Stdout string `cbor:"Stdout,omitempty"`
	Stderr string `cbor:"Stderr,omitempty"`
	Append bool   `cbor:"Append,omitempty"`
	Slurm  bool   `cbor:"Slurm,omitempty"`
	// Batch is set for the slurm executor.
	Batch *Batch `cbor:"Batch,omitempty"`
}

// Batch is as in exec.Batch. StageDir is relative to the user's home.
type Batch struct {
	StageDir string   `cbor:"StageDir"`
	Options  []string `cbor:"Options"`
	Env      []string `cbor:"Env"`
	Limit    int      `cbor:"Limit"`
}

// Question asks about programs and paths. A relative path is in the user's home.
type Question struct {
	Commands []string `cbor:"Commands"`
	Paths    []string `cbor:"Paths"`
}

// Answer says which of each were found. A path is left out if its file system did not answer.
type Answer struct {
	Commands map[string]bool `cbor:"Commands"`
	Paths    map[string]bool `cbor:"Paths"`
}

// Report is a message from an agent.
type Report struct {
	Welcome *Welcome          `cbor:"Welcome,omitempty"`
	Facts   *Facts            `cbor:"Facts,omitempty"`
	Load    *Load             `cbor:"Load,omitempty"`
	Vitals  *counters.Reading `cbor:"Vitals,omitempty"`
	// Others is what other coordinators hold here. It is sent when it changes.
	Others   *[]Hold  `cbor:"Others,omitempty"`
	Statuses []Status `cbor:"Statuses,omitempty"`
}

// Welcome says what the agent has of this coordinator's.
type Welcome struct {
	// Attempts leaves out those that were never accepted, or have been released.
	Attempts []job.Key `cbor:"Attempts"`
	// Owed names the owners whose results it keeps until they are Settled.
	Owed []string `cbor:"Owed,omitempty"`
	// Doubtful names those of them whose files may be incomplete: the node restarted before they were on its disk.
	Doubtful []string `cbor:"Doubtful,omitempty"`
}

// Facts is what changes seldom.
type Facts struct {
	Hostname  string           `cbor:"Hostname"`
	Version   string           `cbor:"Version"`
	Host      profile.Host     `cbor:"Host"`
	Executors []route.Executor `cbor:"Executors"`
	// Profile is the baseline. It is nil until the first has been taken.
	Profile *profile.Profile `cbor:"Profile,omitempty"`
	// Slowdown is as profile.History words it.
	Slowdown string `cbor:"Slowdown,omitempty"`
	// Warning is something wrong that does not stop jobs.
	Warning string `cbor:"Warning,omitempty"`
	// Cluster is nil until a coordinator has taken the machine for a login host, and sinfo has been run.
	Cluster *slurm.Cluster `cbor:"Cluster,omitempty"`
}

// Load is a sample, with what each running attempt was using.
type Load struct {
	profile.Sample
	Attempts []Usage `cbor:"Attempts,omitempty"`
	// Claimed is the memory that attempts have reserved and are using, in bytes.
	Claimed int64 `cbor:"Claimed,omitempty"`
	// DiskFree is the room for jobs' files and logs, in bytes, or nil if that is not known.
	DiskFree *int64 `cbor:"DiskFree,omitempty"`
}

// Usage is what one attempt has used so far.
type Usage struct {
	Key job.Key `cbor:"Key"`
	exec.Usage
}

// Hold is another coordinator's attempt.
type Hold struct {
	job.Claim
	Elapsed time.Duration `cbor:"Elapsed"`
}

// Status is an attempt's progress.
type Status struct {
	Key   job.Key   `cbor:"Key"`
	Phase job.Phase `cbor:"Phase"`
	// Reason says why it was declined. NoRoom is set if that was for want of disk space.
	Reason string            `cbor:"Reason,omitempty"`
	NoRoom *retention.NoRoom `cbor:"NoRoom,omitempty"`
	// Wants asks for a Supply call. Wrote says that a finished attempt has left files.
	Wants bool `cbor:"Wants,omitempty"`
	Wrote bool `cbor:"Wrote,omitempty"`
	// Holding is set once a cluster has been asked to take it. StartsIn stands for its estimate, and
	// Staging is how long it took to get that far; the rest, until it starts, is waiting.
	Holding  *exec.Holding `cbor:"Holding,omitempty"`
	StartsIn time.Duration `cbor:"StartsIn,omitempty"`
	Staging  time.Duration `cbor:"Staging,omitempty"`
	// Waited is how long it waited for its turn in a pipeline, and Turn how long that then lasted.
	Waited time.Duration `cbor:"Waited,omitempty"`
	Turn   time.Duration `cbor:"Turn,omitempty"`
	// Elapsed is the time since its command started, or zero if it has not.
	Elapsed time.Duration  `cbor:"Elapsed,omitempty"`
	Result  *exec.Result   `cbor:"Result,omitempty"`
	LogSize int64          `cbor:"LogSize,omitempty"`
	Tail    []joblog.Chunk `cbor:"Tail,omitempty"`
}

// LogRequest asks for part of an attempt's output.
type LogRequest struct {
	Key job.Key `cbor:"Key"`
	// Offset counts back from the end if it is negative.
	Offset int64 `cbor:"Offset"`
	// Limit is the most bytes to send, or zero for all.
	Limit int64 `cbor:"Limit"`
	// Follow goes on until the attempt has ended.
	Follow bool `cbor:"Follow"`
}

// Keys is input for an attached terminal. The first message names the attempt and the terminal's type.
type Keys struct {
	Key  job.Key `cbor:"Key,omitzero"`
	Term string  `cbor:"Term,omitempty"`
	Data []byte  `cbor:"Data,omitempty"`
	// Rows and Columns are a new size, unless they are zero.
	Rows    uint16 `cbor:"Rows,omitempty"`
	Columns uint16 `cbor:"Columns,omitempty"`
}

// MeasureRequest says how to take a profile.
type MeasureRequest struct {
	Fast bool `cbor:"Fast"`
}

// Command is an argument vector or, if it has one word, a line for sh. Node is the name that it runs under.
type Command struct {
	Argv    []string      `cbor:"Argv"`
	Node    string        `cbor:"Node"`
	Timeout time.Duration `cbor:"Timeout"`
}

// MaxOutput is how much of each stream an Output holds, in bytes.
const MaxOutput = 1 << 20

// Output is what a Command did. Note says why hecate ended it, and Cut that it wrote more.
type Output struct {
	Code   int    `cbor:"Code"`
	Stdout []byte `cbor:"Stdout"`
	Stderr []byte `cbor:"Stderr"`
	Note   string `cbor:"Note"`
	Cut    bool   `cbor:"Cut"`
}
