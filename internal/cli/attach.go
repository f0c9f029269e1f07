package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
)

func (a streamCommands) attachCommand() *cobra.Command {
	cmd := a.command("attach ID", "Open the terminal of a job that runs in tmux", 1, 1, a.attach)
	addHelp(cmd, "Ctrl-] detaches, and the job keeps running. Its --port is forwarded meanwhile.")
	return cmd
}

func (a streamCommands) attach(ctx context.Context, args []string) error {
	ref, err := parseRef(args[0])
	if err != nil {
		return err
	}
	return a.client.Attach(ctx, ref)
}

// attachWhenRunning waits for a job to start, and attaches to it. It returns the job's state after the session.
func (a streamCommands) attachWhenRunning(ctx context.Context, ref job.Ref) (clientapi.Job, error) {
	last, err := a.client.AwaitStart(ctx, ref, func(j clientapi.Job) { status.set(describe.Why(j, a.client.Now())) })
	if status.clear(); err != nil || last.State.Ended() {
		return last, err
	}
	attachErr := a.client.Attach(ctx, ref)
	// When the job ends, its session closes a moment before its result arrives.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	now, err := a.client.Wait(brief, ref)
	if err == nil {
		return now, nil
	}
	if now.State.Ended() || now.Stopping { // its results are on their way
		return a.client.Wait(ctx, ref)
	}
	return last, attachErr
}
