package slurm

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
)

// State is a job's, by Slurm's name for it.
type State string

// The endings. Any other state is on the way to one.
const (
	Completed   State = "COMPLETED"
	Failed      State = "FAILED"
	Cancelled   State = "CANCELLED"
	Timeout     State = "TIMEOUT"
	Deadline    State = "DEADLINE"
	OutOfMemory State = "OUT_OF_MEMORY"
	NodeFail    State = "NODE_FAIL"
	BootFail    State = "BOOT_FAIL"
	Preempted   State = "PREEMPTED"
)

// Ended reports whether it is an ending.
func (s State) Ended() bool {
	switch s {
	case Completed, Failed, Cancelled, Timeout, Deadline, OutOfMemory, NodeFail, BootFail, Preempted:
		return true
	default:
		return false
	}
}

// Entry is a job, or a task of an array, in Slurm's queue.
type Entry struct {
	// Job is an array's id for all of its tasks. Index is empty for a plain job.
	Job, Index string
	State      State
	Reason     string
	// Start is when it began or probably will, or zero.
	Start time.Time
	// Script is the path that it was submitted by.
	Script string
}

// Queue lists all of this user's jobs that Slurm still remembers, with one call.
func (c Client) Queue(ctx context.Context) ([]Entry, error) {
	out, err := c.output(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--user="+strconv.Itoa(os.Getuid()), "--format=%F|%K|%T|%S|%r|%o")
	return parseQueue(out), err
}

func parseQueue(out string) (all []Entry) {
	for line := range strings.Lines(out) {
		f := strings.SplitN(strings.TrimRight(line, "\n"), "|", 6)
		if len(f) < 6 {
			continue
		}
		e := Entry{Job: f[0], Index: strings.TrimPrefix(f[1], "N/A"), State: State(f[2]), Reason: f[4], Script: f[5]}
		if seconds, err := strconv.ParseInt(f[3], 10, 64); err == nil {
			e.Start = time.Unix(seconds, 0)
		}
		all = append(all, e)
	}
	return all
}

// Accounted returns how a job that has left the queue ended, or "" where there is no accounting.
func (c Client) Accounted(ctx context.Context, id string) State {
	out, _ := c.output(ctx, "sacct", "--noheader", "--allocations", "--parsable2", "--format=State", "--jobs="+id)
	word, _, _ := strings.Cut(strings.TrimSpace(out), " ") // "CANCELLED by 1000"
	if state := State(word); state.Ended() {
		return state
	}
	return ""
}

// notices are what slurmstepd writes to a job's own output when it ends the job. The first that matches wins.
var notices = []struct {
	state   State
	pattern text.Pattern
}{
	{Timeout, text.NewPattern(`CANCELLED AT \S+ DUE TO TIME LIMIT`)},
	{Preempted, text.NewPattern(`CANCELLED AT \S+ DUE TO PREEMPTION`)},
	{NodeFail, text.NewPattern(`CANCELLED AT \S+ DUE TO NODE FAILURE`)},
	{OutOfMemory, text.NewPattern(`oom[-_]kill event|exceeded (real |virtual )?memory limit|Exceeded job memory limit`)},
	{Cancelled, text.NewPattern(`CANCELLED AT `)},
}

// Noticed returns why Slurm ended a job, going by what it wrote to the job's output, or "".
func Noticed(output []byte) State {
	for _, n := range notices {
		if n.pattern().Match(output) {
			return n.state
		}
	}
	return ""
}

// reasons puts Slurm's reasons for holding a job in plain words. The first that matches wins.
var reasons = []struct{ pattern, words string }{
	{`^(None|)$`, "its scheduler has not looked at it yet"},
	{`^Priority$`, "jobs of a higher priority are ahead of it"},
	{`^Resources$`, "it is next, and waits for nodes to come free"},
	{`^BeginTime$`, "its start time has not come"},
	{`^JobHeldUser$`, "it is held until you release it with scontrol"},
	{`^JobHeldAdmin$|held`, "it is held until an administrator releases it"},
	{`^JobArrayTaskLimit$`, "as many of its array run as may at once"},
	{`Reserved for maintenance`, "it would not end before a maintenance; a shorter --time might start"},
	{`^ReqNodeNotAvail|^NodeDown|^Nodes required`, "nodes that it needs are down, drained or reserved"},
	{`^Reservation`, "it waits for a reservation"},
	{`^Partition(Down|Inactive)`, "its partition is not up"},
	{`^PartitionTimeLimit`, "it asks for more time than its partition allows, so it will not start as it is"},
	{`^Partition|^BadConstraints`, "it asks for more than its partition has or allows, so it will not start as it is"},
	{`^Invalid(Account|QOS)|^(Account|QOS)NotAllowed`, "its account or QOS may not be used there"},
	{`PerJob`, "it asks for more than one job may have, so it will not start as it is"},
	{`^(QOS|Assoc|Max)`, "you or your account have reached a limit, and it waits for other jobs to end"},
	{`^Licenses`, "it waits for a licence"},
	{`^Dependency`, "it waits for another job"},
	{`^Prolog|^Cleaning`, "its nodes are being prepared"},
}

// Explain gives a reason in plain words, followed by Slurm's own.
func Explain(reason string) string {
	for _, r := range reasons {
		if matched, _ := regexp.MatchString(r.pattern, reason); matched {
			return r.words + " (" + reason + ")"
		}
	}
	return reason
}
