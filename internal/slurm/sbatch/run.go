package sbatch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/job/array"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Slurm is what a job keeps of its script, in order to run as it would under Slurm.
type Slurm struct {
	// Output and Error are patterns of file names.
	Output string `cbor:"Output,omitempty"`
	Error  string `cbor:"Error,omitempty"`
	Append bool   `cbor:"Append,omitempty"`
	// Tasks is --ntasks, or zero. PerTask is set if --cpus-per-task was given.
	Tasks   int  `cbor:"Tasks,omitempty"`
	PerTask bool `cbor:"PerTask,omitempty"`
	// Inherit is set unless --export keeps the submitter's environment back.
	Inherit bool `cbor:"Inherit,omitempty"`

	// Directives are those that a cluster is given. CPUs, Memory and GPUs are what they come to, and Nodes is their least.
	Directives []Directive `cbor:"Directives,omitempty"`
	CPUs       int         `cbor:"CPUs,omitempty"`
	GPUs       int         `cbor:"GPUs,omitempty"`
	Nodes      int         `cbor:"Nodes,omitempty"`
	Memory     int64       `cbor:"Memory,omitempty"`
	// NeedsCluster says what it asks for that only a cluster can give, or is empty.
	NeedsCluster string `cbor:"NeedsCluster,omitempty"`
}

// Inherited returns what a script takes of its submitter's environment: all but
// what belongs to that host, that login, or a job that the submitter runs in.
func Inherited(env environ.Env) environ.Env {
	return env.Without("HOME", "USER", "LOGNAME", "SHELL", "HOST", "HOSTNAME", "HOSTTYPE", "PWD", "OLDPWD", "SHLVL", "_", "TMPDIR", "MAIL",
		"TERM", "TERM_*", "COLORTERM", "TMUX*", "STY", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_*", "XDG_RUNTIME_DIR", "XDG_SESSION_*",
		"SSH_*", "KRB5CCNAME", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HECATE_*", "SLURM*", "SBATCH_*")
}

// Run is one run of a script.
type Run struct {
	Job int64
	// Task is its index in Array, which is empty for a plain job.
	Task  int64
	Array array.Set
	// Name and User are the job's, and Dir and Host where it was submitted.
	Name, User, Dir, Host string
	Node, Account         string
	CPUs, GPUs            int
	Memory                int64
	// OnCluster leaves Slurm's ids and node in file names to the keeper, as variables.
	OnCluster bool
}

// id is unique to a task, as Slurm's job id is.
func (r Run) id() int64 {
	if len(r.Array) == 0 {
		return r.Job
	}
	return r.Job*10*array.MaxTasks + r.Task
}

// Environment returns the variables that Slurm would set.
func (s Slurm) Environment(r Run) (env environ.Env) {
	set := func(wanted bool, value string, names ...string) {
		for _, name := range names {
			if wanted {
				env = append(env, "SLURM_"+name+"="+value)
			}
		}
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	set(true, number(r.id()), "JOB_ID", "JOBID")
	set(true, r.Name, "JOB_NAME")
	set(true, r.User, "JOB_USER")
	set(true, r.Dir, "SUBMIT_DIR")
	set(true, r.Host, "SUBMIT_HOST")
	set(true, r.Node, "JOB_NODELIST", "NODELIST")
	set(true, "hecate", "CLUSTER_NAME", "JOB_PARTITION")
	set(true, "1", "JOB_NUM_NODES", "NNODES")
	set(true, "0", "NODEID", "LOCALID", "PROCID")
	set(true, strconv.Itoa(r.CPUs), "CPUS_ON_NODE", "JOB_CPUS_PER_NODE")
	set(true, strconv.Itoa(max(s.Tasks, 1)), "TASKS_PER_NODE")
	set(s.Tasks > 0, strconv.Itoa(s.Tasks), "NTASKS", "NPROCS")
	set(s.PerTask || r.CPUs > max(s.Tasks, 1), strconv.Itoa(max(1, r.CPUs/max(s.Tasks, 1))), "CPUS_PER_TASK")
	set(r.Memory > 0, number(r.Memory/units.MB), "MEM_PER_NODE")
	set(r.GPUs > 0, strconv.Itoa(r.GPUs), "GPUS", "GPUS_ON_NODE")
	set(r.Account != "", r.Account, "JOB_ACCOUNT")
	if len(r.Array) > 0 {
		env = append(r.TaskVariables(), append(env, "SLURM_ARRAY_JOB_ID="+number(r.Job))...)
	}
	return append(env, "SLURMD_NODENAME="+r.Node, "ENVIRONMENT=BATCH")
}

// TaskVariables returns those that say which task of which array it is.
func (r Run) TaskVariables() (env environ.Env) {
	for name, n := range map[string]int64{"ID": r.Task, "COUNT": r.Array.Len(), "MIN": r.Array.Min(), "MAX": r.Array.Max(), "STEP": r.Array.Step()} {
		env = append(env, "SLURM_ARRAY_TASK_"+name+"="+strconv.FormatInt(n, 10))
	}
	return env
}

func (s Slurm) patterns(array bool) (output, errors string) {
	output = cmp.Or(s.Output, map[bool]string{false: "slurm-%j.out", true: "slurm-%A_%a.out"}[array])
	return output, cmp.Or(s.Error, output)
}

var placeholder = text.NewPattern(`%(\d*)([%AaJjNnstux])`)

// Files returns the names of a run's output and error files.
func (s Slurm) Files(r Run) (output, errors string) {
	output, errors = s.patterns(len(r.Array) > 0)
	return r.expand(output), r.expand(errors)
}

func (r Run) expand(pattern string) string {
	if strings.Contains(pattern, `\`) { // which turns placeholders off
		return strings.ReplaceAll(pattern, `\`, "")
	}
	numbers := map[byte]int64{'A': r.Job, 'a': r.Task, 'J': r.id(), 'j': r.id(), 'n': 0, 't': 0}
	if len(r.Array) == 0 {
		numbers['a'] = 4294967294 // Slurm's "no value"
	}
	return placeholder().ReplaceAllStringFunc(pattern, func(found string) string {
		letter := found[len(found)-1]
		if name := map[byte]string{'A': "SLURM_ARRAY_JOB_ID", 'j': "SLURM_JOB_ID", 'J': "SLURM_JOB_ID", 'N': "SLURMD_NODENAME"}[letter]; r.OnCluster && name != "" {
			return "${" + name + "}"
		} else if n, ok := numbers[letter]; ok {
			width, _ := strconv.Atoi(found[1 : len(found)-1])
			return fmt.Sprintf("%0*d", min(width, 10), n)
		}
		return map[byte]string{'%': "%", 'N': r.Node, 's': "batch", 'u': r.User, 'x': r.Name}[letter]
	})
}

// Globs returns patterns that match the output and error files of every run.
func (s Slurm) Globs(array bool) []string {
	output, errors := s.patterns(array)
	return []string{placeholder().ReplaceAllString(output, "*"), placeholder().ReplaceAllString(errors, "*")}
}
