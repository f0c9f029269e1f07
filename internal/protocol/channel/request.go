package channel

import (
	"time"

	"hecate/internal/job"
)

// Patience is how long an End waits for a new link before its owner gives up on it.
const Patience = 10 * time.Minute

// Request opens a channel to a running attempt, or resumes one. Exactly one of Port, Input and Guest is set.
type Request struct {
	// Key names the attempt. A client sets only its Ref.
	Key job.Key `cbor:"Key,omitzero"`
	// ID is random. Resume says that the channel must exist already.
	ID     string `cbor:"ID"`
	Resume bool   `cbor:"Resume,omitempty"`
	// Port connects to that port on the node's loopback address. Zero is the port that was picked for the job.
	Port *int `cbor:"Port,omitempty"`
	// Input connects to the job's standard input.
	Input bool   `cbor:"Input,omitempty"`
	Guest *Guest `cbor:"Guest,omitempty"`
}

// Guest is a command that runs beside a job, in its directory and environment. Its channel carries frames of package
// wire: GuestInput to the keeper, and GuestOutput back.
type Guest struct {
	Argv []string `cbor:"Argv"`
	// Term is the type of terminal that it gets, or is empty for pipes.
	Term string `cbor:"Term,omitempty"`
	Size
}

// Size is the size of a terminal.
type Size struct {
	Rows    uint16 `cbor:"Rows,omitempty"`
	Columns uint16 `cbor:"Columns,omitempty"`
}

// GuestInput is some input, a new size of the terminal, or the end of the input.
type GuestInput struct {
	Data []byte `cbor:"Data,omitempty"`
	Size
	End bool `cbor:"End,omitempty"`
}

// GuestOutput is some output or, last of all, the exit status.
type GuestOutput struct {
	Data   []byte `cbor:"Data,omitempty"`
	Stderr bool   `cbor:"Stderr,omitempty"`
	Exit   *int   `cbor:"Exit,omitempty"`
	// WithJob, beside Exit, says that the guest was ended because the job was.
	WithJob bool `cbor:"WithJob,omitempty"`
}
