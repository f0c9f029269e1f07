package job

// State is where a job or a task stands.
type State string

// The states. All but the first two are endings.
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

// Ended reports whether the state is an ending.
func (s State) Ended() bool { return s != Queued && s != Running }

// Past words an ending so that it follows "job 7".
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

// Trace is what is kept of an attempt that was followed by another.
type Trace struct {
	Attempt int    `cbor:"Attempt"`
	Node    string `cbor:"Node"`
	NodeID  string `cbor:"NodeID"`
	State   State  `cbor:"State"`
	Reason  string `cbor:"Reason"`
	LogSize int64  `cbor:"LogSize"`
}
