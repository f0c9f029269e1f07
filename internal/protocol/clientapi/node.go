package clientapi

import (
	"time"

	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/internal/slurm"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/tiering"
)

// NodeState is a node's state, as users see it.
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

// Node is a row of the node list. Its text may come from the peer, so it must be cleaned before it is printed.
type Node struct {
	Name   string    `cbor:"Name"`
	State  NodeState `cbor:"State"`
	Reason string    `cbor:"Reason,omitempty"`
	// Cause is the first part of Reason: why the node cannot be reached. It is set only together with Advice.
	Cause string `cbor:"Cause,omitempty"`
	// Advice is the second part of Reason: what the user should try.
	Advice string `cbor:"Advice,omitempty"`
	// Problem classifies why the node is down.
	Problem ssh.Problem `cbor:"Problem,omitempty"`
	// LastHeard is when the node last answered, or zero if unknown.
	LastHeard time.Time `cbor:"LastHeard,omitzero"`
	// NextTry is when the node will be dialled again, or zero if unknown.
	NextTry time.Time `cbor:"NextTry,omitzero"`

	// Local is set for the coordinator's own machine.
	Local bool `cbor:"Local,omitempty"`
	// Paused is set if the node is drained or set aside, even while it is down.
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
	Power  Power     `cbor:"Power,omitempty"`
	// Understated is set if Tier and Score come from a profile that was taken under load.
	Understated bool `cbor:"Understated,omitempty"`
	// CardCount counts the GPUs. FreeCards counts those that nobody uses, and that no other user has booked.
	CardCount int `cbor:"CardCount,omitempty"`
	FreeCards int `cbor:"FreeCards,omitempty"`
}

// Resting reports whether the node is down on purpose.
func (n Node) Resting() bool { return n.State == Down && n.Power != "" && n.Power != PowerOn }

// Note returns Reason. For an unreachable node, it first says how long the node has been silent and when it will be
// dialled again.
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

// Load is a node's load. Each value is a fraction of 1, or nil if unknown.
type Load struct {
	CPU        *float64 `cbor:"CPU"`
	Memory     *float64 `cbor:"Memory"`
	Contention *float64 `cbor:"Contention"`
	Effective  *float64 `cbor:"Effective"`
	// GPU is the busiest card's utilisation.
	GPU *float64 `cbor:"GPU"`
}

// NodeDetail holds everything that is known about a node.
type NodeDetail struct {
	Node
	ID        string `cbor:"ID"`
	Version   string `cbor:"Version"`
	Sensitive bool   `cbor:"Sensitive"`
	// Profile includes the link as measured from the coordinator, and any figures declared in the table.
	Profile *profile.Profile `cbor:"Profile"`
	// Slowdown describes how the node's baseline profile falls short of its earlier ones, or is empty.
	Slowdown string `cbor:"Slowdown"`
	// Cluster is set for a login host, once sinfo has answered there.
	Cluster *slurm.Cluster `cbor:"Cluster"`
	// Sample is the latest load sample, or nil if there is no recent one.
	Sample *profile.Sample `cbor:"Sample"`
	// Trend holds a few minutes of samples, oldest first.
	Trend []Point `cbor:"Trend"`
	// Guard is "open", "off", or the reason why the load guard keeps jobs off the node.
	Guard string `cbor:"Guard"`
	// NextTier is the tier above the node's, or empty if the node is in the top tier.
	NextTier tiering.Tier `cbor:"NextTier"`
	// NextTierFrom is the lowest score in NextTier.
	NextTierFrom float64 `cbor:"NextTierFrom"`
	// CostPerHour is zero for a free node. Unguarded names a key that a paid one lacks, and so could run on unused.
	CostPerHour float64 `cbor:"CostPerHour,omitempty"`
	Unguarded   string  `cbor:"Unguarded,omitempty"`
	// PowerError says why its last start or stop failed, or is empty.
	PowerError string `cbor:"PowerError,omitempty"`
	// JobOf says which of this queue's jobs each of Sample's heaviest processes belongs to, by pid.
	JobOf map[int]Named `cbor:"JobOf,omitempty"`
}

// Named is a job or task with its name.
type Named struct {
	Ref  job.Ref `cbor:"Ref"`
	Name string  `cbor:"Name"`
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
