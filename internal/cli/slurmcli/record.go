package slurmcli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"hecate/exec"
	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// state is a job's state in Slurm's terms.
type state struct{ name, code string }

var (
	pending     = state{"PENDING", "PD"}
	running     = state{"RUNNING", "R"}
	completing  = state{"COMPLETING", "CG"}
	completed   = state{"COMPLETED", "CD"}
	cancelled   = state{"CANCELLED", "CA"}
	failed      = state{"FAILED", "F"}
	timeout     = state{"TIMEOUT", "TO"}
	nodeFail    = state{"NODE_FAIL", "NF"}
	preempted   = state{"PREEMPTED", "PR"}
	deadline    = state{"DEADLINE", "DL"}
	outOfMemory = state{"OUT_OF_MEMORY", "OOM"}

	// allStates also has those that no job of hecate's is ever in, since a filter may name them.
	allStates = []state{
		pending, running, {"SUSPENDED", "S"}, completed, cancelled, failed, timeout, nodeFail, preempted, {"BOOT_FAIL", "BF"},
		deadline, outOfMemory, completing, {"CONFIGURING", "CF"}, {"RESIZING", "RS"},
		{"RESV_DEL_HOLD", "RD"}, {"REQUEUED", "RQ"},
		{"REQUEUE_FED", "RF"}, {"REQUEUE_HOLD", "RH"}, {"REVOKED", "RV"}, {"SIGNALING", "SI"}, {"SPECIAL_EXIT", "SE"},
		{"STAGE_OUT", "SO"}, {"STOPPED", "ST"},
	}
)

// minJobAge is how long squeue knows a job after its end. Engines take a job that it does not know for ended.
const minJobAge = 5 * time.Minute

// ever, as RecordQuery.Ended, selects all that the queue remembers.
const ever = time.Duration(math.MaxInt64)

// record is a job, a task or a group of waiting tasks, as Slurm would describe it.
type record struct {
	clientapi.Record
	now time.Time
}

// records returns what a query selects, in order of id.
func (c *command) records(ctx context.Context, q clientapi.RecordQuery) (all []*record, err error) {
	queue, err := c.queue()
	if err != nil {
		return nil, err
	}
	err = client.Each(ctx, queue, clientapi.Records, q, func(batch []clientapi.Record) error {
		for i := range batch {
			r := &record{batch[i], queue.Now()}
			if r.Unplaced.Len() == 1 && r.State.Ended() { // Slurm names such a task plainly
				r.Ref.Task, r.Unplaced = job.Task(r.Unplaced.Min()), nil
			}
			all = append(all, r)
		}
		return nil
	})
	order := func(a, b *record) int {
		return cmp.Or(cmp.Compare(a.Ref.Job, b.Ref.Job), cmp.Compare(a.firstTask(), b.firstTask()))
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b *record) bool { return order(a, b) == 0 }), err // two ids may name one task
}

func (r *record) firstTask() int64 {
	if len(r.Unplaced) > 0 {
		return r.Unplaced.Min()
	}
	return int64(r.Ref.Task)
}

// oneByOne gives each task of a group its own record.
func oneByOne(records []*record) (all []*record) {
	for _, r := range records {
		if len(r.Unplaced) == 0 {
			all = append(all, r)
		}
		for n := range r.Unplaced.All() {
			task := *r
			task.Ref.Task, task.Unplaced = job.Task(n), nil
			all = append(all, &task)
		}
	}
	return all
}

// finalState is state without COMPLETING, which accounting does not know.
func (r *record) finalState() state {
	if r.State == job.Failed && r.Result != nil {
		special := map[exec.Ending]state{exec.OutOfMemory: outOfMemory, exec.Preempted: preempted}
		if s, ok := special[r.Result.Ending]; ok {
			return s
		}
	}
	return map[job.State]state{
		job.Queued: pending, job.Running: running, job.Done: completed, job.Failed: failed, job.Timeout: timeout,
		job.Cancelled: cancelled, job.Lost: nodeFail, job.Rejected: failed, job.Expired: deadline,
	}[r.State]
}

func (r *record) state() state {
	if r.State.Ended() && r.Stopping {
		return completing
	}
	return r.finalState()
}

// tasks returns the record's task or tasks, as in "3" or "4-9%2", or "" if it is no array's.
func (r *record) tasks() string {
	switch {
	case len(r.Unplaced) > 0 && r.Request.Limit > 0:
		return r.Unplaced.String() + "%" + strconv.Itoa(r.Request.Limit)
	case len(r.Unplaced) > 0:
		return r.Unplaced.String()
	case r.Ref.Task != job.Whole:
		return strconv.FormatInt(int64(r.Ref.Task), 10)
	}
	return ""
}

func (r *record) id() string {
	if len(r.Unplaced) > 0 {
		return r.Ref.String() + "_[" + r.tasks() + "]"
	}
	return r.Ref.String()
}

func (r *record) rawID() string { return strconv.FormatInt(sbatch.RawID(r.Ref), 10) }

