package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
)

func (a onCallCommands) execCommand() *cobra.Command {
	var request clientapi.ExecRequest
	var cmd *cobra.Command
	cmd = a.command("exec [--timeout TIME] NODES -- CMD...", "Run a command on many nodes at once, outside the queue",
		2, unlimited, func(ctx context.Context, args []string) error {
			nodes, argv, err := splitExecArgs(cmd, args)
			if err != nil {
				return err
			}
			request.Nodes, request.Argv = nodes, argv
			return a.exec(ctx, request)
		})
	addHelp(cmd, "NODES is all, or names and ranges such as n[01-40]. Drained nodes run the command too.",
		"Identical outputs are shown once. A command of one word is a line for sh.",
		"It exits with 1 unless the command succeeded everywhere.")
	// Without --, flag parsing stops at the nodes, so that the command keeps its own flags.
	cmd.Flags().SetInterspersed(slices.Contains(a.args, "--"))
	durationFlag(cmd, &request.Timeout, "timeout", "kill it after this `TIME` (default 30s)")
	return a.withJSON(cmd)
}

// splitExecArgs separates the nodes from the command: at --, or else after the first argument.
func splitExecArgs(cmd *cobra.Command, args []string) (nodes, argv []string, err error) {
	split := cmd.ArgsLenAtDash()
	if split == 0 || split == len(args) {
		return nil, nil, wire.Invalid.Errorf("name the nodes before --, and the command after it; usage: %s", cmd.UseLine())
	}
	if split < 0 {
		split = 1
	}
	nodes, err = expandNodesOrAll(args[:split])
	return nodes, args[split:], err
}

func (a onCallCommands) exec(ctx context.Context, request clientapi.ExecRequest) error {
	results, err := a.client.Exec(ctx, request, func(answered int) {
		status.set(fmt.Sprintf("%d have answered", answered))
	})
	status.clear()
	if err != nil {
		return err
	}
	groups := describe.Group(results)
	if a.json {
		slices.SortFunc(results, func(a, b clientapi.Executed) int { return strings.Compare(a.Node, b.Node) })
		err = printJSON(jsonout.Map(results, jsonout.ExecutedOf))
	} else {
		err = printExecGroups(groups)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(groups, func(g describe.Alike) bool { return !g.Succeeded() }) {
		return Exit(1)
	}
	return nil
}

// printExecGroups prints the output of each group of nodes that gave the same result.
func printExecGroups(groups []describe.Alike) error {
	for _, g := range groups {
		if err := printLine("== " + g.Title()); err != nil {
			return err
		}
		if err := writeOutput(os.Stdout, g.Stdout); err != nil {
			return err
		}
		if err := writeOutput(os.Stderr, g.Stderr); err != nil {
			return err
		}
	}
	return nil
}

// writeOutput writes a command's output, and adds a final newline if it lacks one.
func writeOutput(file *os.File, output []byte) error {
	if len(output) > 0 && output[len(output)-1] != '\n' {
		output = append(output, '\n')
	}
	out := newOutputWriter(file)
	defer out.close()
	return out.write(output)
}
