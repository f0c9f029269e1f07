package cli

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

func (a streamCommands) forwardCommand() *cobra.Command {
	cmd := a.command("forward ID [[LOCAL:]REMOTE...]", "Forward a job's port to this machine, and print its URL",
		1, unlimited, a.forward)
	addHelp(cmd, "It lasts until the job ends, or until Ctrl-C, which leaves the job running.",
		"Without a port, it forwards the job's own --port.")
	return cmd
}

func (a streamCommands) forward(ctx context.Context, args []string) error {
	var ports []job.Port
	for _, arg := range args[1:] {
		port, err := job.ParsePort(arg)
		if err != nil {
			return wire.Invalid.Wrap(err)
		}
		ports = append(ports, port)
	}
	detail, err := jobCommands(a).jobDetail(ctx, args[0])
	if len(ports) == 0 {
		ports = detail.Ports
	}
	switch ref := detail.Ref; {
	case err != nil:
		return err
	case detail.State.Ended():
		return fmt.Errorf("job %s %s, so it has no port to forward", ref, detail.State.Past())
	case detail.Executor == route.Slurm:
		return fmt.Errorf("job %s runs on a cluster's compute node, where hecate has no agent", ref)
	case len(ports) == 0:
		return wire.Invalid.Errorf("job %s has no --port; name the port that it listens on, as in `hecate forward %[1]s 6006`",
			ref)
	case detail.State == job.Queued && detail.Tasks == nil:
		notice("waiting for job %s to start: %s", ref, detail.Reason)
	}
	if err := client.CheckPorts(ports); err != nil {
		return err
	}
	last, err := a.client.Forward(ctx, detail.Ref, ports, func(_ clientapi.Job, all []client.Forwarded) {
		for _, f := range all {
			_ = printLine(f.URL) // the forward is of use even if nobody reads this
		}
	})
	if err == nil {
		notice("job %s %s", last.Ref, last.State.Past())
	}
	return err
}

// forwardForRun forwards the ports of the job that `run` shows. A failure to do so leaves the job running.
func (a streamCommands) forwardForRun(ctx context.Context, j clientapi.Job) {
	runtime.SetDefaultGOMAXPROCS()
	_, err := a.client.Forward(ctx, j.Ref, j.Ports, func(running clientapi.Job, all []client.Forwarded) {
		for _, f := range all {
			notice("%s", f.Describe(running))
		}
	})
	if err != nil && ctx.Err() == nil {
		notice("%v", err)
	}
}
