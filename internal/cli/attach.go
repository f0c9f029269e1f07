package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := a.command("attach ID", "Open the terminal of a job that runs in tmux", 1, 1, a.attach)
	addHelp(cmd, "Ctrl-] detaches, and the job keeps running.")
	return cmd
}

func (a *app) attach(ctx context.Context, args []string) error {
	ref, err := parseRef(args[0])
	if err != nil {
		return err
	}
	return a.client.Attach(ctx, ref)
}

// errJobRunning stops attachWhenRunning from following the job any further.
var errJobRunning = errors.New("the job is running")

// attachWhenRunning waits for a job to start, and attaches to it. It returns the job's state after the session.
func (a *app) attachWhenRunning(ctx context.Context, ref job.Ref) (clientapi.Job, error) {
	last, err := a.client.Follow(ctx, ref, func(j clientapi.Job) error {
		if j.State == job.Running {
			return errJobRunning
		}
		return nil
	})
	if !errors.Is(err, errJobRunning) {
		return last, err
	}
	attachErr := a.client.Attach(ctx, ref)
	// When the job ends, its session closes a moment before its result arrives.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if ended, err := a.client.Wait(ctx, ref); err == nil {
		return ended, nil
	}
	return last, attachErr
}
