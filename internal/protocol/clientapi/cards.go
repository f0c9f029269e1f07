package clientapi

import (
	"time"

	"hecate/internal/protocol/wire"
	"hecate/internal/share"
	"hecate/profile"
)

// Cards returns every GPU of the swarm, with who has it and who is expected to have it next.
const Cards = wire.Method[wire.None, CardBoard]("cards")

// CardBoard describes the swarm's GPUs. Its text may come from peers.
type CardBoard struct {
	// Cards is in order of node name and index.
	Cards []Card `cbor:"Cards"`
	// Waiting lists this queue's jobs that wait for cards, in their order. An array is listed once.
	Waiting []CardUse `cbor:"Waiting,omitempty"`
}

// Card is one GPU.
type Card struct {
	Node  string `cbor:"Node"`
	Index int    `cbor:"Index"`
	// GPU holds the latest reading, if there is one.
	GPU profile.GPU `cbor:"GPU"`
	// Trend holds a few minutes of utilisations, oldest first. A value is negative if it was unknown.
	Trend []float32 `cbor:"Trend,omitempty"`
	// Obstacle says why a job could not have the card even if it were free, as in "its node is down", or is empty.
	Obstacle string `cbor:"Obstacle,omitempty"`
	// Asleep is set if the obstacle is that its node is off, and a job would start it.
	Asleep bool `cbor:"Asleep,omitempty"`

	Holders  []CardUse       `cbor:"Holders,omitempty"`
	Bookings []share.Booking `cbor:"Bookings,omitempty"`
	// Next lists the expected turns of those who wait.
	Next []CardUse `cbor:"Next,omitempty"`
	// FreeAt is when a job submitted now could expect it, or zero if that is unknown. Available is set if that is now.
	FreeAt    time.Time `cbor:"FreeAt,omitzero"`
	Available bool      `cbor:"Available,omitempty"`
}

// CardUse is a present or expected use of a card: by a job of this queue, by another user or queue, or by a process
// that hecate did not start.
type CardUse struct {
	// Job is zero unless it is this queue's.
	Job Named `cbor:"Job,omitzero"`
	// User is empty for the user's own. Process is set if hecate did not start it.
	User    string `cbor:"User,omitempty"`
	Process string `cbor:"Process,omitempty"`
	// From is zero for a holder. Otherwise a zero time is unknown.
	From  time.Time `cbor:"From,omitzero"`
	Until time.Time `cbor:"Until,omitzero"`
	// Node is where a waiting job is expected to run, or is empty.
	Node string `cbor:"Node,omitempty"`
}
