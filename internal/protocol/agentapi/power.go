package agentapi

import (
	"time"

	"hecate/internal/protocol/wire"
)

// Needed says why the node must stay on, as in "op2 is logged in", or answers "".
const Needed = wire.Method[wire.None, string]("needed")

// Orphan tells an agent what to run once its node has been unused, with no coordinator, for a time. Zero is nothing.
type Orphan struct {
	Command string        `cbor:"Command,omitempty"`
	After   time.Duration `cbor:"After,omitempty"`
}

// Heartbeat is the longest time between two orders, which may be empty, to an agent that must notice if its coordinator
// dies: one that has an Orphan, or a gang's part that has not started.
const Heartbeat = 2 * time.Second
