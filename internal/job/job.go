package job

import (
	"path/filepath"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/environ"
	"hecate/internal/text"
	"hecate/route"
)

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

// Request is what was asked for.
type Request struct {
	Type string `cbor:"Type"`
	// Argv is an argument vector or, if it has one word, a line for sh.
	Argv []string `cbor:"Argv"`
	// Dir is where the job was submitted, and RealDir the same without symlinks.
	Dir     string          `cbor:"Dir"`
	RealDir string          `cbor:"RealDir"`
	Flags   []route.Setting `cbor:"Flags,omitempty"`
	// Options are Flags over the type, as the table last defined it.
	Options route.Options `cbor:"Options"`
	// Inherited holds the submitter's variables that the job asks for by name.
	Inherited environ.Env `cbor:"Inherited,omitempty"`
	Payload
}

// Command returns the command as it could be typed.
func (r *Request) Command() string {
	if len(r.Argv) == 1 && r.Script == nil {
		return r.Argv[0]
	}
	words := make([]string, len(r.Argv))
	for i, word := range r.Argv {
		words[i] = text.Quote(word)
	}
	return strings.Join(words, " ")
}

// Name returns the name that was given, or else the start of the command.
func (r *Request) Name() string {
	if r.Options.Name != "" {
		return r.Options.Name
	}
	if r.Script != nil && r.Script.Slurm != nil {
		return filepath.Base(r.Argv[0])
	}
	return text.Clip(r.Command(), 80)
}

// Run is the progress of a job, or of one task of an array.
type Run struct {
	State State `cbor:"State"`
	// Attempt is the number of its present attempt, or of the next if it is queued.
	Attempt int `cbor:"Attempt"`
	// Reason says why it ran where it did or, once it has ended badly, why that was.
	Reason   string         `cbor:"Reason,omitempty"`
	Node     string         `cbor:"Node,omitempty"`
	NodeID   string         `cbor:"NodeID,omitempty"`
	Executor route.Executor `cbor:"Executor,omitempty"`

	// Queued is when it last began to wait. All times are the coordinator's.
	Queued  time.Time `cbor:"Queued"`
	Started time.Time `cbor:"Started,omitzero"`
	Ended   time.Time `cbor:"Ended,omitzero"`
	// HeldFrom is what Queued was at first, if it was held back and has since been let go.
	HeldFrom time.Time `cbor:"HeldFrom,omitzero"`
	// Wait and Travel are set once it has started.
	Wait    time.Duration `cbor:"Wait,omitempty"`
	Travel  time.Duration `cbor:"Travel,omitempty"`
	Result  *exec.Result  `cbor:"Result,omitempty"`
	LogSize int64         `cbor:"LogSize,omitempty"`

	// Earlier holds the last few attempts before the present one.
	Earlier []Trace `cbor:"Earlier,omitempty"`
	// Retried counts the automatic retries that it has used.
	Retried   int       `cbor:"Retried,omitempty"`
	NotBefore time.Time `cbor:"NotBefore,omitzero"`
	// Blame is the job whose failure cancelled this one.
	Blame ID `cbor:"Blame,omitempty"`
	// Own is set for a task that was retried with flags of its own.
	Own *Override `cbor:"Own,omitempty"`
	// Turn numbers the tasks of an array in the order in which they ended. One that succeeded in silence has none.
	Turn int64 `cbor:"Turn,omitempty"`
}

// Override replaces the same fields of an array's Request for one task.
type Override struct {
	Type      string          `cbor:"Type"`
	Flags     []route.Setting `cbor:"Flags,omitempty"`
	Options   route.Options   `cbor:"Options"`
	Inherited environ.Env     `cbor:"Inherited,omitempty"`
}

// Override returns the parts of r that a retry can change.
func (r *Request) Override() *Override {
	return &Override{Type: r.Type, Flags: r.Flags, Options: r.Options, Inherited: r.Inherited}
}

// With returns the request of a task that has o, which may be nil. A sensitive array's task is always sensitive.
func (r *Request) With(o *Override) *Request {
	if o == nil {
		return r
	}
	own := *r
	own.Type, own.Flags, own.Options, own.Inherited = o.Type, o.Flags, o.Options, o.Inherited
	own.Options.Sensitive = o.Options.Sensitive || r.Options.Sensitive
	own.Options.Out, own.Options.Keep = r.Options.Out, r.Options.Keep // its directory is shared with other tasks
	return &own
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

// Status is the part of a job that changes as it goes. Its slices are replaced, never written to.
type Status struct {
	Submitted time.Time `cbor:"Submitted"`
	Stamp     Stamp     `cbor:"Stamp"`
	// Run, for an array, sums up its tasks.
	Run
	Array Array `cbor:"Array,omitzero"`
	// Places lists where it may have written files, and Notes says what became of them.
	Places []Place  `cbor:"Places,omitempty"`
	Notes  []string `cbor:"Notes,omitempty"`
}

// Job is one submission.
type Job struct {
	ID      ID
	Request *Request
	Status
}
