package slurmcli

import (
	"cmp"
	"context"
	"fmt"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/getopt"
)

const scancelOptions = `account/A= batch/b clusters|cluster/M= ctld full/f help hurry/H interactive/i me name|jobname/n=
	nodelist/w= partition/p= qos/q= quiet/Q reservation/R= sibling= signal/s= state/t= usage user/u=
	verbose/v version/V wckey=`

// linuxSignals holds the names of Linux's signals by number, which is how scripts for Slurm mean a number.
var linuxSignals = strings.Fields(`0 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
	STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH`)

func (c *command) scancel(ctx context.Context, args []string) error {
	f, _, operands, err := c.parse(getopt.NewSpec(scancelOptions), args, true)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "interactive", "sibling"); err != nil {
		return err
	}
	request, err := cancelRequest(f)
	if err != nil {
		return err
	}
	ids, bad := parseIDs(splitList(strings.Join(operands, ",")))
	if bad != "" {
		return c.errorf("Invalid job id %s", bad)
	}
	for ref, step := range ids.steps {
		if step != "batch" {
			return c.errorf("hecate cannot signal one step; name job %s", ref)
		}
		request.Signal.To = job.Leader
	}
	filters := strings.Fields("account me name nodelist partition qos reservation state user wckey")
	if len(ids.refs) == 0 && !slices.ContainsFunc(filters, f.has) {
		return c.errorf("No job identification provided")
	}
	records, err := c.toCancel(ctx, f, ids)
	if err != nil {
		return err
	}
	if request.Action == clientapi.End {
		if c.client.Queue.Parent != nil && len(ids.refs) > 0 && len(records) == 0 && !f.has("quiet") {
			c.warnf("nothing was cancelled; a job sees only itself, its array and the jobs that it has submitted")
		}
		return c.cancel(ctx, records)
	}
	return c.signal(ctx, request, records, ids, f.has("quiet"))
}

// cancelRequest returns what to do with each job.
func cancelRequest(f flags) (clientapi.ControlRequest, error) {
	typed := cmp.Or(f.last("signal"), "KILL")
	name := strings.TrimPrefix(strings.ToUpper(typed), "SIG")
	if n, err := strconv.Atoi(name); err == nil && n > 0 && n < len(linuxSignals) {
		name = linuxSignals[n]
	}
	signal := job.Signal{Name: name, To: job.Children}
	switch {
	case slices.Index(linuxSignals, name) < 1:
		return clientapi.ControlRequest{}, failure{"Unknown job signal: " + typed, 1}
	case name == "KILL":
		return clientapi.ControlRequest{Action: clientapi.End}, nil
	case f.has("full"):
		signal.To = job.Everyone
	case f.has("batch"):
		signal.To = job.Leader
	}
	return clientapi.ControlRequest{Action: clientapi.Signal, Signal: signal}, nil
}

func (c *command) toCancel(ctx context.Context, f flags, ids selection) ([]*record, error) {
	states, bad := parseStates(f.list("state"))
	if bad != "" {
		return nil, failure{"Invalid job state specified: " + bad + "\nValid job states are PENDING, RUNNING, and SUSPENDED", 1}
	}
	records, err := c.records(ctx, clientapi.RecordQuery{Refs: ids.refs, Names: f.list("name")})
	if err != nil {
		return nil, err
	}
	return c.filter(f, slices.DeleteFunc(ids.narrow(records), func(r *record) bool {
		return r.State.Ended() || len(states) > 0 && !slices.Contains(states, r.state())
	}))
}

// cancel ends the newest job first, and all of an array's tasks at once, so that none starts in a place that has come free.
func (c *command) cancel(ctx context.Context, records []*record) error {
	var requests []clientapi.ControlRequest
	for i, r := range records {
		if i == 0 || records[i-1].Ref.Job != r.Ref.Job {
			requests = append(requests, clientapi.ControlRequest{Ref: r.Ref.Job.Ref(), Action: clientapi.End})
		}
		if last := &requests[len(requests)-1]; r.Ref.Task != job.Whole {
			last.Tasks = last.Tasks.With(int64(r.Ref.Task))
		} else {
			last.Tasks = last.Tasks.Union(r.Unplaced)
		}
	}
	signal.Ignore(syscall.SIGTERM) // a job may cancel itself along with others
	for _, request := range slices.Backward(requests) {
		if _, err := ask(ctx, c, clientapi.Control, request); err != nil {
			return fmt.Errorf("Kill job error on job id %s: %w", request.Ref, err) //nolint:staticcheck // Slurm's words
		}
	}
	return nil
}

func (c *command) signal(
	ctx context.Context, request clientapi.ControlRequest, records []*record, ids selection, quiet bool,
) error {
	var problems []string
	for _, ref := range ids.refs {
		if !quiet && !slices.ContainsFunc(records, func(r *record) bool { return ref.Covers(r.Ref) }) {
			problems = append(problems, ref.String()+": Invalid job id specified")
		}
	}
	signal.Ignore(unix.SignalNum("SIG" + request.Signal.Name)) // this process may be among those that get it
	for _, r := range records {
		request.Ref = r.Ref
		if r.State == job.Queued && slices.Contains(ids.refs, r.Ref) && len(r.Unplaced) == 0 {
			problems = append(problems, r.id()+": Job is pending execution")
		} else if r.State == job.Running {
			if _, err := ask(ctx, c, clientapi.Control, request); err != nil && !wire.Ended.Is(err) {
				problems = append(problems, r.id()+": "+err.Error())
			}
		}
	}
	if len(problems) == 0 {
		return nil
	}
	const prefix = "scancel: error: Kill job error on job id "
	return failure{prefix + strings.Join(problems, "\n"+prefix), 1}
}
