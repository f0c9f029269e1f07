package sbatch

import (
	"strconv"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/array"
)

// Slurm holds the parts of a batch script that are stored with the job, so that the job runs as it would under Slurm.
type Slurm struct {
	// Output is the filename pattern of --output.
	Output string `cbor:"Output,omitempty"`
	// Error is the filename pattern of --error.
	Error string `cbor:"Error,omitempty"`
	// Append is set by --open-mode=append.
	Append bool `cbor:"Append,omitempty"`
	// Tasks is --ntasks, or zero.
	Tasks int `cbor:"Tasks,omitempty"`
	// PerTask is set if the script gives the number of cpus per task.
	PerTask bool `cbor:"PerTask,omitempty"`
	// Inherit is set if the job inherits the submitter's environment. An --export without ALL unsets it.
	Inherit bool `cbor:"Inherit,omitempty"`

	// Directives are passed to sbatch if the job goes to a cluster.
	Directives []Directive `cbor:"Directives,omitempty"`
	// CPUs is what Directives request on each node, or zero.
	CPUs int `cbor:"CPUs,omitempty"`
	// GPUs is what Directives request on each node.
	GPUs int `cbor:"GPUs,omitempty"`
	// Nodes is the minimum number that Directives request, or zero.
	Nodes int `cbor:"Nodes,omitempty"`
	// Memory is what Directives request on each node, in bytes.
	Memory int64 `cbor:"Memory,omitempty"`
	// NeedsCluster says why only a cluster can run the script, or is empty.
	NeedsCluster string `cbor:"NeedsCluster,omitempty"`
	// Dependency and Export are those directives as they were written, the latter without its values, or are empty.
	Dependency string `cbor:"Dependency,omitempty"`
	Export     string `cbor:"Export,omitempty"`
	// NoRequeue is set by --no-requeue.
	NoRequeue bool `cbor:"NoRequeue,omitempty"`
	// FromSbatch is set if hecate's own sbatch or srun has submitted the script.
	FromSbatch bool `cbor:"FromSbatch,omitempty"`
}

// Inherited returns the part of the submitter's environment that a script inherits. It leaves out the variables that
// describe the submitter's host, login session or enclosing job.
func Inherited(env environ.Env) environ.Env {
	return env.Without(
		"HOME", "USER", "LOGNAME", "SHELL", "HOST", "HOSTNAME", "HOSTTYPE", "PWD", "OLDPWD", "SHLVL", "_", "TMPDIR", "MAIL",
		"TERM", "TERM_*", "COLORTERM", "TMUX*", "STY", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY",
		"DBUS_*", "XDG_RUNTIME_DIR", "XDG_SESSION_*", "SSH_*", "KRB5CCNAME",
		"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HECATE_*", "SLURM*", "SBATCH_*",
	)
}

// Run describes one run of a script: a plain job, or one task of an array.
type Run struct {
	Job int64
	// Task is the task's index in Array.
	Task int64
	// Array is empty for a plain job.
	Array array.Set
	// Name is the job's name.
	Name string
	// User submitted the job, from Dir on Host.
	User, Dir, Host string
	Node, Account   string
	CPUs, GPUs      int
	// Allocated is the cpus that it has on its node, if those are more than it asked for.
	Allocated int
	// Restarts counts its earlier attempts.
	Restarts int
	// Step is empty for the script itself. Rank is the number of a task within a step, and NodeRank that of its node.
	Step           string
	Rank, NodeRank int
	// Memory is in bytes.
	Memory int64
	// OnCluster makes file names refer to Slurm's job ids and node as ${VARIABLE}, which the keeper expands.
	OnCluster bool
	// Nodes names all the nodes of a job that has several. CPUs, GPUs and Memory are for each.
	Nodes []string
}

// id returns the value of SLURM_JOB_ID.
func (r Run) id() int64 {
	if len(r.Array) == 0 {
		return r.Job
	}
	return RawID(job.Ref{Job: job.ID(r.Job), Task: job.Task(r.Task)})
}

// RawID returns the number of a job or task. As in Slurm, each task of an array has its own.
func RawID(ref job.Ref) int64 {
	if ref.Task == job.Whole {
		return int64(ref.Job)
	}
	return int64(ref.Job)*taskIDFactor + int64(ref.Task)
}

// ParseID reads "7", "7_3" or the RawID of a task.
func ParseID(s string) (job.Ref, error) {
	ref, err := job.ParseRef(s)
	if ref.Job >= taskIDFactor && ref.Task == job.Whole {
		ref = job.Ref{Job: ref.Job / taskIDFactor, Task: job.Task(ref.Job % taskIDFactor)}
	}
	return ref, err
}

// taskIDFactor makes the ids of tasks differ from each other, and from those of jobs.
const taskIDFactor = 10 * array.MaxTasks

func isTaskID(s string) bool {
	id, _ := strconv.ParseInt(s, 10, 64)
	return id >= taskIDFactor
}
