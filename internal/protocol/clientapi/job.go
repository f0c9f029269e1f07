package clientapi

import (
	"cmp"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/units"
	"hecate/route"
)

// Job is a row of the job list.
type Job struct {
	Ref   job.Ref   `cbor:"Ref"`
	Name  string    `cbor:"Name"`
	Type  string    `cbor:"Type"`
	State job.State `cbor:"State"`
	Node  string    `cbor:"Node,omitempty"`
	// Reason says why the job is waiting, why it runs on its node, or how it ended.
	Reason   string         `cbor:"Reason"`
	Executor route.Executor `cbor:"Executor,omitempty"`
	Attempt  int            `cbor:"Attempt"`
	Priority int            `cbor:"Priority,omitempty"`
	Account  string         `cbor:"Account,omitempty"`
	ExitCode *int           `cbor:"ExitCode,omitempty"`
	// Ancestors is as in jobspec.Payload.
	Ancestors []job.Ref `cbor:"Ancestors,omitempty"`
	// Held is set if the job waits to be released.
	Held bool `cbor:"Held,omitempty"`
	// PlainExit is set if the command exited by itself, so that Reason adds nothing to ExitCode.
	PlainExit bool `cbor:"PlainExit,omitempty"`

	Submitted time.Time `cbor:"Submitted"`
	// Since is when the job entered its current state.
	Since  time.Time      `cbor:"Since"`
	Travel *time.Duration `cbor:"Travel,omitempty"`
	Wait   *time.Duration `cbor:"Wait,omitempty"`
	Work   *time.Duration `cbor:"Work,omitempty"`

	// Place is the job's position in the queue, from 1, or zero if unknown.
	Place int `cbor:"Place,omitempty"`
	// Start is the estimated start time, or zero if unknown.
	Start time.Time `cbor:"Start,omitzero"`
	// Stopping is set while a cancelled job's processes are being killed or its results fetched, provided that its node
	// is up.
	Stopping bool `cbor:"Stopping,omitempty"`
	// Preparing is set while the node makes the job's Python environment or its image.
	Preparing bool `cbor:"Preparing,omitempty"`
	// Whereabouts is set while the job runs, once its node has said.
	Whereabouts job.Whereabouts `cbor:"Whereabouts,omitzero"`
	// Ports is the job's --port, while it has not ended.
	Ports []job.Port `cbor:"Ports,omitempty"`
	// Transfer is set while the job's files are being copied.
	Transfer *Transfer `cbor:"Transfer,omitempty"`
	// Notes are messages about the job's files.
	Notes []string `cbor:"Notes,omitempty"`
	// ResultsWaiting is set if the job has ended and some of its results have not been delivered.
	ResultsWaiting bool `cbor:"ResultsWaiting,omitempty"`
	// Recipient is set while the coordinator holds results that their client has not tried to deliver yet.
	Recipient *Recipient `cbor:"Recipient,omitempty"`
	// Tasks is set for an array.
	Tasks *Tasks `cbor:"Tasks,omitempty"`
	// Params holds a task's values from --grid, or its line from --each.
	Params array.Params `cbor:"Params,omitempty"`
	// Turn is set for an ended task of an array. It gives the order in which the tasks ended.
	Turn int64 `cbor:"Turn,omitempty"`
	// LogSize is set for an ended task of an array. It is the length of the task's output, in bytes.
	LogSize int64 `cbor:"LogSize,omitempty"`
	Gang    Gang  `cbor:"Gang,omitzero"`
}

// Recipient is the client that a job's results are for. See jobspec.Client.
type Recipient struct {
	ID   string `cbor:"ID"`
	Name string `cbor:"Name"`
}

// Transfer is the progress of a file transfer, in bytes.
type Transfer struct {
	Done  int64 `cbor:"Done"`
	Total int64 `cbor:"Total"`
}

func (t Transfer) String() string {
	return units.Percent(float64(t.Done)/float64(max(t.Total, 1))) + " of " + units.Bytes(t.Total)
}

// Tasks summarises the tasks of an array.
type Tasks struct {
	Size   int64               `cbor:"Size"`
	Ended  int64               `cbor:"Ended"`
	Counts map[job.State]int64 `cbor:"Counts"`
	// End is the estimated time at which the last task ends, or zero if unknown.
	End time.Time `cbor:"End,omitzero"`
	// Grid is set if the tasks come from --grid.
	Grid bool `cbor:"Grid,omitempty"`
}

// Parent returns the job or task that submitted the job, if one did.
func (j Job) Parent() (job.Ref, bool) {
	if len(j.Ancestors) == 0 {
		return job.Ref{}, false
	}
	return j.Ancestors[len(j.Ancestors)-1], true
}

// RemotePort returns the number of one of the job's ports on its node, or zero if it has yet to be picked.
func (j Job) RemotePort(p job.Port) int { return cmp.Or(p.Remote, j.Whereabouts.Port) }

