package job

import "time"

// Limits are what a keeper enforces on an attempt. They travel whole from the job's options to the keeper.
// A zero field is no limit.
type Limits struct {
	// Memory is in bytes, for the whole process tree.
	Memory int64         `cbor:"Memory,omitempty"`
	Time   time.Duration `cbor:"Time,omitempty"`
}
