package cli

import (
	"cmp"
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

func (a *app) execCommand() *cobra.Command {
	var request clientapi.ExecRequest
	var cmd *cobra.Command
	cmd = a.command("exec [--timeout TIME] NODES -- CMD...", "Run a command on many nodes at once, outside the queue", 2, -1, func(ctx context.Context, args []string) (err error) {
		split := cmd.ArgsLenAtDash()
		if split < 0 {
			split = 1
		} else if split == 0 || split == len(args) {
			return wire.Invalid.Errorf("name the nodes before --, and the command after it; usage: %s", cmd.UseLine())
		}
		if request.Nodes, err = expandAll(args[:split]); err != nil {
			return err
		}
		request.Argv = args[split:]
		return a.exec(ctx, request)
	})
	// Without a --, flags end at the nodes, so that the command's own are left to it.
	cmd.Flags().SetInterspersed(slices.Contains(a.args, "--"))
	cmd.Long = cmd.Short + ".\nNODES is all, or names and ranges such as n[01-40]; drained ones run it too. Like outputs are shown once.\n" +
		"A command of one word is a line for sh. It exits with 1 unless the command succeeded everywhere."
	durationFlag(cmd, &request.Timeout, "timeout", "kill it after this `TIME` (default 30s)")
	return a.withJSON(cmd)
}

func (a *app) exec(ctx context.Context, request clientapi.ExecRequest) error {
	results, err := a.client.Exec(ctx, request, func(answered int) { status.set(fmt.Sprintf("%d have answered", answered)) })
	if status.set(""); err != nil {
		return err
	}
	groups := describe.Group(results)
	if a.json {
		slices.SortFunc(results, func(a, b clientapi.Executed) int { return strings.Compare(a.Node, b.Node) })
		err = printJSON(jsonout.Map(results, jsonout.ExecutedOf))
	} else {
		err = printGroups(groups)
	}
	if slices.ContainsFunc(groups, func(g describe.Alike) bool { return !g.Succeeded() }) {
		return cmp.Or(err, error(Exit(1)))
	}
	return err
}

func printGroups(groups []describe.Alike) error {
	for _, g := range groups {
		if err := cmp.Or(printLine("== "+g.Title()), printWhole(os.Stdout, g.Stdout), printWhole(os.Stderr, g.Stderr)); err != nil {
			return err
		}
	}
	return nil
}

// printWhole prints a command's output, and ends its last line.
func printWhole(to *os.File, output []byte) error {
	if len(output) > 0 && output[len(output)-1] != '\n' {
		output = append(output, '\n')
	}
	out := newOutlet(to)
	defer out.close()
	return out.write(output)
}
