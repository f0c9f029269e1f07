package api

import (
	"time"

	"hecate/internal/remote"
	"hecate/internal/slurm"
	"hecate/internal/units"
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
	Name   string
	State  NodeState
	Reason string `cbor:",omitempty"`
	// Problem is why a node is down. LastHeard and NextTry are zero if unknown.
	Problem   remote.Problem `cbor:",omitempty"`
	LastHeard time.Time      `cbor:",omitzero"`
	NextTry   time.Time      `cbor:",omitzero"`

	Local bool `cbor:",omitempty"`
	// Paused is set if it is drained or set aside, whatever its link is doing.
	Paused    bool   `cbor:",omitempty"`
	Address   string `cbor:",omitempty"`
	Tier      tiering.Tier
	Score     *float64
	Tags      []string
	Executors []route.Executor
	Slots     *int
	SlotsUsed int

	Load Load
	// Recent holds the last few CPU loads, oldest first.
	Recent []float32 `cbor:",omitempty"`
}

// Note returns Reason, led by how long a node that is down has been silent.
func (n Node) Note(now time.Time) string {
	if n.State != Down || n.Problem != remote.Unreachable || n.LastHeard.IsZero() {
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
	CPU, Memory, Contention, Effective *float64
	// GPU is the busiest card's utilisation.
	GPU *float64
}

// NodeDetail is all that is known of a node.
type NodeDetail struct {
	Node
	ID        string
	Version   string
	Sensitive bool
	// Profile has the link as measured from the coordinator, and the table's declared figures.
	Profile  *profile.Profile
	Slowdown string
	// Cluster is set for a login host, once sinfo has answered there.
	Cluster *slurm.Cluster
	// Sample is nil unless it is fresh.
	Sample *profile.Sample
	// Trend holds a few minutes of samples, oldest first.
	Trend []Point
	// Guard is "open", "off", or why it is closed.
	Guard string
	// NextTier begins at NextTierFrom. It is empty for the top tier.
	NextTier     tiering.Tier
	NextTierFrom float64
}

// Point is one sample of a trend. A value is negative if it was unknown.
type Point struct {
	CPU, Memory, Contention float32
	GPUs                    []float32 `cbor:",omitempty"`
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
