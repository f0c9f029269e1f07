package job

import "time"

// Limits are the limits that a keeper enforces on an attempt. They are passed unchanged from the job's options to
// the keeper. A zero field means no limit.
type Limits struct {
	// Memory is in bytes, for the whole process tree.
	Memory int64         `cbor:"Memory,omitempty"`
	Time   time.Duration `cbor:"Time,omitempty"`
}
