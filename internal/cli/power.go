package cli

import (
	"context"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

func (a nodeCommands) wakeCommand() *cobra.Command {
	return a.command("wake NODE...", "Start nodes that are off, and wait until they are ready", 1, unlimited,
		func(ctx context.Context, args []string) error { return a.setPower(ctx, args, clientapi.PowerOn) })
}

func (a nodeCommands) sleepCommand() *cobra.Command {
	return a.command("sleep NODE...", "Stop nodes that nobody is using", 1, unlimited,
		func(ctx context.Context, args []string) error { return a.setPower(ctx, args, clientapi.PowerOff) })
}

func (a nodeCommands) setPower(ctx context.Context, patterns []string, to clientapi.Power) error {
	nodes, err := expandNodes(patterns)
	if err != nil {
		return err
	}
	status.set("turning " + text.Ranges(nodes) + " " + string(to))
	_, err = client.Ask(ctx, a.client, clientapi.SetPower, clientapi.PowerRequest{Nodes: nodes, On: to == clientapi.PowerOn})
	if status.clear(); err == nil {
		notice("%s is %s", text.Ranges(nodes), to)
	}
	return err
}
