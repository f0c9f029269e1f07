package job

import (
	"cmp"
	"time"
)

// DefaultGrace is the time from SIGTERM to SIGKILL for a job that names none.
const DefaultGrace = 10 * time.Second

// Limits are the limits that a keeper enforces on an attempt. They are passed unchanged from the job's options to
// the keeper. A zero field means no limit.
type Limits struct {
	// Memory is in bytes, for the whole process tree.
	Memory int64         `cbor:"Memory,omitempty"`
	Time   time.Duration `cbor:"Time,omitempty"`
	// Grace is zero for DefaultGrace.
	Grace   time.Duration `cbor:"Grace,omitempty"`
	Warning Warning       `cbor:"Warning,omitzero"`
	// Idle is the longest time without input, traffic, CPU or GPU use. Only the agent sees all those, so it enforces this.
	Idle time.Duration `cbor:"Idle,omitempty"`
}

// GracePeriod returns the time from SIGTERM to SIGKILL.
func (l Limits) GracePeriod() time.Duration { return cmp.Or(l.Grace, DefaultGrace) }

// Longest returns how long after its start an attempt is sure to be gone, or zero if it has no time limit.
func (l Limits) Longest() time.Duration {
	if l.Time == 0 {
		return 0
	}
	return l.Time + l.GracePeriod()
}
