package sbatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/render/units"
)

// Environment returns the variables that Slurm would set for a run.
func (s Slurm) Environment(r Run) environ.Env {
	var env environ.Env
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, "SLURM_"+name+"="+value)
		}
	}
	nodes := max(1, len(r.Nodes))
	spread := Spread(max(s.Tasks, nodes), nodes)
	tasks := spread[0]
	set(strconv.FormatInt(r.id(), 10), "JOB_ID", "JOBID")
	set(r.Name, "JOB_NAME")
	set(r.User, "JOB_USER")
	set(r.Dir, "SUBMIT_DIR")
	set(r.Host, "SUBMIT_HOST")
	set(r.Node, "JOB_NODELIST", "NODELIST")
	set(Partition, "CLUSTER_NAME")
	set(cmp.Or(s.Partition(), Partition), "JOB_PARTITION")
	set(cmp.Or(s.Value("qos"), "normal"), "JOB_QOS")
	set(r.Node, "TOPOLOGY_ADDR")
	set("node", "TOPOLOGY_ADDR_PATTERN")
	set("(null)", "NODE_ALIASES")
	set(strconv.Itoa(nodes), "JOB_NUM_NODES", "NNODES")
	set("0", "NODEID", "LOCALID", "PROCID", "GTIDS", "PRIO_PROCESS")
	set(strconv.Itoa(max(r.CPUs, r.Allocated)), "CPUS_ON_NODE")
	set(PerNode(slices.Repeat([]int{max(r.CPUs, r.Allocated)}, nodes)), "JOB_CPUS_PER_NODE")
	set(PerNode(spread), "TASKS_PER_NODE")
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
		set(strconv.Itoa(r.GPUs), "GPUS_ON_NODE")
		set(strconv.Itoa(r.GPUs*nodes), "GPUS")
	}
	if r.Restarts > 0 {
		set(strconv.Itoa(r.Restarts), "RESTART_COUNT")
	}
	env = env.With(s.echoedDirectives()...)
	if r.Account != "" {
		set(r.Account, "JOB_ACCOUNT")
	}
	if len(r.Array) > 0 {
		set(strconv.FormatInt(r.Job, 10), "ARRAY_JOB_ID")
		env = append(r.TaskVariables(), env...)
	}
	return append(env, "SLURMD_NODENAME="+r.Node, "ENVIRONMENT=BATCH")
}

// Spread divides tasks among nodes as evenly as it can. The first nodes get any that are left over.
func Spread(tasks, nodes int) []int {
	counts := make([]int, nodes)
	for i := range counts {
		counts[i] = divideUp(tasks-i, nodes)
	}
	return counts
}

// PerNode writes a number for each node as Slurm does, as in "2(x3),1".
func PerNode(counts []int) string {
	var items []string
	for len(counts) > 0 {
		same := 1
		for same < len(counts) && counts[same] == counts[0] {
			same++
		}
		items = append(items, strings.TrimSuffix(fmt.Sprintf("%d(x%d)", counts[0], same), "(x1)"))
		counts = counts[same:]
	}
	return strings.Join(items, ",")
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

// echoed maps the directives that a job finds in its environment to their variables.
var echoed = map[string]string{
	"ntasks-per-node": "NTASKS_PER_NODE", "tasks-per-node": "NTASKS_PER_NODE", "ntasks-per-core": "NTASKS_PER_CORE",
	"ntasks-per-socket": "NTASKS_PER_SOCKET", "ntasks-per-gpu": "NTASKS_PER_GPU", "threads-per-core": "THREADS_PER_CORE",
	"cpus-per-gpu": "CPUS_PER_GPU", "gpus": "GPUS", "gpus-per-node": "GPUS_PER_NODE", "gpus-per-task": "GPUS_PER_TASK",
	"gpus-per-socket": "GPUS_PER_SOCKET", "gpu-bind": "GPU_BIND", "gpu-freq": "GPU_FREQ", "tres-per-task": "TRES_PER_TASK",
	"mem-per-cpu": "MEM_PER_CPU", "mem-per-gpu": "MEM_PER_GPU", "distribution": "DISTRIBUTION", "hint": "HINT",
	"reservation": "JOB_RESERVATION", "network": "NETWORK", "overcommit": "OVERCOMMIT",
}

func (s Slurm) echoedDirectives() (env environ.Env) {
	values := map[string]string{"JOB_DEPENDENCY": s.Dependency, "EXPORT_ENV": s.Export}
	if s.Export != "" && !strings.EqualFold(s.Export, "all") {
		values["GET_USER_ENV"] = "1"
	}
	if s.Append {
		values["OPEN_MODE"] = "a"
	}
	for _, d := range s.Directives {
		var megabytes int64
		if strings.HasPrefix(d.Name, "mem-per-") && storeMegabytes(&megabytes)(d.Value) == nil {
			d.Value = strconv.FormatInt(megabytes, 10)
		}
		if name := echoed[d.Name]; name != "" {
			values[name] = cmp.Or(d.Value, "1")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			env = append(env, "SLURM_"+name+"="+values[name])
		}
	}
	return env
}

// RunOf is the inverse of Environment, as far as the name of a file needs it.
func RunOf(env environ.Env) Run {
	ref, _ := ParseID(env.Get("SLURM_JOB_ID"))
	r := Run{
		Job: int64(ref.Job), Name: env.Get("SLURM_JOB_NAME"), User: env.Get("SLURM_JOB_USER"), Node: env.Get("SLURMD_NODENAME"),
	}
	if ref.Task != job.Whole {
		r.Task, r.Array = int64(ref.Task), array.Range(int64(ref.Task), int64(ref.Task))
	}
	return r
}
