package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"hecate/internal/api"
	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/wire"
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
			return a.run(ctx, flags.submission(argv), attach)
		}))
	cmd.Long = cmd.Short + ".\n" + commandHelp + "\nCtrl-C cancels the job; a hang-up leaves it running."
	cmd.Flags().BoolVar(&attach, "attach", false, "run it in tmux, and attach")
	return cmd
}

func (a *app) run(interrupted context.Context, sub api.Submission, attach bool) error {
	if _, err := a.client.Session(interrupted); err != nil {
		return err
	}
	// From here on an interrupt must reach the job, not just this process.
	ctx, leave := context.WithCancelCause(context.WithoutCancel(interrupted))
	defer leave(nil)
	signal.Ignore(syscall.SIGPIPE)
	receipt, err := client.Ask(ctx, a.client, api.Submit, sub)
	if err != nil {
		return err
	}
	ref := receipt.Job.Ref
	if printDecision(receipt.Decision); receipt.Job.State.Ended() {
		return exitOf(receipt.Job)
	}
	defer context.AfterFunc(interrupted, func() {
		if errors.Is(context.Cause(interrupted), errHangUp) {
			leave(errHangUp)
		} else if _, err := client.Ask(ctx, a.client, api.Cancel, []job.Ref{ref}); err != nil {
			leave(err)
		}
	})()

	last, err := a.accompany(ctx, ref, attach)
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
func (a *app) accompany(ctx context.Context, ref job.Ref, attach bool) (api.Job, error) {
	if attach {
		if last, err := a.attachWhenRunning(ctx, ref); err != nil || !last.State.Ended() {
			return last, err
		}
	}
	if err := a.copyLog(ctx, api.LogRequest{Ref: ref, Attempt: 1, Follow: true, Whole: true}); err != nil {
		return api.Job{}, err
	}
	return a.client.Wait(ctx, ref)
}

// conclude says how a job ended, unless its exit code says it all, and returns that code.
func conclude(j api.Job) error {
	if j.State != job.Done && (j.ExitCode == nil || j.Reason != "exit "+strconv.Itoa(*j.ExitCode)) {
		notice("job %s %s", j.Ref, outcome(j))
	} else if j.State == job.Done && !strings.HasPrefix(j.Reason, "[") {
		notice("job %s is done, but %s", j.Ref, j.Reason)
	}
	return exitOf(j)
}

func outcome(j api.Job) string {
	if rest, ok := strings.CutPrefix(j.Reason, string(j.State)); ok {
		return j.State.Past() + rest
	}
	return j.State.Past() + ": " + j.Reason
}

// exitOf returns the exit status that stands for a job's ending, or nil for success.
func exitOf(j api.Job) error {
	switch j.State {
	case job.Done:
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
