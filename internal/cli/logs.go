package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

// logRequest asks for a job's output, and for that of one rank if the job has several.
type logRequest struct {
	clientapi.LogRequest
	rank int
}

func (a streamCommands) logsCommand() *cobra.Command {
	request := logRequest{rank: client.AllRanks}
	cmd := a.command("logs [-f] ID", "Print a job's output", 1, 1,
		func(ctx context.Context, args []string) error { return a.logs(ctx, args[0], request) })
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "keep printing until the job has ended")
	cmd.Flags().IntVar(&request.Attempt, "attempt", 0, "the output of attempt `N` (default: the latest)")
	cmd.Flags().Func("rank", "only the output of rank `N`, of a job with --nodes or --mpi", func(value string) error {
		rank, err := strconv.ParseUint(value, 10, 30)
		request.rank = int(rank)
		return errors.Unwrap(err)
	})
	return cmd
}

func (a streamCommands) logs(ctx context.Context, id string, request logRequest) error {
	ref, err := parseRef(id)
	if err != nil {
		return err
	}
	j, err := client.Ask(ctx, a.client, clientapi.Follow, ref)
	if err != nil {
		return err
	}
	if size := max(1, j.Gang.Ranks); request.rank >= size && (j.Gang.Ranks > 0 || !j.Gang.MPI) {
		return wire.Invalid.Errorf("job %s has %s, numbered from 0", ref, text.Count(size, "rank"))
	}
	if j.Tasks != nil && j.Tasks.Counts[job.Running] > 0 && !request.Follow {
		defer notice("this leaves out the tasks that still run; `hecate logs %s_N` prints one's output so far", ref)
	}
	if j.Params != nil {
		notice("task %s (%s):", ref, describe.Params(j.Params))
	}
	request.Ref = ref
	return a.copyOutput(ctx, j, request, true)
}

// copyOutput is printOutput, except that it returns soon after ctx ends even if nobody reads the output.
func (a streamCommands) copyOutput(ctx context.Context, j clientapi.Job, request logRequest, headers bool) error {
	printed := make(chan error, 1)
	go func() { printed <- a.printOutput(ctx, j, request, headers) }()
	defer context.AfterFunc(ctx, func() {
		time.Sleep(250 * time.Millisecond) // for a terminal's colours to be reset
		printed <- ctx.Err()
	})()
	return <-printed
}

// printOutput prints a job's output. For an array it prints each task's output when that task ends, so that the
// outputs of different tasks do not mix. With headers, a notice before each gives the task's values.
func (a streamCommands) printOutput(ctx context.Context, j clientapi.Job, request logRequest, headers bool) error {
	if j.Tasks == nil {
		return a.copyLog(ctx, j, request)
	}
	ended := clientapi.EndedRequest{Job: j.Ref.Job, Follow: request.Follow}
	return a.client.Ended(ctx, ended, func(task clientapi.Job, log []clientapi.LogPart) (err error) {
		name := task.Ref.String()
		if task.Params != nil {
			name += " (" + describe.Params(task.Params) + ")"
		}
		if headers && task.Params != nil && task.LogSize > 0 {
			notice("task %s:", name)
		}
		if log != nil {
			err = writeLog(log)
		} else if task.LogSize > 0 {
			whole := request.Whole // it takes effect only together with Follow
			own := clientapi.LogRequest{Ref: task.Ref, Attempt: task.Attempt, Follow: whole, Whole: whole}
			err = a.copyLog(ctx, task, logRequest{own, request.rank})
		}
		if task.State != job.Done && task.State != job.Cancelled {
			notice("task %s %s", name, describe.Outcome(task))
		}
		return err
	})
}

// copyLog prints the output of a single job or task, with a notice at the start of each further attempt.
func (a streamCommands) copyLog(ctx context.Context, j clientapi.Job, request logRequest) error {
	out := newLogWriter()
	defer out.close()
	attempt := request.Attempt
	return a.client.LogOf(ctx, j.Gang, request.rank, request.LogRequest, func(part clientapi.LogPart) error {
		if attempt != 0 && part.Attempt > attempt {
			notice("job %s, attempt %d", request.Ref, part.Attempt)
		}
		attempt = max(attempt, part.Attempt)
		if part.Notice != "" {
			notice("%s", part.Notice)
		}
		defer joblog.Release(part.Chunks)
		return out.write(part)
	})
}

func writeLog(parts []clientapi.LogPart) error {
	out := newLogWriter()
	defer out.close()
	for _, part := range parts {
		if err := out.write(part); err != nil {
			return err
		}
	}
	return nil
}
