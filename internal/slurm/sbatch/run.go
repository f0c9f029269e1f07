package sbatch

import (
	"strconv"

	"hecate/internal/host/environ"
	"hecate/internal/job/array"
	"hecate/internal/render/units"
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
	// CPUs is the total that Directives request, or zero.
	CPUs int `cbor:"CPUs,omitempty"`
	// GPUs is the total that Directives request.
	GPUs int `cbor:"GPUs,omitempty"`
	// Nodes is the minimum number that Directives request, or zero.
	Nodes int `cbor:"Nodes,omitempty"`
	// Memory is the total that Directives request, in bytes.
	Memory int64 `cbor:"Memory,omitempty"`
	// NeedsCluster says why only a cluster can run the script, or is empty.
	NeedsCluster string `cbor:"NeedsCluster,omitempty"`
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
	// Memory is in bytes.
	Memory int64
	// OnCluster makes file names refer to Slurm's job ids and node as ${VARIABLE}, which the keeper expands.
	OnCluster bool
}

// id returns the value of SLURM_JOB_ID. As in Slurm, each task of an array has its own.
func (r Run) id() int64 {
	if len(r.Array) == 0 {
		return r.Job
	}
	return r.Job*taskIDFactor + r.Task
}

// taskIDFactor makes the ids of tasks differ from each other, and from those of jobs.
const taskIDFactor = 10 * array.MaxTasks

func isTaskID(s string) bool {
	id, _ := strconv.ParseInt(s, 10, 64)
	return id >= taskIDFactor
}

// Environment returns the variables that Slurm would set for a run.
func (s Slurm) Environment(r Run) environ.Env {
	var env environ.Env
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, "SLURM_"+name+"="+value)
		}
	}
	tasks := max(s.Tasks, 1)
	set(strconv.FormatInt(r.id(), 10), "JOB_ID", "JOBID")
	set(r.Name, "JOB_NAME")
	set(r.User, "JOB_USER")
	set(r.Dir, "SUBMIT_DIR")
	set(r.Host, "SUBMIT_HOST")
	set(r.Node, "JOB_NODELIST", "NODELIST")
	set("hecate", "CLUSTER_NAME", "JOB_PARTITION")
	set("1", "JOB_NUM_NODES", "NNODES")
	set("0", "NODEID", "LOCALID", "PROCID")
	set(strconv.Itoa(r.CPUs), "CPUS_ON_NODE", "JOB_CPUS_PER_NODE")
	set(strconv.Itoa(tasks), "TASKS_PER_NODE")
	if s.Tasks > 0 {
		set(strconv.Itoa(s.Tasks), "NTASKS", "NPROCS")
	}
	if s.PerTask || r.CPUs > tasks {
		set(strconv.Itoa(max(1, r.CPUs/tasks)), "CPUS_PER_TASK")
	}
	if r.Memory > 0 {
		set(strconv.FormatInt(r.Memory/units.MB, 10), "MEM_PER_NODE")
	}
	if r.GPUs > 0 {
		set(strconv.Itoa(r.GPUs), "GPUS", "GPUS_ON_NODE")
	}
	if r.Account != "" {
		set(r.Account, "JOB_ACCOUNT")
	}
	if len(r.Array) > 0 {
		set(strconv.FormatInt(r.Job, 10), "ARRAY_JOB_ID")
		env = append(r.TaskVariables(), env...)
	}
	return append(env, "SLURMD_NODENAME="+r.Node, "ENVIRONMENT=BATCH")
}

// TaskVariables returns the SLURM_ARRAY_TASK_* variables.
func (r Run) TaskVariables() environ.Env {
	variable := func(name string, n int64) string { return "SLURM_ARRAY_TASK_" + name + "=" + strconv.FormatInt(n, 10) }
	return environ.Env{
		variable("ID", r.Task),
		variable("COUNT", r.Array.Len()),
		variable("MIN", r.Array.Min()),
		variable("MAX", r.Array.Max()),
		variable("STEP", r.Array.Step()),
	}
}
