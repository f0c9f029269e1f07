package job

import (
	"time"
)

// Phase is how far an attempt has come. Until it is Started, its job is queued.
type Phase string

// The phases, in order. Declined and Recalled attempts never began and leave no trace.
const (
	Offered  Phase = "offered"
	Declined Phase = "declined"
	Accepted Phase = "accepted"
	Revoked  Phase = "recalled"
	Staging  Phase = "staging"
	Started  Phase = "running"
	Finished Phase = "ended"
)

// Begun reports whether the attempt's command may have started.
func (p Phase) Begun() bool { return p == Started || p == Finished }

// Claim is what an attempt takes of its node.
type Claim struct {
	Slots int `cbor:"Slots"`
	// Cards holds UUIDs. VRAM is reserved on each; zero means all of it.
	Cards []string `cbor:"Cards,omitempty"`
	VRAM  int64    `cbor:"VRAM,omitempty"`
	// Limits.Memory is reserved as well as enforced.
	Limits
}

// Pipeline names attempts of one store that take turns in the same slots of a node. Zero is none.
type Pipeline int64

// Sharing says how an attempt shares its Claim.
type Sharing struct {
	Pipeline Pipeline `cbor:"Convoy,omitempty"`
	// Patience is how long it may wait on the node for its turn. It is zero for the first of a pipeline.
	Patience time.Duration `cbor:"Patience,omitempty"`
}
