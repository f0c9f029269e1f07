package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/route"
)

func (a runCommands) runCommand() *cobra.Command {
	var flags jobFlags
	var attach bool
	cmd := a.command("run [JOB FLAGS] -- CMD...", "Run a job, show its output, and exit with its code", 1, unlimited,
		func(ctx context.Context, argv []string) error { return a.run(ctx, flags.draft(argv), attach) })
	addHelp(cmd, commandHelp, "Ctrl-C cancels the job; a hang-up leaves it running.")
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&attach, "attach", false, "run it in tmux, and attach")
	return cmd
}

// run submits a job and shows it until it ends. signalled is cancelled by the first signal.
func (a runCommands) run(signalled context.Context, draft client.Draft, attach bool) error {
	if attach && !draft.Shell {
		if !isTerminal(os.Stdin) {
			return wire.Invalid.Errorf("--attach needs a terminal")
		}
		draft.Flags = append(draft.Flags, route.Setting{Key: "executor", Value: string(route.Tmux)})
	}
	draft.Attended = true
	receipt, err := a.submit(signalled, draft)
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // a write to a closed pipe then returns EPIPE, which is reported below
	printDecision(receipt.Decision)
	if receipt.Decision.Action == route.Reject {
		return ExitRejected
	}
	ref := receipt.Job.Ref
	ctx, stop := a.cancelJobOnSignal(signalled, ref)
	defer stop()

	input := a.feed(ctx, signalled, receipt)
	last, err := a.present(ctx, signalled, receipt.Job, attach, draft.Shell)
	if errors.Is(err, syscall.EPIPE) && input.feeds {
		a.abandon(ctx, ref) // before its input stops, which would make it fail
	}
	whole, inputErr := input.stop()
	err = cmp.Or(err, inputErr)
	if err == nil && last.State.Ended() {
		resultCommands(a).deliverOthers(ctx, ref) // they are older, so they come first
		last, err = resultCommands(a).deliver(ctx, last)
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errHangUp):
		if input.feeds && !whole {
			a.abandon(ctx, ref)
		}
		return signalExit(syscall.SIGHUP)
	case cause != nil:
		return cause
	case errors.Is(err, syscall.EPIPE) && input.feeds: // it is a stage of a pipeline, and ends as one would
		return signalExit(syscall.SIGPIPE)
	case errors.Is(err, syscall.EPIPE):
		notice("job %s goes on; `hecate cancel %[1]s` ends it", ref)
		return signalExit(syscall.SIGPIPE)
	case wire.Rejected.Is(err): // the job could start only once this one had ended, when nobody wants it any more
		_, cancelErr := client.Ask(ctx, a.client, clientapi.Cancel, []job.Ref{ref})
		return errors.Join(err, cancelErr)
	case err != nil:
		return err
	case !last.State.Ended():
		notice("detached; job %s goes on, and `hecate attach %[1]s` returns to it", ref)
		return nil
	}
	a.printOutcome(last)
	printJobNotes(last)
	return jobExit(last)
}

// abandon cancels a job that is of no use without this process.
func (a runCommands) abandon(ctx context.Context, ref job.Ref) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = client.Ask(ctx, a.client, clientapi.Cancel, []job.Ref{ref}) // its keeper stops it anyway once its input is lost
}

// cancelJobOnSignal cancels the job when signalled is done, or at once if it is done already. The returned context
// stays alive, so that the caller sees the job end. It is cancelled only if the request to cancel fails, or by a
// hang-up, which leaves the job running.
func (a runCommands) cancelJobOnSignal(signalled context.Context, ref job.Ref) (ctx context.Context, stop func()) {
	ctx, abandon := context.WithCancelCause(context.WithoutCancel(signalled))
	unregister := context.AfterFunc(signalled, func() {
		if errors.Is(context.Cause(signalled), errHangUp) {
			abandon(errHangUp)
			return
		}
		if _, err := client.Ask(ctx, a.client, clientapi.Cancel, []job.Ref{ref}); err != nil {
			abandon(fmt.Errorf("%w; job %s may still run, and `hecate cancel %[2]s` ends it", err, ref))
		}
	})
	return ctx, func() {
		unregister()
		abandon(nil)
	}
}

