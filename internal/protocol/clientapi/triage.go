package clientapi

import (
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// The calls of someone on call.
const (
	Triage = wire.Method[TriageRequest, findings.Report]("triage")
	// Silence returns the open findings that it is about.
	Silence = wire.Method[SilenceRequest, []findings.Finding]("silence")
	// Sample watches a running job for a few seconds.
	Sample = wire.Method[job.Ref, Sampled]("sample")
	// Exec runs a command on nodes at once, outside the queue, and sends each one's result as it comes.
	Exec = wire.Method[ExecRequest, Executed]("exec")
)

// TriageRequest asks how things stand. If Patient, it first waits a moment for nodes that are only just connecting.
type TriageRequest struct {
	findings.Query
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

// SilenceRequest silences findings for a time, acknowledges them, or brings them back.
type SilenceRequest struct {
	Action SilenceAction `cbor:"Action"`
	findings.Selector
	For time.Duration `cbor:"For"`
}

// Running is an attempt that has begun, and its node.
type Running struct {
	Key  job.Key `cbor:"Key"`
	Node string  `cbor:"Node"`
}

// Sampled is where an attempt's time went.
type Sampled struct {
	Running
	sampler.Sample
}

// ExecRequest names nodes, or with none asks all.
type ExecRequest struct {
	Nodes []string `cbor:"Nodes"`
	agentapi.Command
}

// Executed is what a command did on one node. With an Error it has no exit code.
type Executed struct {
	Node  string `cbor:"Node"`
	Error string `cbor:"Error"`
	agentapi.Output
}

// Notice is what the notify command is told of: a finding's change, or a job's ending.
type Notice struct {
	At      time.Time
	Finding *findings.Event
	Job     *Job
}