// OpenPorts lists the numbers of a running job's ports on its node.
func (j Job) OpenPorts() (numbers []int) {
	for _, port := range j.Ports {
		if number := j.RemotePort(port); number != 0 && j.State == job.Running && j.Tasks == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Settled reports whether the job has ended and is no longer Stopping.
func (j Job) Settled() bool { return j.State.Ended() && !j.Stopping }

// Elapsed returns the job's wait time while it is queued, and its work time afterwards. It returns false for a job that
// ended without a work time.
func (j Job) Elapsed(now time.Time) (time.Duration, bool) {
	switch {
	case !j.State.Ended():
		return max(now.Sub(j.Since), 0), true
	case j.Work != nil:
		return *j.Work, true
	}
	return 0, false
}

// Request is what a job asked for. Options.Env holds only the names of variables, never their values.
type Request struct {
	Type    string        `cbor:"Type"`
	Name    string        `cbor:"Name"`
	Command string        `cbor:"Command"`
	Dir     string        `cbor:"Dir"`
	Options route.Options `cbor:"Options"`
	Git     jobspec.Git   `cbor:"Git,omitzero"`
	// Client names the machine that has Dir, unless that is the coordinator's.
	Client string `cbor:"Client,omitempty"`
	// Tasks is the size of the array, or zero for a plain job.
	Tasks int64 `cbor:"Tasks"`
	// Limit is the most tasks that may run at once, or zero for no limit.
	Limit int `cbor:"Limit"`
	// TaskDirs is set if each task's results have their own directory.
	TaskDirs bool `cbor:"TaskDirs,omitempty"`
	// Checkpoint is the directory that hecate keeps copies of, or is empty.
	Checkpoint string `cbor:"Checkpoint,omitempty"`
	// Python is the file that the job's Python environment is built from, or is empty.
	Python string `cbor:"Python,omitempty"`
	// ScriptPath is the path of the job's script as it was typed, and ScriptHash identifies the text that was sent. Both
	// are zero for a command.
	ScriptPath string    `cbor:"ScriptPath,omitempty"`
	ScriptHash blob.Hash `cbor:"ScriptHash,omitzero"`
	// Root is the existing directory that the job runs in, or is empty.
	Root string `cbor:"Root,omitempty"`
}

// JobDetail holds everything that is known about a job.
type JobDetail struct {
	Job
	Request Request `cbor:"Request"`
	// Usage is nil until the job has been measured.
	Usage *exec.Usage `cbor:"Usage"`
	// Busy is the work time that Usage covers. For an array, it is the sum over the tasks.
	Busy time.Duration `cbor:"Busy"`
	// MeasuredIO is set if the I/O figures in Usage are valid, which needs an ended job on Linux.
	MeasuredIO bool `cbor:"MeasuredIO"`
	// Spread holds an array's fastest task, its median task, and then its few slowest tasks, slowest first.
	Spread []Job `cbor:"Spread"`
	// Earlier holds the last few attempts before the current one.
	Earlier []job.EarlierAttempt `cbor:"Earlier"`
	// Files lists what each attempt left on each node, oldest first.
	Files []Files `cbor:"Files"`
	// Checkpoint is nil until the queue has a copy of one. For an array it sums up the tasks' copies.
	Checkpoint *Checkpoint `cbor:"Checkpoint,omitempty"`
	// GPU is nil for a job that has had no card.
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
	// Setup is the part of Work that went to --setup.
	Setup time.Duration `cbor:"Setup,omitempty"`
	// TaskDir is where a task's own results go, or is empty.
	TaskDir string `cbor:"TaskDir,omitempty"`
	// Descendants counts the jobs that it has submitted, those that they have submitted, and so on.
	Descendants        int `cbor:"Descendants,omitempty"`
	UnendedDescendants int `cbor:"UnendedDescendants,omitempty"`
	// Decision is the current routing decision for a queued job. For any other job, it is the decision that placed or
	// refused the job.
	Decision *route.Decision `cbor:"Decision"`
	// Parts describes the current attempt of a gang, by rank. Imbalance is from the latest sample of its ranks, or nil.
	Parts     []job.Part `cbor:"Parts,omitempty"`
	Imbalance *float64   `cbor:"Imbalance,omitempty"`
	// Scaling lists the sizes at which jobs of a gang's type have succeeded, if there are several.
	Scaling []ranks.Size `cbor:"Scaling,omitempty"`
	// Cost is its share of the paid nodes that all its attempts have run on.
	Cost float64 `cbor:"Cost,omitempty"`
}

// Checkpoint describes the queue's copy of a checkpoint.
type Checkpoint struct {
	checkpoint.Copy
	// Attempt wrote it, on Node. Both are zero for an array.
	Attempt int    `cbor:"Attempt,omitempty"`
	Node    string `cbor:"Node,omitempty"`
	// Tasks counts an array's tasks that have a copy. Taken is then the latest.
	Tasks int `cbor:"Tasks,omitempty"`
}
