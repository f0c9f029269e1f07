package clientapi

import (
	"time"

	"hecate/internal/render/units"
	"hecate/internal/slurm"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// NodeState is where a node stands.
type NodeState string

// The states of a node.
const (
	Seen       NodeState = "seen"
	Connecting NodeState = "connecting"
	Ready      NodeState = "ready"
	Busy       NodeState = "busy"
	Drained    NodeState = "drained"
	Down       NodeState = "down"
)

// Up reports whether the node's agent is connected.
func (s NodeState) Up() bool { return s == Ready || s == Busy || s == Drained }

// Node is a row of the swarm. Its text may come from the peer.
type Node struct {
	Name   string    `cbor:"Name"`
	State  NodeState `cbor:"State"`
	Reason string    `cbor:"Reason,omitempty"`
	// Cause and Advice are the two parts of the Reason of a node that cannot be reached, if it has both.
	Cause  string `cbor:"Cause,omitempty"`
	Advice string `cbor:"Advice,omitempty"`
	// Problem is why a node is down. LastHeard and NextTry are zero if unknown.
	Problem   ssh.Problem `cbor:"Problem,omitempty"`
	LastHeard time.Time   `cbor:"LastHeard,omitzero"`
	NextTry   time.Time   `cbor:"NextTry,omitzero"`

	Local bool `cbor:"Local,omitempty"`
	// Paused is set if it is drained or set aside, whatever its link is doing.
	Paused    bool             `cbor:"Paused,omitempty"`
	Address   string           `cbor:"Address,omitempty"`
	Tier      tiering.Tier     `cbor:"Tier"`
	Score     *float64         `cbor:"Score"`
	Tags      []string         `cbor:"Tags"`
	Executors []route.Executor `cbor:"Executors"`
	Slots     *int             `cbor:"Slots"`
	SlotsUsed int              `cbor:"SlotsUsed"`

	Load Load `cbor:"Load"`
	// Recent holds the last few CPU loads, oldest first.
	Recent []float32 `cbor:"Recent,omitempty"`
}

// Note returns Reason, led by how long a node that is down has been silent.
func (n Node) Note(now time.Time) string {
	if n.State != Down || n.Problem != ssh.Unreachable || n.LastHeard.IsZero() {
		return n.Reason
	}
	note := "silent " + units.Age(now.Sub(n.LastHeard))
	if n.NextTry.After(now) {
		note += ", next try in " + units.Age(n.NextTry.Sub(now)+time.Second-1)
	}
	return note + "; " + n.Reason
}

// Load holds fractions of 1, each nil if it is unknown.
type Load struct {
	CPU        *float64 `cbor:"CPU"`
	Memory     *float64 `cbor:"Memory"`
	Contention *float64 `cbor:"Contention"`
	Effective  *float64 `cbor:"Effective"`
	// GPU is the busiest card's utilisation.
	GPU *float64 `cbor:"GPU"`
}

// NodeDetail is all that is known of a node.
type NodeDetail struct {
	Node
	ID        string `cbor:"ID"`
	Version   string `cbor:"Version"`
	Sensitive bool   `cbor:"Sensitive"`
	// Profile has the link as measured from the coordinator, and the table's declared figures.
	Profile  *profile.Profile `cbor:"Profile"`
	Slowdown string           `cbor:"Slowdown"`
	// Cluster is set for a login host, once sinfo has answered there.
	Cluster *slurm.Cluster `cbor:"Cluster"`
	// Sample is nil unless it is fresh.
	Sample *profile.Sample `cbor:"Sample"`
	// Trend holds a few minutes of samples, oldest first.
	Trend []Point `cbor:"Trend"`
	// Guard is "open", "off", or why it is closed.
	Guard string `cbor:"Guard"`
	// NextTier begins at NextTierFrom. It is empty for the top tier.
	NextTier     tiering.Tier `cbor:"NextTier"`
	NextTierFrom float64      `cbor:"NextTierFrom"`
}

// Point is one sample of a trend. A value is negative if it was unknown.
type Point struct {
	CPU        float32   `cbor:"CPU"`
	Memory     float32   `cbor:"Memory"`
	Contention float32   `cbor:"Contention"`
	GPUs       []float32 `cbor:"GPUs,omitempty"`
}

// Cards returns the node's GPUs, with their live readings if there are any.
func (n NodeDetail) Cards() []profile.GPU {
	switch {
	case n.Sample != nil:
		return n.Sample.GPUs
	case n.Profile != nil:
		return n.Profile.Host.GPUs
	}
	return nil
}
