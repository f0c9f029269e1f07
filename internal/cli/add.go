package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

// addsAtOnce is how many machines of a range are added side by side.
const addsAtOnce = 8

// adder adds machines: one at a time if it has to ask about their host keys.
type adder struct {
	*app
	yes   bool
	name  string
	stdin *bufio.Reader
}

func (a *app) addCommand() *cobra.Command {
	add := &adder{app: a, stdin: bufio.NewReader(os.Stdin)}
	cmd := a.command("add [--yes] [--name N] TARGET...", "Add machines to the swarm, installing the agent there", 1, -1, add.all)
	cmd.Long = cmd.Short + ".\nTARGET is a discovered name, an ssh alias or [user@]host[:port], or a range such as n[01-40].\nIt returns when the node is ready."
	cmd.Flags().BoolVarP(&add.yes, "yes", "y", false, "accept a new host key without asking (never a changed one)")
	cmd.Flags().StringVar(&add.name, "name", "", "the node's `NAME` (default: the host's)")
	return a.withJSON(cmd)
}

func (a *adder) all(ctx context.Context, patterns []string) error {
	targets, err := expand(patterns)
	if err != nil {
		return err
	} else if a.name != "" && len(targets) > 1 {
		return wire.Invalid.Errorf("--name takes one target, not %d", len(targets))
	}
	var group errgroup.Group
	if group.SetLimit(1); a.yes {
		group.SetLimit(addsAtOnce)
	}
	added, failures := make([]*clientapi.NodeDetail, len(targets)), make([]error, len(targets))
	for i, target := range targets {
		group.Go(func() error {
			added[i], failures[i] = a.one(ctx, target)
			return nil
		})
	}
	err = errors.Join(append(failures, group.Wait())...)
	if added = slices.DeleteFunc(added, func(n *clientapi.NodeDetail) bool { return n == nil }); a.json {
		return errors.Join(err, printJSON(jsonout.Map(added, func(n *clientapi.NodeDetail) jsonout.Node { return jsonout.NodeOf(*n) })))
	}
	return err
}

func (a *adder) one(ctx context.Context, target string) (*clientapi.NodeDetail, error) {
	candidate, err := client.Ask(ctx, a.client, clientapi.Scout, clientapi.ScoutRequest{Target: target, Name: a.name})
	if err != nil {
		return nil, err
	}
	if !candidate.Key.Known {
		notice("%s has the %s key %s", candidate.Target, candidate.Key.Type, candidate.Key.Fingerprint)
		if !a.yes && !confirm(ctx, a.stdin, "Trust it and add "+candidate.Name+"? [y/N] ") {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s was not added; --yes accepts its key without asking", candidate.Name))
		}
	}
	return a.awaitReady(ctx, candidate)
}

// confirm asks on stderr, and reports whether the answer was yes.
func confirm(ctx context.Context, stdin *bufio.Reader, question string) bool {
	fmt.Fprint(os.Stderr, text.Clean(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := stdin.ReadString('\n')
		answer <- line
	}()
	line := ""
	select {
	case line = <-answer:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") || !isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr)
	}
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes"
}

func (a *app) awaitReady(ctx context.Context, candidate clientapi.Candidate) (node *clientapi.NodeDetail, err error) {
	err = client.Each(ctx, a.client, clientapi.Add, candidate, func(p clientapi.Progress) error {
		if p.Step != "" {
			notice("%s: %s", candidate.Name, p.Step)
		}
		if node = p.Node; node != nil && node.Tier == "" {
			notice("%s is %s: %s", node.Name, node.State, node.Reason)
		} else if node != nil {
			notice("%s is %s: %s, tier %s", node.Name, node.State, describe.Machine(node.Profile.Host), node.Tier)
		}
		if p.Warning != "" {
			notice("warning: %s", p.Warning)
		}
		return nil
	})
	return node, err
}

func (a *app) loginCommand() *cobra.Command {
	cmd := a.command("login NODE", "Answer ssh's prompts once, for a node that needs a person", 1, 1, func(ctx context.Context, args []string) error {
		candidate, err := a.client.Login(ctx, args[0])
		if err == nil {
			_, err = a.awaitReady(ctx, candidate)
		}
		return err
	})
	cmd.Long = cmd.Short + ".\nThe connection stays open for the coordinator, until the link is lost or `hecate stop`."
	return cmd
}
