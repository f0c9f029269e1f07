package job

// State is the status of a job or a task.
type State string

// The states. All except Queued and Running are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Timeout   State = "timeout"
	Cancelled State = "cancelled"
	Lost      State = "lost"
	Rejected  State = "rejected"
	Expired   State = "expired"
)

// States lists every state.
var States = []State{Queued, Running, Done, Failed, Timeout, Cancelled, Lost, Rejected, Expired}

// Ended reports whether the state is final.
func (s State) Ended() bool { return s != Queued && s != Running }

// Past describes a final state in words that complete the sentence "job 7 ...".
func (s State) Past() string {
	switch s {
	case Failed, Expired:
		return string(s)
	case Timeout:
		return "timed out"
	case Done:
		return "is done"
	default:
		return "was " + string(s)
	}
}

// EarlierAttempt summarises an earlier attempt of a job that was retried.
type EarlierAttempt struct {
	Attempt int    `cbor:"Attempt"`
	Node    string `cbor:"Node"`
	NodeID  string `cbor:"NodeID"`
	State   State  `cbor:"State"`
	Reason  string `cbor:"Reason"`
	LogSize int64  `cbor:"LogSize"`
	// Parts is set, by rank, for an attempt on several nodes.
	Parts []Part `cbor:"Parts,omitempty"`
}
