// Package agentapi defines the calls and messages between a coordinator and an agent.
//
// An "owner" is the name under which an agent keeps the files that a job writes there; see workspace.Plan.
package agentapi

import (
	"time"

	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
	"hecate/profile"
)

// The calls that an agent answers.
const (
	// Identify returns the node's id.
	Identify = wire.Method[wire.None, string]("identify")
	// Control lasts as long as the connection, and carries all orders and reports. The first Order sets Store, and the
	// first Report has a Welcome. A new Control call replaces any earlier one for the same store.
	Control = wire.Method[Order, Report]("control")
	// Log sends an attempt's output.
	Log = wire.Method[LogRequest, []joblog.Chunk]("log")
	// Attach relays the terminal of an attempt in tmux.
	Attach = wire.Method[Keys, []byte]("attach")
	// Channel is a link of a channel to a running attempt. It fails with wire.Away if a later try may succeed.
	Channel = wire.RawMethod[channel.Request]("channel")
	// Lookup checks whether programs are on the login PATH, and whether paths exist.
	Lookup = wire.Method[Question, Answer]("lookup")
	// Measure profiles the node now.
	Measure = wire.Method[MeasureRequest, profile.Profile]("measure")
	// Sample watches a running attempt for a few seconds.
	Sample = wire.Method[job.Key, sampler.Sample]("sample")
	// Exec runs a command outside the queue.
	Exec = wire.Method[Command, Output]("exec")
	// Flood sends bytes until the caller ends the call, to measure the link's bandwidth.
	Flood = wire.Method[wire.None, []byte]("flood")
	// Announce turns mDNS announcements on or off.
	Announce = wire.Method[bool, wire.None]("announce")
	// Announces reports whether mDNS announcements are on.
	Announces = wire.Method[wire.None, bool]("announces")
)

// Question lists the programs and paths that Lookup checks. A relative path is in the user's home. A
// program may have route.ToolPrefix.
type Question struct {
	Commands []string `cbor:"Commands"`
	Paths    []string `cbor:"Paths"`
}

// Answer says which of a Question's programs and paths exist. A path is left out if its file system did not respond.
type Answer struct {
	Commands map[string]bool `cbor:"Commands"`
	Paths    map[string]bool `cbor:"Paths"`
}

// LogRequest asks for part of an attempt's output.
type LogRequest struct {
	Key job.Key `cbor:"Key"`
	// Offset is the first byte to send. A negative offset counts back from the end.
	Offset int64 `cbor:"Offset"`
	// Limit is the most bytes to send, or zero for all.
	Limit int64 `cbor:"Limit"`
	// Follow keeps sending new output until the attempt has ended.
	Follow bool `cbor:"Follow"`
}

// Keys is input for an attached terminal.
type Keys struct {
	// Key names the attempt. Only the first message has it.
	Key job.Key `cbor:"Key,omitzero"`
	// Term is the value of TERM. Only the first message has it.
	Term string `cbor:"Term,omitempty"`
	Data []byte `cbor:"Data,omitempty"`
	// Rows is the terminal's new height, or zero if the size has not changed.
	Rows uint16 `cbor:"Rows,omitempty"`
	// Columns is the terminal's new width, or zero if the size has not changed.
	Columns uint16 `cbor:"Columns,omitempty"`
	// Label is for the status line. Only the first message has it.
	Label string `cbor:"Label,omitempty"`
}

// MeasureRequest says how to take a profile.
type MeasureRequest struct {
	// Fast skips the disk and network benchmarks.
	Fast bool `cbor:"Fast"`
}

// Command is a command to run outside the queue.
type Command struct {
	// Argv is an argument vector. If it has only one element, that is a line for sh.
	Argv []string `cbor:"Argv"`
	// Node is the coordinator's name for the node.
	Node    string        `cbor:"Node"`
	Timeout time.Duration `cbor:"Timeout"`
}

// MaxOutput is the most bytes of each stream that an Output holds.
const MaxOutput = 1 << 20

// Output is the result of a Command.
type Output struct {
	// Code is the exit code.
	Code   int    `cbor:"Code"`
	Stdout []byte `cbor:"Stdout"`
	Stderr []byte `cbor:"Stderr"`
	// Note says why hecate killed the command, or is empty.
	Note string `cbor:"Note"`
	// Cut is set if a stream was truncated to MaxOutput.
	Cut bool `cbor:"Cut"`
}
