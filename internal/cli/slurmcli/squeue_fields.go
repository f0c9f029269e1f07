package slurmcli

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
)

// basePriority is the priority of a job that has none of its own, since Slurm's are never negative.
const basePriority = 1 << 31

func (r *record) priority() int {
	if r.Held {
		return 0
	}
	return basePriority + r.Priority
}

func (r *record) reasonOrNode() string {
	if s := r.state(); s == pending || s == failed || s == timeout || s == outOfMemory {
		return "(" + r.reason() + ")"
	}
	return r.node()
}

func (r *record) gres() string {
	if r.gpus() == 0 {
		return "N/A"
	}
	return "gres:gpu:" + strconv.Itoa(r.gpus())
}

func (r *record) features() string {
	var needs []string
	for _, need := range r.Request.Options.Needs {
		needs = append(needs, need.String())
	}
	return orNull(strings.Join(needs, "&"))
}

func (r *record) memory() string { return size(r.Request.Options.Memory) }

func (r *record) taskCount() int { return max(1, r.script().Tasks) }

func (r *record) cpusPerTask() string {
	return strconv.Itoa(max(1, r.Request.Options.Slots()/r.taskCount()))
}

func (r *record) waitStatus() string {
	code, signal := r.exit()
	return strconv.Itoa(code<<8 | signal)
}

func (r *record) stdout() string {
	output, _ := r.files()
	return orNull(output)
}

func (r *record) stderr() string {
	_, errors := r.files()
	return orNull(errors)
}

func directive(name string) func(*record) string {
	return func(r *record) string { return orNull(r.script().Value(name)) }
}

var queueFields = sync.OnceValue(func() []field[*record] {
	type job = *record
	fixed := constant[job]
	cpus := func(r job) string { return strconv.Itoa(r.CPUs) }
	return []field[job]{
		{'i', "jobarrayid", "JOBID", job.id},
		{'A', "jobid", "JOBID", job.rawID},
		{'F', "arrayjobid", "ARRAY_JOB_ID", func(r job) string { return r.Ref.Job.String() }},
		{'K', "arraytaskid", "ARRAY_TASK_ID", func(r job) string { return cmp.Or(r.tasks(), "N/A") }},
		{'j', "name", "NAME", func(r job) string { return r.Name }},
		{'u', "username", "USER", job.user},
		{'U', "userid", "UID", func(job) string { return self().uid }},
		{'g', "groupname", "GROUP", func(job) string { return groupName() }},
		{'G', "groupid", "GROUP", func(job) string { return self().gid }},
		{'a', "account", "ACCOUNT", func(r job) string { return orNull(r.Account) }},
		{'P', "partition", "PARTITION", job.partition},
		{'q', "qos", "QOS", job.qos},
		{'t', "statecompact", "ST", func(r job) string { return r.state().code }},
		{'T', "state", "STATE", func(r job) string { return r.state().name }},
		{'r', "reason", "REASON", job.reason},
		{'R', "reasonlist", "NODELIST(REASON)", job.reasonOrNode},
		{'N', "nodelist", "NODELIST", job.node},
		{'B', "batchhost", "EXEC_HOST", func(r job) string { return cmp.Or(r.Node, "n/a") }},
		{'n', "reqnodes", "REQ_NODES", func(r job) string { return r.Request.Options.Node }},
		{'x', "excnodes", "EXC_NODES", func(r job) string { return text.Ranges(r.Request.Options.Exclude) }},
		{'Y', "schednodes", "SCHEDNODES", fixed("(null)")},
		{'D', "numnodes", "NODES", job.nodes},
		{'C', "numcpus", "CPUS", cpus},
		{'c', "mincpus", "MIN_CPUS", job.cpusPerNode},
		{'m', "minmemory", "MIN_MEMORY", job.memory},
		{'d', "mintmpdisk", "MIN_TMP_DISK", fixed("0")},
		{'b', "tres-per-node gres", "TRES_PER_NODE", job.gres},
		{'f', "feature", "FEATURES", job.features},
		{'M', "timeused", "TIME", func(r job) string { return shortClock(r.elapsed()) }},
		{'l', "timelimit", "TIME_LIMIT", func(r job) string { return limit(r.Request.Options.Time, shortClock) }},
		{'L', "timeleft", "TIME_LEFT", func(r job) string {
			return limit(r.Request.Options.Time, func(d time.Duration) string {
				return shortClock(max(0, d-r.elapsed().Truncate(time.Second)))
			})
		}},
		{'V', "submittime", "SUBMIT_TIME", func(r job) string { return stamp(r.Submitted, "N/A") }},
		{'S', "starttime", "START_TIME", func(r job) string { return stamp(cmp.Or(r.Started, r.Start), "N/A") }},
		{'e', "endtime", "END_TIME", func(r job) string { return stamp(r.expectedEnd(), "N/A") }},
		{'Q', "prioritylong", "PRIORITY", func(r job) string { return strconv.Itoa(r.priority()) }},
		{'p', "priority", "PRIORITY", func(r job) string { return fmt.Sprintf("%.14f", float64(r.priority())/math.MaxUint32) }},
		{'y', "nice", "NICE", fixed("0")},
		{'E', "dependency", "DEPENDENCY", func(r job) string { return orNull(r.script().Dependency) }},
		{'k', "comment", "COMMENT", directive("comment")},
		{'v', "reservation", "RESERVATION", directive("reservation")},
		{'w', "wckey", "WCKEY", directive("wckey")},
		{'W', "licenses", "LICENSES", directive("licenses")},
		{'o', "command", "COMMAND", func(r job) string { return orNull(r.command()) }},
		{'Z', "workdir", "WORK_DIR", job.workDir},
		{'h', "oversubscribe", "OVER_SUBSCRIBE", func(r job) string {
			return map[bool]string{true: "NO", false: "OK"}[r.Request.Options.Exclusive]
		}},
		{'z', "sct", "S:C:T", fixed("*:*:*")},
		{'H', "sockets", "SOCKETS_PER_NODE", fixed("*")},
		{'I', "cores", "CORES_PER_SOCKET", fixed("*")},
		{'J', "threads", "THREADS_PER_CORE", fixed("*")},
		{'O', "contiguous", "CONTIGUOUS", fixed("0")},
		{'X', "corespec", "CORE_SPEC", fixed("N/A")},
		{0, "numtasks", "TASKS", func(r job) string { return strconv.Itoa(r.taskCount()) }},
		{0, "cpus-per-task", "CPUS_PER_TASK", job.cpusPerTask},
		{0, "tres-alloc tres", "TRES_ALLOC", func(r job) string { return r.tres(false) }},
		{0, "tres-per-job", "TRES_PER_JOB", fixed("N/A")},
		{0, "exit_code", "EXIT_CODE", job.waitStatus},
		{0, "restartcnt", "RESTART_COUNT", func(r job) string { return strconv.Itoa(r.Attempt - 1) }},
		{0, "pendingtime", "PENDING_TIME", func(r job) string { return seconds(cmp.Or(r.Started, r.now).Sub(r.Submitted)) }},
		{0, "eligibletime", "ELIGIBLE_TIME", func(r job) string { return stamp(r.Submitted, "N/A") }},
		{0, "cluster", "CLUSTER", fixed(sbatch.Partition)},
		{0, "stdin", "STDIN", fixed(os.DevNull)},
		{0, "stdout", "STDOUT", job.stdout},
		{0, "stderr", "STDERR", job.stderr},
	}
})

func seconds(d time.Duration) string { return strconv.FormatInt(int64(d/time.Second), 10) }
