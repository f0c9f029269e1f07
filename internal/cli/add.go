package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
)

// parallelAdds is how many machines are added at once with --yes. Without it they are added one by one, since each
// may need a prompt for its host key.
const parallelAdds = 8

// adder holds the state of one `hecate add`.
type adder struct {
	*app
	asker
	name string
}

func (a nodeCommands) addCommand() *cobra.Command {
	add := &adder{app: a.app, asker: newAsker()}
	cmd := a.command("add [--yes] [--name N] TARGET...", "Add machines to the swarm, installing the agent there",
		1, unlimited, add.addAll)
	addHelp(cmd, "TARGET is a discovered name, an ssh alias or [user@]host[:port], or a range such as n[01-40].",
		"It returns when the node is ready.")
	cmd.Flags().BoolVarP(&add.yes, "yes", "y", false, "accept a new host key without asking (never a changed one)")
	cmd.Flags().StringVar(&add.name, "name", "", "the node's `NAME` (default: the host's)")
	return a.withJSON(cmd)
}

// addAll tries every target, even after one has failed.
func (a *adder) addAll(ctx context.Context, patterns []string) error {
	targets, err := expandNodes(patterns)
	if err != nil {
		return err
	}
	if a.name != "" && len(targets) > 1 {
		return wire.Invalid.Errorf("--name takes one target, not %d", len(targets))
	}
	limit := 1
	if a.yes {
		limit = parallelAdds
	}
	var group errgroup.Group
	group.SetLimit(limit)
	nodes := make([]*clientapi.NodeDetail, len(targets))
	failures := make([]error, len(targets))
	for i, target := range targets {
		group.Go(func() error {
			nodes[i], failures[i] = a.addOne(ctx, target)
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	if a.json {
		added := slices.DeleteFunc(nodes, func(n *clientapi.NodeDetail) bool { return n == nil })
		rows := jsonout.Map(added, func(n *clientapi.NodeDetail) jsonout.Node { return jsonout.NodeOf(*n, a.client.Now()) })
		failures = append(failures, printJSON(rows))
	}
	return errors.Join(failures...)
}

func (a *adder) addOne(ctx context.Context, target string) (*clientapi.NodeDetail, error) {
	candidate, err := client.Ask(ctx, a.client, clientapi.Scout, clientapi.ScoutRequest{Target: target, Name: a.name})
	if err != nil {
		return nil, err
	}
	if !a.trusts(ctx, candidate, "add") {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s was not added; --yes accepts its key without asking", candidate.Name))
	}
	var node *clientapi.NodeDetail
	err = a.client.Add(ctx, candidate, func(p clientapi.Progress) {
		node = p.Node
		printProgress(candidate.Name)(p)
	})
	return node, err
}

// printProgress returns a function that prints each step of adding a node.
func printProgress(name string) func(clientapi.Progress) {
	return func(p clientapi.Progress) {
		if p.Step != "" {
			notice("%s: %s", name, p.Step)
		}
		switch node := p.Node; {
		case node == nil:
		case node.Tier == "":
			notice("%s is %s: %s", node.Name, node.State, node.Reason)
		default:
			notice("%s is %s: %s, tier %s", node.Name, node.State, describe.Machine(node.Profile.Host),
				describe.TierInWords(node.Tier, node.Understated))
		}
		if p.Warning != "" {
			notice("warning: %s", p.Warning)
		}
	}
}

func (a nodeCommands) loginCommand() *cobra.Command {
	cmd := a.command("login NODE", "Log in to a node that asks for a password or a second factor", 1, 1, a.login)
	addHelp(cmd, "Run it in a terminal, where ssh can prompt.",
		"The connection stays open for the coordinator, until the link is lost or `hecate stop`.")
	return cmd
}

func (a nodeCommands) login(ctx context.Context, args []string) error {
	return a.client.Login(ctx, args[0], printProgress(args[0]))
}
