package store

import (
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Placement records an attempt from when it is given a node until that node is done with it.
type Placement struct {
	job.Key
	job.Claim
	job.Sharing
	NodeID   string         `cbor:"NodeID"`
	Executor route.Executor `cbor:"Executor"`
	Account  string         `cbor:"Account,omitempty"`
	Phase    job.Phase      `cbor:"Phase"`
	Placed   time.Time      `cbor:"Placed"`
	// Owner names the area on the node that holds the attempt's files.
	Owner string `cbor:"Owner,omitempty"`
	// Cancel is set if the attempt must be killed as soon as its node can be reached.
	Cancel bool `cbor:"Cancel,omitempty"`
	// Requeue is set if its unit is to start again once it has ended.
	Requeue bool `cbor:"Requeue,omitempty"`
	// Adjustable is set if the attempt's keeper is known to take adjustments.
	Adjustable bool `cbor:"Adjustable,omitempty"`
	// GivesWay says to whom the attempt has been told to give way, or is empty.
	GivesWay string `cbor:"GivesWay,omitempty"`
	// Retimed is set if its time limit is no longer the one that it was offered with.
	Retimed bool `cbor:"Retimed,omitempty"`
	// Basis and Why say why the router chose the node. They are set only on a cluster, where the job's reason is
	// rebuilt from them once Slurm has given the job an id.
	Basis route.Basis `cbor:"Basis,omitempty"`
	Why   string      `cbor:"Why,omitempty"`
	// Gang is the number of parts of an attempt whose parts meet before they start, or zero. Rank says which this is.
	Gang int `cbor:"Gang,omitempty"`
	Rank int `cbor:"Rank,omitempty"`
	// MayStart is set on all the parts at once, when all have met.
	MayStart bool `cbor:"MayStart,omitempty"`
}

// Run is the progress of a job, or of one task of an array. Its times come from the coordinator's clock.
type Run struct {
	State job.State `cbor:"State"`
	// Attempt is the number of the current attempt or, while the run is queued, of the next one.
	Attempt int `cbor:"Attempt"`
	// Reason says why the node was chosen or, after an unsuccessful end, what went wrong.
	Reason   string         `cbor:"Reason,omitempty"`
	Node     string         `cbor:"Node,omitempty"`
	NodeID   string         `cbor:"NodeID,omitempty"`
	Executor route.Executor `cbor:"Executor,omitempty"`

	// Queued is when the run last began to wait.
	Queued  time.Time `cbor:"Queued"`
	Started time.Time `cbor:"Started,omitzero"`
	Ended   time.Time `cbor:"Ended,omitzero"`
	// FirstQueued is the original value of Queued, which is reset when a hold (such as --after) is lifted. It is zero
	// if that has not happened.
	FirstQueued time.Time `cbor:"HeldFrom,omitzero"`
	// Wait is the time spent in queues, and Travel the time spent reaching the node and returning results. Both are
	// set once the run has started.
	Wait    time.Duration `cbor:"Wait,omitempty"`
	Travel  time.Duration `cbor:"Travel,omitempty"`
	Result  *exec.Result  `cbor:"Result,omitempty"`
	LogSize int64         `cbor:"LogSize,omitempty"`

	// Setup is the part of the result's Work that went to --setup.
	Setup time.Duration `cbor:"Setup,omitempty"`
	// GPU is nil unless an attempt with cards has ended.
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
	// Earlier holds the last few attempts before the current one.
	Earlier []job.EarlierAttempt `cbor:"Earlier,omitempty"`
	// Retried counts the automatic retries so far. The next one does not start before NotBefore.
	Retried   int       `cbor:"Retried,omitempty"`
	NotBefore time.Time `cbor:"NotBefore,omitzero"`
	// FailedOver counts the attempts that --failover has given up on.
	FailedOver int `cbor:"FailedOver,omitempty"`
	// Interrupted is set if the previous attempt gave way or failed over.
	Interrupted bool `cbor:"Interrupted,omitempty"`
	// CancelledBy is the parent job whose outcome cancelled this one, or zero.
	CancelledBy job.ID `cbor:"Blame,omitempty"`
	// OwnFlags is set for a task that was retried with different flags from its array's.
	OwnFlags *jobspec.Override `cbor:"Own,omitempty"`
	// Turn numbers an array's tasks in the order in which they ended, so that a client can follow them. It is zero
	// for a task that succeeded without output.
	Turn int64 `cbor:"Turn,omitempty"`
	// Parts describes a gang's attempt by rank. It is replaced, and never written to.
	Parts []job.Part `cbor:"Parts,omitempty"`
	// Outcome is the result that has decided such an attempt, while its other parts are being ended.
	Outcome *exec.Result `cbor:"Outcome,omitempty"`
	// Imbalance is as in ranks.Verdict, from the latest sample of its ranks, or nil.
	Imbalance *float64 `cbor:"Imbalance,omitempty"`
	// Cost is its share of the paid nodes, for this attempt and all before.
	Cost float64 `cbor:"Cost,omitempty"`
}

// Status is the part of a job that changes over its life. Its slices are replaced and never written to, because a
// batch that is being saved may share them.
type Status struct {
	Submitted time.Time `cbor:"Submitted"`
	Stamp     job.Stamp `cbor:"Stamp"`
	// For an array, Run summarises all the tasks.
	Run
	Array Array `cbor:"Array,omitzero"`
	// Places lists where the job may have written files.
	Places []job.Place `cbor:"Places,omitempty"`
	// Notes tell the user what became of those files.
	Notes []string `cbor:"Notes,omitempty"`
	// Checkpoints holds the copy of the checkpoint of the job, or of each of its tasks.
	Checkpoints map[job.Task]Checkpoint `cbor:"Checkpoints,omitempty"`
}

// Checkpoint is a copy that the coordinator holds, and the attempt that wrote it.
type Checkpoint struct {
	checkpoint.Copy
	Attempt int    `cbor:"Attempt,omitempty"`
	Node    string `cbor:"Node,omitempty"`
	// For a gang, the copy combines the trees in Parts, which all began as From.
	From  blob.Blob   `cbor:"From,omitzero"`
	Parts []blob.Blob `cbor:"Parts,omitempty"`
}

// Job is one submission.
type Job struct {
	ID      job.ID
	Request *jobspec.Request
	Status
	// Archived is set if the job has a Summary, and has not changed since that was saved.
	Archived bool
}

// Array is the progress of an array. A task that has not started is only a member of a set here, and has no record.
type Array struct {
	// Todo holds the tasks that have yet to start. They will start with the attempt number Attempt.
	Todo    array.Set `cbor:"Todo,omitempty"`
	Attempt int       `cbor:"Attempt"`
	// Skipped holds the tasks that ended without starting. Their state is Stopped, or cancelled if that is empty.
	Skipped array.Set `cbor:"Skipped,omitempty"`
	// Stopped is the state in which the whole array was stopped, if it was.
	Stopped job.State `cbor:"Stopped,omitempty"`
	// Unsuccessful holds the other tasks that ended in any state but job.Done.
	Unsuccessful array.Set `cbor:"Unsuccessful,omitempty"`
	// TaskReason is set while the job's Reason is that of its first unsuccessful task.
	TaskReason bool `cbor:"TaskReason,omitempty"`
	// Ended counts the ended tasks by state, in the order of job.States. Use Count to index it.
	Ended [9]int64 `cbor:"Ended"`
	// Turns is the highest Run.Turn given out so far.
	Turns int64 `cbor:"Turns"`
	// Tails counts the tasks whose Tail is stored.
	Tails int `cbor:"Tails"`
	// Attempts is the highest attempt number that any task has used.
	Attempts int `cbor:"Attempts"`
	// Done is how many tasks had succeeded when the array was last retried. Estimates of its end leave them out.
	Done int64 `cbor:"Done"`
	// Work is the sum of the tasks' work times.
	Work time.Duration `cbor:"Work"`
}

// Count returns a pointer to the number of tasks that have ended in a state.
func (a *Array) Count(state job.State) *int64 { return &a.Ended[slices.Index(job.States, state)] }

// Task is the record of an array's task that has left Array.Todo.
type Task struct {
	Ref job.Ref `cbor:"Ref"`
	Run Run     `cbor:"Run"`
	// Live is set until the task has ended and its attempt is gone.
	Live bool `cbor:"Live"`
}

// Tail is the end of a finished attempt's log.
type Tail struct {
	Key    job.Key        `cbor:"Key"`
	Chunks []joblog.Chunk `cbor:"Chunks"`
}
