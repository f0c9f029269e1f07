package clientapi

import (
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// Activity returns what a running job has used over the last few minutes. It is cheap enough to ask every second.
const Activity = wire.Method[job.Ref, JobActivity]("activity")

// JobActivity describes one running attempt. For an array, that is the task that has run longest. For a gang, it is the
// first part.
type JobActivity struct {
	Running
	// Cores, Memory and GPU have a value for each of the node's samples, oldest first. Memory is in bytes. GPU is the mean
	// utilisation of the attempt's cards, is negative where that was unknown, and is nil if it has no card.
	Cores  []float32 `cbor:"Cores,omitempty"`
	Memory []float32 `cbor:"Memory,omitempty"`
	GPU    []float32 `cbor:"GPUs,omitempty"`
	// Span is the time that the samples cover.
	Span time.Duration `cbor:"Span,omitempty"`
}
