package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

func (a nodeCommands) nodesCommand() *cobra.Command {
	return a.withJSON(a.command("nodes", "List the nodes, and the machines seen on the LAN", 0, 0, a.listNodes))
}

func (a nodeCommands) listNodes(ctx context.Context, _ []string) error {
	nodes, err := client.Ask(ctx, a.client, clientapi.Nodes, wire.None{})
	if err != nil {
		return err
	}
	a.printCoordinatorWarnings()
	now := a.client.Now()
	if a.json {
		return printJSON(jsonout.Map(nodes, func(n clientapi.NodeDetail) jsonout.Node { return jsonout.NodeOf(n, now) }))
	}
	rows := [][]string{{"NODE", "STATE", "TIER", "SCORE", "SLOTS", "CPU", "MEM", "GPU", "NOTE"}}
	for _, n := range nodes {
		rows = append(rows, nodeRow(n, now))
	}
	return printTable(rows, 3, 4, 5, 6, 7)
}

func nodeRow(n clientapi.NodeDetail, now time.Time) []string {
	score := "-"
	if n.Score != nil {
		score = strconv.FormatFloat(*n.Score, 'f', 1, 64)
	}
	note := n.Note(now)
	if n.State == clientapi.Seen {
		note += ": `hecate add " + n.Name + "` adds it"
	}
	return []string{
		n.Name, string(n.State), cmp.Or(describe.Tier(n.Node), "-"), score, describe.Slots(n.Node),
		describe.Percent(n.Load.CPU), describe.Percent(n.Load.Memory), cmp.Or(describe.FreeCards(n.Node), "-"), note,
	}
}

func (a nodeCommands) removeCommand() *cobra.Command {
	var request clientapi.RemoveRequest
	cmd := a.command("remove [--force] [--purge] NODE", "Remove a node from the swarm", 1, 1,
		func(ctx context.Context, args []string) error {
			request.Node = args[0]
			return a.remove(ctx, request)
		})
	addHelp(cmd, "If the node is unreachable, its jobs are marked lost and are not retried.")
	cmd.Flags().BoolVar(&request.Force, "force", false,
		"cancel the jobs that it is running; with --purge, delete results that nobody has fetched")
	cmd.Flags().BoolVar(&request.Purge, "purge", false, "also stop its agent, and delete all that hecate has put there")
	return cmd
}

func (a nodeCommands) remove(ctx context.Context, request clientapi.RemoveRequest) error {
	undelivered, _ := client.Ask(ctx, a.client, clientapi.WaitingOn, request.Node) // Remove reports any error
	ended, err := client.Ask(ctx, a.client, clientapi.Remove, request)
	if err != nil {
		return err
	}
	if request.Purge {
		notice("removed %s, and all that hecate had put there", request.Node)
	} else {
		notice("removed %s", request.Node)
	}
	if len(undelivered) > 0 && !request.Purge {
		ids := text.List(jsonout.Map(undelivered, job.ID.String), 10)
		notice("the results of job %s still wait there; to get them, `hecate add` it again", ids)
	}
	if len(ended) > 0 {
		notice("that ended job %s", text.List(jsonout.Map(ended, job.Ref.String), 10))
	}
	return nil
}

func (a nodeCommands) drainCommand() *cobra.Command {
	var request clientapi.DrainRequest
	cmd := a.command("drain NODE... [--all-users] [--reason R]", "Let nodes finish their jobs and take no new ones",
		1, unlimited, func(ctx context.Context, args []string) error { return a.drain(ctx, request, args) })
	cmd.Flags().StringVar(&request.Reason, "reason", "", "a `NOTE` to show beside them")
	cmd.Flags().BoolVar(&request.AllUsers, "all-users", false,
		"keep other users' new jobs off them too, for up to a week")
	return cmd
}

func (a nodeCommands) resumeCommand() *cobra.Command {
	request := clientapi.DrainRequest{Resume: true}
	return a.command("resume NODE...", "Let drained nodes take jobs again", 1, unlimited,
		func(ctx context.Context, args []string) error { return a.drain(ctx, request, args) })
}

// drain drains or resumes the nodes that patterns name.
func (a nodeCommands) drain(ctx context.Context, request clientapi.DrainRequest, patterns []string) (err error) {
	request.Nodes, err = expandNodes(patterns)
	if err != nil {
		return err
	}
	nodes, err := client.Ask(ctx, a.client, clientapi.Drain, request)
	for _, n := range nodes {
		switch {
		case request.Resume && n.Paused:
			err = errors.Join(err, fmt.Errorf("you no longer drain %s, but it stays drained %s", n.Name, text.Clean(n.Reason)))
		case request.Resume:
			notice("resumed %s", n.Name)
		case request.AllUsers:
			notice("drained %s for all users, until you resume it or a week has passed; running jobs go on", n.Name)
		case n.SlotsUsed > 0:
			notice("drained %s; the jobs in %s will finish", n.Name, text.Count(n.SlotsUsed, "slot"))
		default:
			notice("drained %s", n.Name)
		}
	}
	return err
}
