// Package api is what a coordinator and its clients say to each other.
package api

import (
	"hecate/internal/agentapi"
	"hecate/internal/environ"
	"hecate/internal/job"
	"hecate/internal/joblog"
	"hecate/internal/remote"
	"hecate/internal/triage"
	"hecate/internal/wire"
	"hecate/profile"
	"hecate/route"
)

// The calls that a coordinator answers. One that changes something answers once the change is on disk.
const (
	// Greet comes first on every connection, unless Resolve does.
	Greet = wire.Method[Greeting, Overview]("greet")
	// Watch sends the swarm, and then its changes.
	Watch = wire.Method[wire.None, Update]("watch")

	// Resolve returns what a client must know to capture a submission's files.
	Resolve = wire.Method[Opening, Resolution]("resolve")
	// Unshared says whether a job in a shared directory must be captured too, for a cluster that does not see it.
	Unshared = wire.Method[Submission, bool]("unshared")
	Submit   = wire.Method[Submission, Receipt]("submit")
	// Route is Submit without any effect.
	Route = wire.Method[Submission, Receipt]("route")
	Retry = wire.Method[Amendment, Receipt]("retry")
	// Amend changes the flags of a queued job.
	Amend  = wire.Method[Amendment, Receipt]("amend")
	Cancel = wire.Method[[]job.Ref, []Job]("cancel")
	// Jobs sends the matching jobs in batches, oldest first.
	Jobs = wire.Method[JobQuery, []Job]("jobs")
	// Listing is Jobs as lines of describe's list, which are several times quicker to send.
	Listing = wire.Method[JobQuery, string]("listing")
	Show    = wire.Method[job.Ref, JobDetail]("show")
	// Recent lists the last few different commands, newest first.
	Recent = wire.Method[wire.None, []Request]("recent")
	// Follow sends a job whenever it changes, until it has settled.
	Follow = wire.Method[job.Ref, Job]("follow")
	Log    = wire.Method[LogRequest, LogPart]("log")
	// Ended sends an array's tasks in the order in which they end, but for those that succeed in silence.
	Ended = wire.Method[EndedRequest, []Job]("ended")
	// Attach is as for an agent, but the first message needs only the key's Ref.
	Attach = wire.Method[agentapi.Keys, []byte]("attach")

	Nodes = wire.Method[wire.None, []NodeDetail]("nodes")
	// Inspect also makes the node list its heaviest processes for a while.
	Inspect = wire.Method[string, NodeDetail]("inspect")
	// Scout finds a machine and its host key. It logs in nowhere and stores nothing.
	Scout = wire.Method[ScoutRequest, Candidate]("scout")
	// Add trusts a candidate's key and sends progress until the node is ready.
	Add = wire.Method[Candidate, Progress]("add")
	// Locate says how a node is reached, so that the client can log in to it.
	Locate = wire.Method[string, Candidate]("locate")
	Remove = wire.Method[RemoveRequest, []job.Ref]("remove")
	// WaitingOn lists the jobs whose results could not be delivered from a node.
	WaitingOn = wire.Method[string, []job.ID]("waiting-on")
	Drain     = wire.Method[DrainRequest, []Node]("drain")
	Measure   = wire.Method[MeasureRequest, profile.Profile]("measure")
	// Check returns warnings about a table, given the nodes that are known.
	Check = wire.Method[TableFile, []string]("check")
)

// Greeting is what a client brings.
type Greeting struct {
	// Table is the absolute path of the table that the user named, or empty.
	Table string
	// AuthSock is the client's SSH_AUTH_SOCK. The coordinator's own dies with the login that started it.
	AuthSock string
}

// Overview is what a client needs to know of the coordinator as a whole.
type Overview struct {
	Table string
	// TableError says why the table on disk is not the one in force.
	TableError string
	// StoreError says why changes cannot be saved at present.
	StoreError string
	Types      []string
	Discovery  bool
	Findings   triage.Counts
	// LoadTest is set while one runs. Its jobs are in no list.
	LoadTest bool `cbor:",omitempty"`
}

