package job

import (
	"time"
)

// Phase is the progress of an attempt. The attempt's job stays queued until the phase is Started.
type Phase string

// The phases, in order. A Declined or Revoked attempt never started, and is not recorded in the job's history.
const (
	Offered  Phase = "offered"
	Declined Phase = "declined"
	Accepted Phase = "accepted"
	Revoked  Phase = "recalled" // the value is stored and sent, so it cannot change
	Staging  Phase = "staging"
	Started  Phase = "running"
	Finished Phase = "ended"
)

// Begun reports whether the attempt's command may have started.
func (p Phase) Begun() bool { return p == Started || p == Finished }

// Claim is the set of resources that an attempt reserves on its node.
type Claim struct {
	Slots int `cbor:"Slots"`
	// Cards holds the UUIDs of the GPUs. VRAM is the bytes reserved on each; zero reserves the whole GPU.
	Cards []string `cbor:"Cards,omitempty"`
	VRAM  int64    `cbor:"VRAM,omitempty"`
	// Limits.Memory is reserved as well as enforced.
	Limits
	// Ports are those of the node that the attempt has asked for by number.
	Ports []int `cbor:"Ports,omitempty"`
}

// Pipeline identifies a group of one store's attempts that run one after another in the same slots of a node.
// Zero means no pipeline.
type Pipeline int64

// Sharing says how an attempt shares its Claim with the other attempts of a pipeline.
type Sharing struct {
	Pipeline Pipeline `cbor:"Convoy,omitempty"`
	// TurnTimeout is how long the attempt may wait on the node for its turn. It is zero for a pipeline's first attempt.
	TurnTimeout time.Duration `cbor:"Patience,omitempty"`
}
