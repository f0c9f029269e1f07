package store

import (
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// Node holds what the coordinator remembers about a node across restarts.
type Node struct {
	Name string `cbor:"Name"`
	// ID is the id of the node's agent. It is empty until the agent has been reached.
	ID    string `cbor:"ID"`
	Local bool   `cbor:"Local"`
	// Added is set if the node was added by `hecate add`, and not only named in the table.
	Added  bool       `cbor:"Added"`
	Target ssh.Target `cbor:"Target"`

	Drained     bool   `cbor:"Drained"`
	DrainReason string `cbor:"DrainReason"`

	Facts *agentapi.Facts `cbor:"Facts"`
	// Commands says, for each program that was looked up, whether the node has it.
	Commands map[string]bool `cbor:"Commands"`
	// NoAgent is set if the last login found that no agent can run on the node.
	NoAgent     bool           `cbor:"NoAgent"`
	Latency     profile.Figure `cbor:"Latency"`
	Bandwidth   profile.Figure `cbor:"Bandwidth"`
	BandwidthAt time.Time      `cbor:"BandwidthAt"`
	Tier        tiering.Tier   `cbor:"Tier"`
	Past        route.Past     `cbor:"Past"`
	LastHeard   time.Time      `cbor:"LastHeard"`

	// Boot is the boot id that the node last reported.
	Boot string `cbor:"Boot,omitempty"`
	// Rebooted is when Boot last changed while the node was not drained by its operator.
	Rebooted time.Time `cbor:"Rebooted,omitzero"`
	// WentDown estimates when the boot before Rebooted ended.
	WentDown time.Time                       `cbor:"WentDown,omitzero"`
	Watch    checks.Watch                    `cbor:"Watch,omitzero"`
	Usual    map[checks.Code]checks.Baseline `cbor:"Usual,omitempty"`
	Power    Power                           `cbor:"Power,omitzero"`
}

// Power is what the coordinator has done about a node's power.
type Power struct {
	// State is empty until the node has been found to be on or off.
	State clientapi.Power `cbor:"State,omitempty"`
	Since time.Time       `cbor:"Since,omitzero"`
	// ByHand is set for a start that a person has asked for.
	ByHand bool `cbor:"ByHand,omitempty"`
	// Usually is how long a start takes.
	Usually time.Duration `cbor:"Usually,omitempty"`
	// StartError and StopError say why the last try failed. After Failures in a row, the next is not before RetryAt.
	StartError string    `cbor:"StartError,omitempty"`
	StopError  string    `cbor:"StopError,omitempty"`
	Failures   int       `cbor:"Failures,omitempty"`
	RetryAt    time.Time `cbor:"RetryAt,omitzero"`
	// NewKey is the fingerprint of a host key that the last start has accepted, or is empty.
	NewKey string `cbor:"NewKey,omitempty"`
}

// History holds the recent successful runs of one job type on one node, oldest first.
type History struct {
	Type string   `cbor:"Type"`
	Node string   `cbor:"Node"`
	Runs []Timing `cbor:"Runs"`
}

// Timing is one successful run.
type Timing struct {
	Work time.Duration `cbor:"Work"`
	// Ended is in Unix seconds.
	Ended int64 `cbor:"Ended"`
}