// script returns the job's directives, which are empty if it is not a batch script.
func (r *record) script() *sbatch.Slurm {
	if r.Script == nil {
		return &sbatch.Slurm{}
	}
	return r.Script.Slurm
}

func (r *record) partition() string { return cmp.Or(r.script().Partition(), sbatch.Partition) }

func (r *record) qos() string { return cmp.Or(r.script().Value("qos"), "normal") }

func (r *record) user() string {
	if r.Script != nil && r.Script.User != "" {
		return r.Script.User
	}
	return self().name
}

// account is who runs the command.
type account struct{ name, uid, gid string }

var self = sync.OnceValue(func() account {
	a := account{uid: strconv.Itoa(os.Getuid()), gid: strconv.Itoa(os.Getgid())}
	a.name = cmp.Or(os.Getenv("USER"), a.uid)
	if me, err := user.Current(); err == nil {
		a.name = me.Username
	}
	return a
})

func groupName() string {
	if group, err := user.LookupGroupId(self().gid); err == nil {
		return group.Name
	}
	return self().gid
}

// reason is hecate's for a job that waits, and otherwise Slurm's word.
func (r *record) reason() string {
	switch r.finalState() {
	case pending:
		return strings.ReplaceAll(r.Reason, "|", "/") // it may become a field of --parsable
	case failed:
		return "NonZeroExitCode"
	case timeout:
		return "TimeLimit"
	case outOfMemory:
		return "OutOfMemory"
	case nodeFail:
		return "NodeDown"
	}
	return "None"
}

// node lists the job's nodes in order of rank, as SLURM_JOB_NODELIST does. It is empty unless the job has started.
func (r *record) node() string {
	switch {
	case r.Started.IsZero():
		return ""
	case !slices.IsSorted(r.Gang.Nodes):
		return strings.Join(r.Gang.Nodes, ",")
	}
	return r.Where()
}

func (r *record) ended() time.Time {
	if r.State.Ended() {
		return r.Since
	}
	return time.Time{}
}

// expectedEnd is the end, or else the time at which the limit will be reached. It is zero if there is neither.
func (r *record) expectedEnd() time.Time {
	if limit := r.Request.Options.Time; r.State == job.Running && limit > 0 {
		return r.Started.Add(limit)
	}
	return r.ended()
}

func (r *record) elapsed() time.Duration {
	if r.Started.IsZero() {
		return 0
	}
	return max(0, cmp.Or(r.ended(), r.now).Sub(r.Started))
}

// exit returns the exit status and the signal. Slurm gives neither for a job that it has ended itself.
func (r *record) exit() (code, signal int) {
	switch state := r.finalState(); {
	case state == outOfMemory:
		return 0, 125
	case state == failed && r.Result == nil:
		return 1, 0
	case state != failed:
		return 0, 0
	case r.Result.Signal != "":
		return 0, r.Result.Code - 128
	}
	return r.Result.Code, 0
}

func (r *record) exitCode() string {
	code, signal := r.exit()
	return fmt.Sprint(code, ":", signal)
}

func (r *record) gpus() int { return route.Job{Options: r.Request.Options}.Resources().Cards }

func (r *record) nodeCount() int { return max(1, r.script().Nodes, r.Gang.Size) }

func (r *record) nodes() string { return strconv.Itoa(r.nodeCount()) }

func (r *record) cpusPerNode() string { return strconv.Itoa(r.CPUs / max(1, r.Request.Options.Nodes)) }

func (r *record) totalMemory() int64 { return r.Request.Options.Memory * int64(r.nodeCount()) }

// tres lists the job's resources on all its nodes, with billing first as in accounting or else last.
func (r *record) tres(accounting bool) string {
	cpus := strconv.Itoa(r.CPUs)
	items := []string{"cpu=" + cpus}
	if memory := r.totalMemory(); memory > 0 {
		items = append(items, "mem="+size(memory))
	}
	items = append(items, "node="+r.nodes(), "billing="+cpus)
	if r.gpus() > 0 {
		items = append(items, "gres/gpu="+strconv.Itoa(r.gpus()*r.nodeCount()))
	}
	if accounting {
		slices.Sort(items)
	}
	return strings.Join(items, ",")
}

// workDir is where the job runs, if that is known, or else where it was submitted.
func (r *record) workDir() string { return cmp.Or(r.Whereabouts.Dir, r.Request.Root, r.Request.Dir) }

// files returns the paths of the job's output and error files, or "" for a job that has none.
func (r *record) files() (output, errors string) {
	if r.Script == nil {
		return "", ""
	}
	run := sbatch.Run{Job: int64(r.Ref.Job), Name: r.Name, User: r.user(), Node: r.Node}
	if r.tasks() != "" {
		run.Task, run.Array = r.firstTask(), array.Range(r.firstTask(), r.firstTask())
	}
	output, errors = r.script().Files(run)
	return within(r.workDir(), output), within(r.workDir(), errors)
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (r *record) command() string {
	switch {
	case r.Script != nil && r.Script.Piped:
		return ""
	case r.Request.ScriptPath != "":
		return within(r.Request.Dir, r.Request.ScriptPath)
	}
	return r.Request.Command
}
