package route

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// options is the option table. The help and `hecate show` list options in this order.
var options = []Option{
	{
		Key: "name", Value: "NAME", Help: "a name to show in lists", unrouted: true,
		field:  scalarField(func(o *Options) *string { return &o.Name }, parseLabel),
		Sbatch: Sbatch{Name: "job-name", Verbatim: true},
	},
	{
		Key: "cpus", Value: "N", Help: "slots to take (default 1)",
		field: scalarField(func(o *Options) *int { return &o.CPUs }, intBetween(1, 1e6)),
		show:  func(o Options) string { return text.Count(o.CPUs, "cpu") },
		Sbatch: Sbatch{
			Name:     "cpus-per-task",
			Format:   func(o Options) string { return formatIfPositive("%d", o.CPUs) },
			Replaces: []string{"cpus-per-task", "cpus-per-gpu", "ntasks", "ntasks-per-node", "tasks-per-node"},
		},
	},
	{
		Key: "nodes", Value: "N", Help: "run on N nodes at once, each with the job's cpus, memory and cards",
		field: scalarField(func(o *Options) *int { return &o.Nodes }, intBetween(1, MaxNodes)),
		show:  func(o Options) string { return "on " + text.Count(o.Nodes, "node") },
	},
	{
		Key: "mpi", Help: "start the command with mpirun, a rank for each cpu",
		field: scalarField(func(o *Options) *bool { return &o.MPI }, parseBool),
		show:  func(Options) string { return "MPI" },
	},
	{
		Key: "mix_platforms", Help: "with --nodes, allow nodes of different systems or architectures",
		field: scalarField(func(o *Options) *bool { return &o.MixPlatforms }, parseBool),
	},
	{
		Key: "exclusive", Help: "take all the slots of a node",
		field: scalarField(func(o *Options) *bool { return &o.Exclusive }, parseBool),
		show:  func(Options) string { return "exclusive" },
	},
	{
		Key: "mem", Value: "SIZE", Help: "memory to reserve and enforce, as in 4G",
		field: scalarField(func(o *Options) *int64 { return &o.Memory }, units.ParseBytes),
		show:  func(o Options) string { return units.Bytes(o.Memory) + " of memory" },
		Sbatch: Sbatch{
			Name:     "mem",
			Format:   func(o Options) string { return formatIfPositive("%dM", (o.Memory+units.MB-1)/units.MB) },
			Replaces: []string{"mem", "mem-per-cpu", "mem-per-gpu"},
		},
	},
	{
		Key: "gpus", Value: "N", Help: "whole cards to take",
		field: scalarField(func(o *Options) *int { return &o.GPUs }, intBetween(0, 1024)),
		show:  func(o Options) string { return text.Count(o.GPUs, "GPU") },
		Sbatch: Sbatch{
			Name:     "gres",
			Format:   func(o Options) string { return formatIfPositive("gpu:%d", Job{Options: o}.Resources().Cards) },
			Replaces: []string{"gres", "gpus", "gpus-per-node", "gpus-per-task"},
		},
	},
	{
		Key: "vram", Value: "SIZE", Help: "memory to reserve on a shared card, as in 10G",
		field: scalarField(func(o *Options) *int64 { return &o.VRAM }, units.ParseBytes),
		show:  func(o Options) string { return units.Bytes(o.VRAM) + " of VRAM" },
	},
	{
		Key: "time", Value: "DURATION", Help: "time limit, as in 90s or 2h",
		field: scalarField(func(o *Options) *time.Duration { return &o.Time }, units.ParseDuration),
		show:  func(o Options) string { return "time limit " + units.Duration(o.Time) },
		Sbatch: Sbatch{
			Name:   "time",
			Format: func(o Options) string { return formatIfPositive("%d", (o.Time+time.Minute-1)/time.Minute) },
		},
	},
	{
		Key: "idle", Value: "DURATION", Help: "end it after this long without input, traffic, CPU or GPU use",
		field: scalarField(func(o *Options) *time.Duration { return &o.Idle }, parseDurationOrZero),
		show:  func(o Options) string { return "idle limit " + units.Duration(o.Idle) },
	},
	{
		Key: "signal", Value: "SIGNAL@TIME", Help: "warn before the time limit or a preemption, as in USR1@60s", unrouted: true,
		field:  scalarField(func(o *Options) *job.Warning { return &o.Signal }, parseWarning),
		show:   func(o Options) string { return "signal " + formatWarning(o.Signal) },
		Sbatch: Sbatch{Name: "signal", Verbatim: true},
	},
	{
		Key: "grace", Value: "DURATION", Help: "time between SIGTERM and SIGKILL (default 10s)",
		field: scalarField(func(o *Options) *time.Duration { return &o.Grace }, units.ParseDuration),
		show:  func(o Options) string { return "grace " + units.Duration(o.Grace) },
	},
	{
		Key: "needs", Value: "NEEDS", Help: "what the node must have, as in cuda,ram>=8,cmd:go", Adds: true,
		field: commaListField(func(o *Options) *[]Need { return &o.Needs }, ParseNeed),
		show:  func(o Options) string { return "needs " + joinSpaced(o.Needs) },
	},
	{
		Key: "node", Value: "NODE", Help: "run on this node or not at all",
		field: scalarField(func(o *Options) *string { return &o.Node }, ParseName),
		show:  func(o Options) string { return "pinned to " + o.Node },
	},
	{
		Key: "prefer", Value: "NODES", Help: "nodes to try first, in order", Adds: true,
		field: commaListField(func(o *Options) *[]string { return &o.Prefer }, ParseName),
		show:  func(o Options) string { return "prefers " + joinSpaced(o.Prefer) },
	},
	{
		Key: "exclude", Value: "NODES", Help: "nodes not to run on", Adds: true,
		field: commaListField(func(o *Options) *[]string { return &o.Exclude }, ParseName),
	},
	{
		Key: "executor", Value: "NAME", Help: "ssh (default), tmux or slurm",
		field: scalarField(func(o *Options) *Executor { return &o.Executor }, parseExecutor),
	},
	{
		Key: "sensitive", Help: "run only on nodes marked sensitive", Adds: true,
		field: field{set: (*Options).addSensitive, isSet: func(o *Options) bool { return o.Sensitive }},
		show:  func(Options) string { return "sensitive" },
	},
	{
		Key: "priority", Value: "N", Help: "higher goes first (default 0)",
		field: scalarField(func(o *Options) *int { return &o.Priority }, intBetween(-1e9, 1e9)),
		show:  func(o Options) string { return "priority " + strconv.Itoa(o.Priority) },
	},
	{
		Key: "account", Value: "NAME", Help: "who is charged, for fair share",
		field:  scalarField(func(o *Options) *string { return &o.Account }, parseLabel),
		show:   func(o Options) string { return "account " + o.Account },
		Sbatch: Sbatch{Name: "account", Verbatim: true},
	},
	{
		Key: "max_wait", Value: "DURATION", Help: "give up unless it starts within this time",
		Retry: WholeRetry, unrouted: true,
		field: scalarField(func(o *Options) *time.Duration { return &o.MaxWait }, units.ParseDuration),
		show:  func(o Options) string { return "max wait " + units.Duration(o.MaxWait) },
	},
	{
		Key: "retries", Value: "N", Help: "run again this many times after a failure", unrouted: true,
		field: scalarField(func(o *Options) *int { return &o.Retries }, intBetween(0, 1000)),
		show:  func(o Options) string { return "retries " + strconv.Itoa(o.Retries) },
	},
	{
		Key: "failover", Value: "DURATION", Help: "start again elsewhere once its node has been silent for this long",
		unrouted: true,
		field:    scalarField(func(o *Options) *time.Duration { return &o.Failover }, units.ParseDuration),
		show:     func(o Options) string { return "failover " + units.Duration(o.Failover) },
	},
	{
		Key: "preemptible", Help: "give way to jobs of higher priority and to the node's owner, and queue again",
		field: scalarField(func(o *Options) *bool { return &o.Preemptible }, parseBool),
		show:  func(Options) string { return "preemptible" },
	},
	{
		Key: "hold", Help: "wait until it is released", Retry: WholeRetry, unrouted: true,
		field: scalarField(func(o *Options) *bool { return &o.Hold }, parseBool),
	},
	{
		Key: "begin", Value: "TIME", Help: "start no sooner, as in 22:00 or now+2h", Retry: WholeRetry, unrouted: true,
		field: scalarField(func(o *Options) *Begin { return &o.Begin }, ParseBegin),
	},
	{
		Key: "after", Value: "ID", Help: "start once this job has succeeded",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: commaListField(func(o *Options) *[]int64 { return &o.After }, parseJobID),
		show:  func(o Options) string { return "after " + joinSpaced(o.After) },
	},
	{
		Key: "after_any", Value: "ID", Help: "start once this job has ended",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: commaListField(func(o *Options) *[]int64 { return &o.AfterAny }, parseJobID),
		show:  func(o Options) string { return "after the end of " + joinSpaced(o.AfterAny) },
	},
	{
		Key: "after_fail", Value: "ID", Help: "start once this job has failed",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: commaListField(func(o *Options) *[]int64 { return &o.AfterFail }, parseJobID),
	},
	{
		Key: "after_each", Value: "ID", Help: "run task N once task N of this array has succeeded",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: commaListField(func(o *Options) *[]int64 { return &o.AfterEach }, parseJobID),
	},
	{
		Key: "may_submit", Help: "let the job submit jobs (default for a batch script in a shared directory)",
		field: scalarField(func(o *Options) *Toggle { return &o.MaySubmit }, parseToggle),
		show: func(o Options) string {
			return map[Toggle]string{On: "may submit", Off: "may not submit"}[o.MaySubmit]
		},
	},
	{
		Key: "workdir", Value: "MODE", Help: "copy (default in a git work tree), shared or none",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *Workdir { return &o.Workdir }, parseWorkdir),
		show:  func(o Options) string { return "workdir " + string(o.Workdir) },
	},
	{
		Key: "dir", Value: "PATH", Help: "run in this directory of the node instead", Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Dir }, parseNonEmpty),
		show:  func(o Options) string { return "in " + o.Dir },
	},
	{
		Key: "in", Value: "PATH", Help: "also send this file or directory", Adds: true, Retry: NoRetry, unrouted: true,
		field: repeatedField(func(o *Options) *[]string { return &o.In }, parseNonEmpty),
	},
	{
		Key: "data", Value: "PATH", Help: "a large read-only input that each node gets once, or the name of one in the table",
		Adds: true, Retry: NoRetry, unrouted: true,
		field: repeatedField(func(o *Options) *[]string { return &o.Data }, parseNonEmpty),
		show:  func(o Options) string { return "data " + joinSpaced(o.Data) },
	},
	{
		Key: "checkpoint", Value: "DIR", Help: "keep a copy of this directory, and start every later attempt with it",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Checkpoint }, parseSubdirectory),
		show:  func(o Options) string { return "checkpoint " + o.Checkpoint },
	},
	{
		Key: "checkpoint_every", Value: "DURATION", Help: "time between two copies of the checkpoint (default 5m)",
		unrouted: true,
		field:    scalarField(func(o *Options) *time.Duration { return &o.CheckpointEvery }, units.ParseDuration),
		show:     func(o Options) string { return "copied every " + units.Duration(o.CheckpointEvery) },
	},
	{
		Key: "out", Value: "GLOB", Help: "fetch these results when it ends",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: repeatedField(func(o *Options) *[]string { return &o.Out }, parseGlob),
		show:  func(o Options) string { return "out " + joinSpaced(o.Out) },
	},
	{
		Key: "keep", Value: "DIR", Help: "leave this directory in the workspace for the next job that keeps it",
		Adds: true, Retry: WholeRetry, unrouted: true,
		field: repeatedField(func(o *Options) *[]string { return &o.Keep }, parseNonEmpty),
		show:  func(o Options) string { return "keep " + joinSpaced(o.Keep) },
	},
	{
		Key: "git", Help: "also send a .git, so that git rev-parse and git describe work",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *bool { return &o.Git }, parseBool),
		show:  func(Options) string { return "git" },
	},
	{
		Key: "max_tree", Value: "SIZE", Help: "size limit for the files that are sent (default 1G)",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *int64 { return &o.MaxTree }, units.ParseBytes),
	},
	{
		Key: "env", Value: "K=V", Help: "set a variable; K alone passes on yours", Adds: true, unrouted: true,
		field: repeatedField(func(o *Options) *[]string { return &o.Env }, parseVariable),
		show:  func(o Options) string { return "env " + joinSpaced(o.Env) },
	},
	{
		Key: "setup", Value: "LINE", Help: "run this first, in the same shell", unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Setup }, parseNonEmpty),
	},
	{
		Key: "python", Help: "build the project's Python environment on the node; --python=FILE names its lock file",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Python }, parsePython),
	},
	{
		Key: "container", Value: "IMAGE", Help: "run in this .sif file, directory or docker://name",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Container }, parseImage),
	},
	{
		Key: "port", Value: "[LOCAL:]REMOTE", Help: "forward a port of the job's to this machine; auto picks a free one",
		Adds:  true,
		field: undoable(commaListField(func(o *Options) *[]job.Port { return &o.Ports }, job.ParsePort)),
		show:  func(o Options) string { return "port " + joinSpaced(o.Ports) },
	},
	{
		Key: "stdin", Help: "with run, feed the job this command's standard input", Retry: NoRetry,
		field: scalarField(func(o *Options) *bool { return &o.Stdin }, parseBool),
		show:  func(Options) string { return "stdin" },
	},
	{
		Key: "array", Value: "TASKS", Help: "run as an array, as in 1-100%4", Retry: NoRetry, unrouted: true,
		field:  scalarField(func(o *Options) *string { return &o.Array }, parseTaskList),
		Sbatch: Sbatch{Name: "array", Verbatim: true},
	},
	{
		Key: "each", Value: "FILE", Help: "run a task for each line of FILE (or -); {} is the line",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *string { return &o.Each }, parseNonEmpty),
	},
	{
		Key: "batch", Value: "N", Help: "with --each, lines for each task", Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *int { return &o.Batch }, intBetween(1, 1e5)),
	},
	{
		Key: "grid", Value: "NAME=VALUES", Adds: true, Retry: NoRetry, unrouted: true,
		Help:  "run a task for each combination, as in lr=0.1,0.01 or seed=1..3, or for each row of a CSV file",
		field: repeatedField(func(o *Options) *[]string { return &o.Grid }, parseNonEmpty),
	},
	{
		Key: "task_dirs", Help: "give each task its own directory, and put its results in hecate-ID/",
		Retry: NoRetry, unrouted: true,
		field: scalarField(func(o *Options) *bool { return &o.TaskDirs }, parseBool),
	},
}

func formatIfPositive[T ~int | ~int64](format string, n T) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(format, n)
}

func joinSpaced[T any](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = fmt.Sprint(value)
	}
	return strings.Join(words, " ")
}
