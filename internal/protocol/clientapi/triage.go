package clientapi

import (
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/health/ranks"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// The calls for diagnosing problems.
const (
	// Triage returns the findings that match a query.
	Triage = wire.Method[TriageRequest, findings.Report]("triage")
	// Silence silences, acknowledges or restores findings, and returns the open findings that match.
	Silence = wire.Method[SilenceRequest, []findings.Finding]("silence")
	// Sample watches a running job for a few seconds.
	Sample = wire.Method[job.Ref, Sampled]("sample")
	// Exec runs a command on several nodes in parallel, outside the queue, and sends each node's result as it arrives.
	Exec = wire.Method[ExecRequest, Executed]("exec")
)

// TriageRequest asks for a report of findings.
type TriageRequest struct {
	findings.Query
	// Patient first waits a few seconds for nodes that have only just connected to be checked.
	Patient bool `cbor:"Patient"`
}

// SilenceAction is what to do with findings.
type SilenceAction string

// The actions. Lift undoes both of the others.
const (
	Mute        SilenceAction = "silence"
	Acknowledge SilenceAction = "acknowledge"
	Lift        SilenceAction = "lift"
)

// SilenceRequest silences findings for a time, acknowledges them, or undoes either.
type SilenceRequest struct {
	Action SilenceAction `cbor:"Action"`
	findings.Selector
	// For is how long a silence lasts.
	For time.Duration `cbor:"For"`
}

// Running identifies a running attempt and its node.
type Running struct {
	Key  job.Key `cbor:"Key"`
	Node string  `cbor:"Node"`
	// GPU is what the attempt has done with its cards so far, or nil.
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
	// Parts lists the running parts of a gang. Node is then the first of those.
	Parts []RunningPart `cbor:"Parts,omitempty"`
}

// RunningPart is one node of a running gang.
type RunningPart struct {
	Node string      `cbor:"Node"`
	GPU  *job.GPUUse `cbor:"GPU,omitempty"`
}

// Sampled shows how a running attempt spent its time.
type Sampled struct {
	Running
	sampler.Sample
	// Ranks takes the place of Sample for a gang.
	Ranks *ranks.Verdict `cbor:"Ranks,omitempty"`
}

// ExecRequest asks for a command to be run on nodes.
type ExecRequest struct {
	// Nodes names the nodes. If it is empty, the command runs on all nodes.
	Nodes []string `cbor:"Nodes"`
	agentapi.Command
}

// Executed is the result of a command on one node.
type Executed struct {
	Node string `cbor:"Node"`
	// Error says why the command could not be run. Code has no meaning if Error is set.
	Error string `cbor:"Error"`
	agentapi.Output
}

// Notice is an event for the notify command. Either Finding or Job is set.
type Notice struct {
	At time.Time
	// Finding is a change to a finding.
	Finding *findings.Event
	// Job is a job that has ended.
	Job *Job
}
