package store

import (
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Placement is an attempt that its node has not yet been seen to finish.
type Placement struct {
	job.Key
	job.Claim
	job.Sharing
	NodeID   string         `cbor:"NodeID"`
	Executor route.Executor `cbor:"Executor"`
	Account  string         `cbor:"Account,omitempty"`
	Phase    job.Phase      `cbor:"Phase"`
	Placed   time.Time      `cbor:"Placed"`
	// Owner names the area on the node that its files are in.
	Owner string `cbor:"Owner,omitempty"`
	// Cancel is set once it is to be killed, whenever its node can be told.
	Cancel bool `cbor:"Cancel,omitempty"`
	// Basis and Why say why the router chose the node. They are set only on a cluster, where the job's reason
	// is worded again once Slurm has given it an id.
	Basis route.Basis `cbor:"Basis,omitempty"`
	Why   string      `cbor:"Why,omitempty"`
}

// Run is the progress of a job, or of one task of an array.
type Run struct {
	State job.State `cbor:"State"`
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
	Earlier []job.Trace `cbor:"Earlier,omitempty"`
	// Retried counts the automatic retries that it has used.
	Retried   int       `cbor:"Retried,omitempty"`
	NotBefore time.Time `cbor:"NotBefore,omitzero"`
	// Blame is the job whose failure cancelled this one.
	Blame job.ID `cbor:"Blame,omitempty"`
	// Own is set for a task that was retried with flags of its own.
	Own *jobspec.Override `cbor:"Own,omitempty"`
	// Turn numbers the tasks of an array in the order in which they ended. One that succeeded in silence has none.
	Turn int64 `cbor:"Turn,omitempty"`
}

// Status is the part of a job that changes as it goes. Its slices are replaced, never written to.
type Status struct {
	Submitted time.Time `cbor:"Submitted"`
	Stamp     job.Stamp `cbor:"Stamp"`
	// Run, for an array, sums up its tasks.
	Run
	Array Array `cbor:"Array,omitzero"`
	// Places lists where it may have written files, and Notes says what became of them.
	Places []job.Place `cbor:"Places,omitempty"`
	Notes  []string    `cbor:"Notes,omitempty"`
}

// Job is one submission.
type Job struct {
	ID      job.ID
	Request *jobspec.Request
	Status
}

// Array is the progress of an array. Its tasks take no room until they start.
type Array struct {
	// Todo has yet to start, at attempt number Attempt.
	Todo    array.Set `cbor:"Todo,omitempty"`
	Attempt int       `cbor:"Attempt"`
	// Skipped never started, because the array was stopped in state Stopped.
	Skipped array.Set `cbor:"Skipped,omitempty"`
	Stopped job.State `cbor:"Stopped,omitempty"`
	// Unsuccessful ended in any state but Done.
	Unsuccessful array.Set `cbor:"Unsuccessful,omitempty"`
	// Ended counts the tasks in each of States.
	Ended [9]int64 `cbor:"Ended"`
	// Turns is the last Turn, Tails counts the logs that are kept, and Attempts is the highest number in use.
	Turns    int64 `cbor:"Turns"`
	Tails    int   `cbor:"Tails"`
	Attempts int   `cbor:"Attempts"`
	// Done is how many tasks were done when it last began, for estimates.
	Done int64 `cbor:"Done"`
	// Work adds up its tasks' work times.
	Work time.Duration `cbor:"Work"`
}

// Count returns how many tasks have ended in a state.
func (a *Array) Count(state job.State) *int64 { return &a.Ended[slices.Index(job.States, state)] }