// present attaches to a job or shows its output, until the job has settled or the user has detached. It returns the job's
// last state.
func (a runCommands) present(
	ctx, signalled context.Context, j clientapi.Job, attach, shell bool,
) (clientapi.Job, error) {
	if attach && j.Tasks == nil {
		last, err := streamCommands(a).attachWhenRunning(ctx, j.Ref)
		seen := shell && last.Work != nil && *last.Work > time.Second
		if err != nil || !last.State.Ended() || seen { // a shell's log would only repeat its screen
			return last, err
		}
	}
	return a.watch(ctx, signalled, j)
}

// watch shows a job's output and progress, and forwards its ports, until the job has settled.
func (a runCommands) watch(ctx, signalled context.Context, j clientapi.Job) (clientapi.Job, error) {
	defer status.clear()
	ctx, skip := context.WithCancelCause(ctx)
	defer skip(nil)
	group, ctx := errgroup.WithContext(ctx)
	if len(j.Ports) > 0 {
		group.Go(func() error {
			streamCommands(a).forwardForRun(ctx, j)
			return nil
		})
	}
	startCopying := sync.OnceFunc(func() {
		request := logRequest{clientapi.LogRequest{Ref: j.Ref, Attempt: 1, Follow: true, Whole: true}, client.AllRanks}
		group.Go(func() error { return streamCommands(a).copyOutput(ctx, j, request, j.Tasks != nil && j.Tasks.Grid) })
	})
	var last clientapi.Job
	group.Go(func() (err error) {
		last, err = a.client.Follow(ctx, j.Ref, func(now clientapi.Job) error {
			if mayHaveOutput(now) {
				startCopying()
			}
			a.showProgress(now)
			return nil
		})
		if last.Tasks != nil || last.LogSize > joblog.TailSize {
			context.AfterFunc(signalled, func() { time.AfterFunc(backlogTime, func() { skip(errSkipped) }) })
		}
		return err
	})
	err := group.Wait()
	if err != nil && errors.Is(context.Cause(ctx), errSkipped) {
		notice("job %s %s; `hecate logs %[1]s` prints the rest of its output", j.Ref, last.State.Past())
		err = ExitCancelled
	}
	return last, err
}

// backlogTime is how long the output of a job that has ended is still printed after a signal.
const backlogTime = time.Second

var errSkipped = errors.New("the rest of the output is skipped")

// mayHaveOutput is false for a job that has not started, or that has succeeded without output. That saves a short,
// silent job the call for its log.
func mayHaveOutput(j clientapi.Job) bool {
	return j.Attempt > 1 || j.Tasks != nil || j.LogSize > 0 || j.State != job.Queued && j.State != job.Done
}

// showProgress shows a job's transfers and builds, or an array's tasks, on the status line.
func (a runCommands) showProgress(j clientapi.Job) {
	if !j.Settled() && (j.Tasks != nil || j.Transfer != nil || j.Preparing) {
		status.set(describe.Why(j, a.client.Now()))
	} else {
		status.clear()
	}
}

// printOutcome says how a job ended.
func (a runCommands) printOutcome(j clientapi.Job) {
	switch {
	case j.Tasks != nil:
		notice("job %s %s: %s", j.Ref, j.State.Past(), describe.Why(j, a.client.Now()))
	case j.PlainExit: // the exit code is enough
	case j.State == job.Done:
		notice("job %s is done, but %s", j.Ref, j.Reason)
	default:
		notice("job %s %s", j.Ref, describe.Outcome(j))
	}
}

// printJobNotes says what happened to a job's files.
func printJobNotes(j clientapi.Job) {
	for _, note := range j.Notes {
		notice("job %s: %s", j.Ref, note)
	}
}
