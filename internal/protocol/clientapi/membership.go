package clientapi

import (
	"hecate/internal/ssh"
)

// ScoutRequest names a machine to add.
type ScoutRequest struct {
	// Target is a discovered name, a known node, an ssh alias or [user@]host[:port].
	Target string `cbor:"Target"`
	// Name overrides the node's name.
	Name string `cbor:"Name"`
	// Seen says that Target means the discovered machine, even if ssh's configuration or DNS also knows that name.
	Seen bool `cbor:"Seen"`
	// ForQueue says that the machine will hold a queue, and not become a node. Its name then need not be free.
	ForQueue bool `cbor:"ForQueue,omitempty"`
}

// Candidate is a machine that could be added.
type Candidate struct {
	Name   string      `cbor:"Name"`
	Target ssh.Target  `cbor:"Target"`
	Key    ssh.HostKey `cbor:"Key"`
}

// Progress is one step in adding a node.
type Progress struct {
	Step    string `cbor:"Step,omitempty"`
	Warning string `cbor:"Warning,omitempty"`
	// Node is set only in the last message.
	Node *NodeDetail `cbor:"Node"`
}

// RemoveRequest names a node to remove from the swarm.
type RemoveRequest struct {
	Node string `cbor:"Node"`
	// Force cancels the node's running jobs, if the node is up.
	Force bool `cbor:"Force"`
	// Purge also deletes hecate from the machine.
	Purge bool `cbor:"Purge"`
}

// DrainRequest drains nodes, or resumes them.
type DrainRequest struct {
	Nodes  []string `cbor:"Nodes"`
	Resume bool     `cbor:"Resume"`
	Reason string   `cbor:"Reason"`
	// AllUsers also keeps the other users' jobs off the nodes.
	AllUsers bool `cbor:"AllUsers,omitempty"`
}

// MeasureRequest asks for a node to be profiled again.
type MeasureRequest struct {
	Node string `cbor:"Node"`
	// Fast skips the disk and network benchmarks.
	Fast bool `cbor:"Fast"`
}
