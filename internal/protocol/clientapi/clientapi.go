// Package clientapi is what a coordinator and its clients say to each other.
package clientapi

import (
	"hecate/internal/health/findings"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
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
	Table string `cbor:"Table"`
	// AuthSock is the client's SSH_AUTH_SOCK. The coordinator's own dies with the login that started it.
	AuthSock string `cbor:"AuthSock"`
}

// Overview is what a client needs to know of the coordinator as a whole.
type Overview struct {
	Table string `cbor:"Table"`
	// TableError says why the table on disk is not the one in force.
	TableError string `cbor:"TableError"`
	// StoreError says why changes cannot be saved at present.
	StoreError string          `cbor:"StoreError"`
	Types      []string        `cbor:"Types"`
	Discovery  bool            `cbor:"Discovery"`
	Findings   findings.Counts `cbor:"Findings"`
	// LoadTest is set while one runs. Its jobs are in no list.
	LoadTest bool `cbor:"LoadTest,omitempty"`
}

// Update is a change to what a watcher has been sent.
type Update struct {
	Overview  *Overview `cbor:"Overview,omitempty"`
	Nodes     []Node    `cbor:"Nodes,omitempty"`
	GoneNodes []string  `cbor:"GoneNodes,omitempty"`
	Jobs      []Job     `cbor:"Jobs,omitempty"`
	GoneJobs  []job.ID  `cbor:"GoneJobs,omitempty"`
}

// Submission is a new job.
type Submission struct {
	Type  string          `cbor:"Type"`
	Argv  []string        `cbor:"Argv"`
	Flags []route.Setting `cbor:"Flags"`
	// Dir is the working directory, and RealDir the same without symlinks.
	Dir     string `cbor:"Dir"`
	RealDir string `cbor:"RealDir"`
	// Env is the submitter's. Only what the job asks for is kept.
	Env environ.Env `cbor:"Env"`
	jobspec.Payload
}

// Opening is a submission with a greeting, which saves a round trip.
type Opening struct {
	Greeting   Greeting   `cbor:"Greeting"`
	Submission Submission `cbor:"Submission"`
}

// Resolution is a submission's options under the table.
type Resolution struct {
	Overview       Overview      `cbor:"Overview"`
	Options        route.Options `cbor:"Options"`
	SensitivePaths []string      `cbor:"SensitivePaths"`
	// Clusters is set if the table has any.
	Clusters bool `cbor:"Clusters"`
	// Inherited holds absolute patterns of the results that the job gets from those that it comes after.
	Inherited []string `cbor:"Inherited,omitempty"`
}

// EndedRequest asks for the tasks that ended after a turn and, with Follow, for all that will.
type EndedRequest struct {
	Job    job.ID `cbor:"Job"`
	Turn   int64  `cbor:"Turn"`
	Follow bool   `cbor:"Follow"`
}

// Amendment corrects a job's request. A flag with no value takes an earlier one back.
type Amendment struct {
	Ref   job.Ref         `cbor:"Ref"`
	Type  string          `cbor:"Type"`
	Flags []route.Setting `cbor:"Flags"`
	Env   environ.Env     `cbor:"Env"`
}

// Receipt is what became of a submission.
type Receipt struct {
	Job      Job            `cbor:"Job"`
	Request  Request        `cbor:"Request"`
	Decision route.Decision `cbor:"Decision"`
}

// JobQuery picks jobs. With neither All nor States it picks the active and the recent.
type JobQuery struct {
	All    bool        `cbor:"All"`
	States []job.State `cbor:"States"`
	// Ref picks one job or, for an array, its tasks, up to Limit unless that is zero.
	Ref   *job.Ref `cbor:"Ref"`
	Limit int      `cbor:"Limit"`
}

// LogRequest asks for part of a job's output.
type LogRequest struct {
	Ref job.Ref `cbor:"Ref"`
	// Attempt is the one that Offset is in, or zero for the latest.
	Attempt int `cbor:"Attempt"`
	// Offset counts back from the end if it is negative.
	Offset int64 `cbor:"Offset"`
	// Limit is the most bytes to send, or zero for all.
	Limit int64 `cbor:"Limit"`
	// Follow waits for the job to start, and goes on through retries and cut
	// links until it has settled.
	Follow bool `cbor:"Follow"`
	// Whole, with Follow, waits for a node that is away rather than skip to the tail that is kept here.
	Whole bool `cbor:"Whole"`
}

// LogPart is some output, or a notice about it.
type LogPart struct {
	Attempt int            `cbor:"Attempt"`
	Chunks  []joblog.Chunk `cbor:"Chunks,omitempty"`
	Notice  string         `cbor:"Notice,omitempty"`
}

// ScoutRequest names a machine to add.
type ScoutRequest struct {
	// Target is a discovered name, a known node, an ssh alias or [user@]host[:port].
	Target string `cbor:"Target"`
	// Name overrides the node's name.
	Name string `cbor:"Name"`
	// Seen says that Target is certainly the discovered machine of that name.
	Seen bool `cbor:"Seen"`
}

// Candidate is a machine that could be added.
type Candidate struct {
	Name   string      `cbor:"Name"`
	Target ssh.Target  `cbor:"Target"`
	Key    ssh.HostKey `cbor:"Key"`
}

// Progress is a step of adding a node. The last has the Node.
type Progress struct {
	Step    string      `cbor:"Step,omitempty"`
	Warning string      `cbor:"Warning,omitempty"`
	Node    *NodeDetail `cbor:"Node"`
}

// RemoveRequest names a node to forget. Force cancels its jobs if it is up. Purge has hecate leave that machine.
type RemoveRequest struct {
	Node  string `cbor:"Node"`
	Force bool   `cbor:"Force"`
	Purge bool   `cbor:"Purge"`
}

// DrainRequest drains nodes, or resumes them.
type DrainRequest struct {
	Nodes  []string `cbor:"Nodes"`
	Resume bool     `cbor:"Resume"`
	Reason string   `cbor:"Reason"`
}

// MeasureRequest asks for a node to be profiled again.
type MeasureRequest struct {
	Node string `cbor:"Node"`
	Fast bool   `cbor:"Fast"`
}

// TableFile is a routing.toml that need not be the coordinator's.
type TableFile struct {
	Path string `cbor:"Path"`
	Data []byte `cbor:"Data"`
}
