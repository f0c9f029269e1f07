package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/route"
)

func (a *app) runCommand() *cobra.Command {
	var flags jobFlags
	var attach bool
	cmd := flags.attach(a.command("run [JOB FLAGS] -- CMD...", "Run a job, show its output, and exit with its code", 1, -1,
		func(ctx context.Context, argv []string) error {
			if attach && !isTerminal(os.Stdin) {
				return wire.Invalid.Errorf("--attach needs a terminal")
			} else if attach {
				flags.settings = append(flags.settings, route.Setting{Key: "executor", Value: string(route.Tmux)})
			}
			return a.run(ctx, &flags, argv, attach)
		}))
	cmd.Long = cmd.Short + ".\n" + commandHelp + "\nCtrl-C cancels the job; a hang-up leaves it running."
	cmd.Flags().BoolVar(&attach, "attach", false, "run it in tmux, and attach")
	return cmd
}

func (a *app) run(interrupted context.Context, flags *jobFlags, argv []string, attach bool) error {
	receipt, err := a.submit(interrupted, flags, argv)
	if err != nil {
		return err
	}
	// From here on an interrupt must reach the job, not just this process.
	ctx, leave := context.WithCancelCause(context.WithoutCancel(interrupted))
	defer leave(nil)
	signal.Ignore(syscall.SIGPIPE)
	ref := receipt.Job.Ref
	if printDecision(receipt.Decision); receipt.Decision.Action == route.Reject {
		return ExitRejected
	}
	defer context.AfterFunc(interrupted, func() {
		if errors.Is(context.Cause(interrupted), errHangUp) {
			leave(errHangUp)
		} else if _, err := client.Ask(ctx, a.client, clientapi.Cancel, []job.Ref{ref}); err != nil {
			leave(err)
		}
	})()

	last, err := a.accompany(ctx, receipt.Job, attach)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errHangUp):
		return Exit(128 + syscall.SIGHUP)
	case cause != nil:
		return cause
	case errors.Is(err, syscall.EPIPE):
		notice("job %s goes on; `hecate cancel %[1]s` ends it", ref)
		return Exit(128 + syscall.SIGPIPE)
	case err != nil:
		return err
	case !last.State.Ended():
		notice("detached; job %s goes on, and `hecate attach %[1]s` returns to it", ref)
		return nil
	}
	return conclude(last)
}

// accompany shows a job until it has settled or the user has detached, and returns it as it is then.
func (a *app) accompany(ctx context.Context, j clientapi.Job, attach bool) (clientapi.Job, error) {
	ref := j.Ref
	if attach && j.Tasks == nil {
		if last, err := a.attachWhenRunning(ctx, ref); err != nil || !last.State.Ended() {
			return last, err
		}
	}
	defer status.set("")
	both, ctx := errgroup.WithContext(ctx)
	copyOutput := sync.OnceFunc(func() {
		both.Go(func() error {
			return a.copyOutput(ctx, j, clientapi.LogRequest{Ref: ref, Attempt: 1, Follow: true, Whole: true})
		})
	})
	var last clientapi.Job
	both.Go(func() (err error) {
		last, err = a.client.Follow(ctx, ref, func(now clientapi.Job) error {
			// A job that is over at once, and in silence, is spared the call.
			if now.Attempt > 1 || now.Tasks != nil || now.LogSize > 0 || now.State != job.Queued && now.State != job.Done {
				copyOutput()
			}
			return showProgress(now)
		})
		return err
	})
	err := both.Wait()
	return last, err
}

// conclude says how a job ended, unless its exit code says it all, and returns that code.
func conclude(j clientapi.Job) error {
	defer tellOfFiles(j)
	if j.Tasks != nil {
		notice("job %s %s: %s", j.Ref, j.State.Past(), describe.Why(j, time.Now()))
		return exitOf(j)
	}
	switch {
	case j.PlainExit:
	case j.State == job.Done:
		notice("job %s is done, but %s", j.Ref, j.Reason)
	default:
		notice("job %s %s", j.Ref, describe.Outcome(j))
	}
	return exitOf(j)
}

func tellOfFiles(j clientapi.Job) {
	for _, note := range j.Notes {
		notice("job %s: %s", j.Ref, note)
	}
}

// exitOf returns the exit status that stands for a job's ending, or nil for success.
func exitOf(j clientapi.Job) error {
	switch j.State {
	case job.Done:
		if j.ResultsWaiting {
			return ExitUndelivered
		}
		return nil
	case job.Rejected:
		return ExitRejected
	case job.Expired:
		return ExitTryLater
	case job.Timeout:
		return ExitTimeout
	case job.Lost:
		return ExitLost
	case job.Cancelled:
		return ExitCancelled
	default:
		if j.ExitCode == nil || *j.ExitCode < 1 || *j.ExitCode > 255 {
			return Exit(1)
		}
		return Exit(*j.ExitCode)
	}
}
