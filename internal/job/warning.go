package job

import (
	"time"
)

// Warning is a signal that tells an attempt that it will soon be stopped.
type Warning struct {
	// Signal is a name such as "USR1". Numbers differ between systems.
	Signal string `cbor:"Signal,omitempty"`
	// Before is how long before the time limit the signal is sent.
	Before time.Duration `cbor:"Before,omitempty"`
	To     Audience      `cbor:"To,omitempty"`
}

// Audience says which of an attempt's processes are warned. Among them, only those that handle the signal get it.
type Audience string

// The audiences.
const (
	Everyone Audience = ""
	Leader   Audience = "leader"   // the command itself, which for a batch script is its shell
	Children Audience = "children" // every process but the leader
)

// Signal is a signal that a user sends to a running attempt. Unlike a Warning, it also reaches processes that do not
// handle it.
type Signal struct {
	// Name is as in Warning.
	Name string `cbor:"Name,omitempty"`
	// To is Leader for a batch script's shell, and Children for the steps that the script has started with srun.
	To Audience `cbor:"To,omitempty"`
}