// Update is a change to what a watcher has been sent.
type Update struct {
	Overview  *Overview `cbor:",omitempty"`
	Nodes     []Node    `cbor:",omitempty"`
	GoneNodes []string  `cbor:",omitempty"`
	Jobs      []Job     `cbor:",omitempty"`
	GoneJobs  []job.ID  `cbor:",omitempty"`
}

// Submission is a new job.
type Submission struct {
	Type  string
	Argv  []string
	Flags []route.Setting
	// Dir is the working directory, and RealDir the same without symlinks.
	Dir, RealDir string
	// Env is the submitter's. Only what the job asks for is kept.
	Env environ.Env
	job.Payload
}

// Opening is a submission with a greeting, which saves a round trip.
type Opening struct {
	Greeting   Greeting
	Submission Submission
}

// Resolution is a submission's options under the table.
type Resolution struct {
	Overview       Overview
	Options        route.Options
	SensitivePaths []string
	// Clusters is set if the table has any.
	Clusters bool
	// Inherited holds absolute patterns of the results that the job gets from those that it comes after.
	Inherited []string `cbor:",omitempty"`
}

// EndedRequest asks for the tasks that ended after a turn and, with Follow, for all that will.
type EndedRequest struct {
	Job    job.ID
	Turn   int64
	Follow bool
}

// Amendment corrects a job's request. A flag with no value takes an earlier one back.
type Amendment struct {
	Ref   job.Ref
	Type  string
	Flags []route.Setting
	Env   environ.Env
}

// Receipt is what became of a submission.
type Receipt struct {
	Job      Job
	Request  Request
	Decision route.Decision
}

// JobQuery picks jobs. With neither All nor States it picks the active and the recent.
type JobQuery struct {
	All    bool
	States []job.State
	// Ref picks one job or, for an array, its tasks, up to Limit unless that is zero.
	Ref   *job.Ref
	Limit int
}

// LogRequest asks for part of a job's output.
type LogRequest struct {
	Ref job.Ref
	// Attempt is the one that Offset is in, or zero for the latest.
	Attempt int
	// Offset counts back from the end if it is negative.
	Offset int64
	// Limit is the most bytes to send, or zero for all.
	Limit int64
	// Follow waits for the job to start, and goes on through retries and cut
	// links until it has settled.
	Follow bool
	// Whole, with Follow, waits for a node that is away rather than skip to the tail that is kept here.
	Whole bool
}

// LogPart is some output, or a notice about it.
type LogPart struct {
	Attempt int
	Chunks  []joblog.Chunk `cbor:",omitempty"`
	Notice  string         `cbor:",omitempty"`
}

// ScoutRequest names a machine to add.
type ScoutRequest struct {
	// Target is a discovered name, a known node, an ssh alias or [user@]host[:port].
	Target string
	// Name overrides the node's name.
	Name string
	// Seen says that Target is certainly the discovered machine of that name.
	Seen bool
}

// Candidate is a machine that could be added.
type Candidate struct {
	Name   string
	Target remote.Target
	Key    remote.HostKey
}

// Progress is a step of adding a node. The last has the Node.
type Progress struct {
	Step    string `cbor:",omitempty"`
	Warning string `cbor:",omitempty"`
	Node    *NodeDetail
}

// RemoveRequest names a node to forget. Force cancels its jobs if it is up. Purge has hecate leave that machine.
type RemoveRequest struct {
	Node         string
	Force, Purge bool
}

// DrainRequest drains nodes, or resumes them.
type DrainRequest struct {
	Nodes  []string
	Resume bool
	Reason string
}

// MeasureRequest asks for a node to be profiled again.
type MeasureRequest struct {
	Node string
	Fast bool
}

// TableFile is a routing.toml that need not be the coordinator's.
type TableFile struct {
	Path string
	Data []byte
}
