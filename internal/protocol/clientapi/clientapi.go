// Package clientapi defines the calls and messages between a coordinator and its clients.
package clientapi

import (
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
	"hecate/profile"
)

// The calls that a coordinator answers. A call that changes state returns only after the change is on disk.
const (
	// Greet must be the first call on every connection, unless Resolve is.
	Greet = wire.Method[Greeting, Overview]("greet")
	// Watch sends the current state of the swarm, and then every change.
	Watch = wire.Method[wire.None, Update]("watch")

	// Resolve returns what a client must know to capture a submission's files.
	Resolve = wire.Method[ResolveRequest, Resolution]("resolve")
	// Unshared reports whether a job in a shared directory also needs a snapshot, for a cluster that cannot see the
	// directory.
	Unshared = wire.Method[Submission, bool]("unshared")
	// Submit adds a job to the queue.
	Submit = wire.Method[Submission, Receipt]("submit")
	// Route returns the decision that Submit would make, and changes nothing.
	Route = wire.Method[Submission, Receipt]("route")
	// Retry runs an ended job again, with any changes to its flags.
	Retry = wire.Method[Amendment, Receipt]("retry")
	// Variables returns the --env that a job would have after an amendment, so that a remote client can send just those.
	Variables = wire.Method[Amendment, []string]("variables")
	// Amend changes the flags of a queued job.
	Amend = wire.Method[Amendment, Receipt]("amend")
	// Cancel cancels jobs or tasks, and their descendants. It returns those named, then the descendants that it ended.
	Cancel = wire.Method[[]job.Ref, []Job]("cancel")
	// Jobs sends the matching jobs in batches, oldest first.
	Jobs = wire.Method[JobQuery, []Job]("jobs")
	// Listing is like Jobs, but sends the formatted lines of describe.AppendListed, which is several times faster.
	// Each job comes under its parent.
	Listing = wire.Method[JobQuery, string]("listing")
	// Show returns the details of a job or task.
	Show = wire.Method[job.Ref, JobDetail]("show")
	// Recent lists the last few distinct commands, newest first.
	Recent = wire.Method[wire.None, []Request]("recent")
	// Follow sends a job whenever it changes, until Job.Settled is true.
	Follow = wire.Method[job.Ref, Job]("follow")
	// Log sends a job's output.
	Log = wire.Method[LogRequest, LogPart]("log")
	// Ended sends an array's tasks in the order in which they end. It skips tasks that succeed with no output.
	Ended = wire.Method[EndedRequest, []Job]("ended")
	// Attach relays the terminal of a job in tmux. In the first message, only the Ref of the key needs to be set.
	Attach = wire.Method[agentapi.Keys, []byte]("attach")
	// Channel is agentapi.Channel for a job's current attempt. It waits for the job to start.
	Channel = wire.RawMethod[channel.Request]("channel")

	// Nodes lists all nodes.
	Nodes = wire.Method[wire.None, []NodeDetail]("nodes")
	// Inspect returns one node by name, and makes that node report its heaviest processes for a while.
	Inspect = wire.Method[string, NodeDetail]("inspect")
	// Scout finds a machine and fetches its host key. It does not log in, and stores nothing.
	Scout = wire.Method[ScoutRequest, Candidate]("scout")
	// Add trusts a candidate's key and sends progress until the node is ready.
	Add = wire.Method[Candidate, Progress]("add")
	// Locate returns a node's ssh target, so that the client can log in to the node.
	Locate = wire.Method[string, Candidate]("locate")
	// Remove removes a node from the swarm.
	Remove = wire.Method[RemoveRequest, []job.Ref]("remove")
	// WaitingOn lists the jobs whose results could not be delivered from a node.
	WaitingOn = wire.Method[string, []job.ID]("waiting-on")
	// Drain drains or resumes nodes.
	Drain = wire.Method[DrainRequest, []Node]("drain")
	// Measure profiles a node again.
	Measure = wire.Method[MeasureRequest, profile.Profile]("measure")
	// Check returns warnings about a table, given the nodes that are known.
	Check = wire.Method[TableFile, []string]("check")
)

// Greeting is the information that a client sends first.
type Greeting struct {
	// Table is the absolute path of the table that the user named, or empty.
	Table string `cbor:"Table"`
	// AuthSock is the client's SSH_AUTH_SOCK. The coordinator needs it because its own ssh-agent exits with the login
	// session that started the coordinator.
	AuthSock string `cbor:"AuthSock"`
}

// Overview holds the state that applies to the whole coordinator.
type Overview struct {
	// Host is the name of the coordinator's machine, as a node.
	Host string `cbor:"Host,omitempty"`
	// Table is the path of the routing table.
	Table string `cbor:"Table"`
	// TableError says why the table on disk could not be loaded, or is empty.
	TableError string `cbor:"TableError"`
	// StoreError says why changes cannot be saved at present, or is empty.
	StoreError string `cbor:"StoreError"`
	// Types lists the job types in the table.
	Types []string `cbor:"Types"`
	// Discovery is set if mDNS discovery is on.
	Discovery bool            `cbor:"Discovery"`
	Findings  findings.Counts `cbor:"Findings"`
	// LoadTest is set while a load test runs. Its jobs do not appear in any list.
	LoadTest bool `cbor:"LoadTest,omitempty"`
	// Unused is set until the first job is submitted.
	Unused bool `cbor:"Unused,omitempty"`
	// Now is the coordinator's time. It is set only in the answer to a greeting.
	Now time.Time `cbor:"Now,omitzero"`
}

// Update holds the changes since the previous message of a Watch call.
type Update struct {
	Overview  *Overview `cbor:"Overview,omitempty"`
	Nodes     []Node    `cbor:"Nodes,omitempty"`
	GoneNodes []string  `cbor:"GoneNodes,omitempty"`
	Jobs      []Job     `cbor:"Jobs,omitempty"`
	GoneJobs  []job.ID  `cbor:"GoneJobs,omitempty"`
}

// TableFile is the content of a routing.toml, which may differ from the coordinator's.
type TableFile struct {
	Path string `cbor:"Path"`
	Data []byte `cbor:"Data"`
}
