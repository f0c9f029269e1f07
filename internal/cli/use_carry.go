package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hecate/internal/client"
	"hecate/internal/client/relay"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
)

// carrier copies the table and the nodes of one queue to another, which is on a server.
type carrier struct {
	asker
	from, to *client.Client
}

// oldNode is a node of the old queue, with the way in which that queue reaches it.
type oldNode struct {
	clientapi.NodeDetail
	target ssh.Target
}

func (c carrier) server() relay.Server { return *c.to.Queue.Server }

func (c carrier) run(ctx context.Context) error {
	present, err := client.Ask(ctx, c.to, clientapi.Nodes, wire.None{})
	if err != nil {
		return err
	}
	nodes, selves, err := c.oldNodes(ctx, present)
	if err != nil {
		return err
	}
	for _, name := range selves {
		if host := c.to.Overview().Host; name != host {
			notice("the node %s is called %s in its own queue", name, host)
		}
	}
	table, err := c.tableToCarry(ctx, nodes, selves)
	if err != nil {
		return err
	}
	var parts []string
	if table != nil {
		parts = append(parts, "the table")
	}
	if len(nodes) > 0 {
		names := jsonout.Map(nodes, func(n oldNode) string { return n.Name })
		parts = append(parts, text.Count(len(nodes), "node")+" ("+text.Ranges(names)+")")
	}
	what := strings.Join(parts, " and ")
	switch {
	case what == "":
		return nil
	case !c.agrees(ctx, "Carry over "+what+" to "+c.server().Name+"?"):
		notice("nothing was carried over; `hecate use --yes %s` does that", c.server().Name)
		return ctx.Err()
	case table != nil:
		if err := c.writeTable(ctx, table); err != nil {
			return err
		}
	}
	return c.carryNodes(ctx, nodes)
}

// oldNodes returns the old queue's nodes that the server does not have working yet, and the names under which the old
// queue knows the server itself.
func (c carrier) oldNodes(
	ctx context.Context, present []clientapi.NodeDetail,
) (nodes []oldNode, selves []string, err error) {
	all, err := client.Ask(ctx, c.from, clientapi.Nodes, wire.None{})
	if err != nil {
		return nil, nil, err
	}
	for _, n := range all {
		old := oldNode{NodeDetail: n}
		switch {
		case n.State == clientapi.Seen || n.Local && !c.from.Queue.Remote():
			continue
		case n.Local:
			old.target = c.from.Queue.Server.Target
		default:
			located, err := client.Ask(ctx, c.from, clientapi.Locate, n.Name)
			if err != nil {
				return nil, nil, err
			}
			old.target = located.Target
		}
		i := slices.IndexFunc(present, func(p clientapi.NodeDetail) bool {
			return p.State != clientapi.Seen && (p.Name == n.Name || p.ID == n.ID && n.ID != "")
		})
		switch {
		case i >= 0 && present[i].Local || old.target.Dest == c.server().Target.Dest:
			selves = append(selves, n.Name)
		case i < 0 || !present[i].State.Up():
			nodes = append(nodes, old)
		}
	}
	return nodes, selves, nil
}

// tableToCarry returns the old queue's table as the server needs it, or nil if there is none or the server has its own.
func (c carrier) tableToCarry(ctx context.Context, nodes []oldNode, selves []string) ([]byte, error) {
	old, err := c.from.ReadTable(ctx)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(bytes.TrimSpace(old.Data)) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	move := tablefile.Move{Host: c.to.Overview().Host, Selves: selves}
	own, ownErr := c.to.ReadTable(ctx)
	if errors.Is(ownErr, os.ErrNotExist) {
		move.SSH = c.resolveAliases(ctx, nodes)
		return move.Apply(old.Path, old.Data)
	}
	if carried, _ := move.Apply(old.Path, old.Data); ownErr == nil && !bytes.Equal(own.Data, carried) {
		notice("%s has a table of its own, which stays; `hecate edit` opens it", c.server().Name)
	}
	return nil, ownErr
}

// resolveAliases returns new destinations for the nodes that only this machine's ssh configuration leads to.
func (c carrier) resolveAliases(ctx context.Context, nodes []oldNode) map[string]string {
	resolved := map[string]string{}
	for _, node := range nodes {
		if portable := c.to.SSH().Portable(ctx, node.target); len(portable) > 1 {
			asWritten := clientapi.ScoutRequest{Target: node.target.Dest.String(), Name: node.Name}
			if _, err := client.Ask(ctx, c.to, clientapi.Scout, asWritten); err != nil {
				resolved[node.Name] = portable[1].String()
			}
		}
	}
	return resolved
}

func (c carrier) writeTable(ctx context.Context, table []byte) error {
	if _, err := client.Ask(ctx, c.to, clientapi.WriteTable, clientapi.TableEdit{New: table}); err != nil {
		return err
	}
	notice("the table is now %s; `hecate edit` opens it", c.to.TablePath())
	overview, err := client.Ask(ctx, c.to, clientapi.Greet, clientapi.Greeting{})
	if overview.TableError != "" {
		notice("warning: %s", overview.TableError)
	}
	return err
}

// carryNodes has the server add each node, and says which of them it cannot reach.
func (c carrier) carryNodes(ctx context.Context, nodes []oldNode) error {
	var group errgroup.Group
	group.SetLimit(1)
	if c.yes {
		group.SetLimit(parallelAdds)
	}
	failures := make([]error, len(nodes))
	for i, node := range nodes {
		group.Go(func() error {
			failures[i] = c.carryNode(ctx, node)
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	for _, err := range failures {
		if err != nil && ctx.Err() == nil {
			printNotices(strings.Split("warning: "+err.Error(), "\n"))
		}
	}
	return ctx.Err()
}

func (c carrier) carryNode(ctx context.Context, node oldNode) error {
	candidate, vouched, err := c.scout(ctx, node)
	if err != nil {
		return fmt.Errorf("%s cannot reach %s: %w\nif it has another address for that node, correct the node's ssh line "+
			"with `hecate edit`, or without such a line, run `hecate add --name %[2]s USER@ADDRESS`",
			c.server().Name, node.Name, err)
	}
	if !vouched && !c.trusts(ctx, candidate, "add") {
		return fmt.Errorf("%s was not added; `hecate add %[1]s` asks again", node.Name)
	}
	if err := c.to.AddKnown(ctx, candidate, node.target, printProgress(node.Name)); err != nil {
		return err
	}
	if node.State == clientapi.Drained {
		_, err = client.Ask(ctx, c.to, clientapi.Drain, clientapi.DrainRequest{Nodes: []string{node.Name}, Reason: node.Reason})
	}
	return err
}

// scout has the server find a node. vouched is set if the server was shown the host key that this machine trusts.
func (c carrier) scout(ctx context.Context, node oldNode) (candidate clientapi.Candidate, vouched bool, err error) {
	var requests []clientapi.ScoutRequest
	if _, err := client.Ask(ctx, c.to, clientapi.Locate, node.Name); err == nil { // from the table, or added before
		requests = []clientapi.ScoutRequest{{Target: node.Name}}
	} else {
		for _, dest := range c.to.SSH().Portable(ctx, node.target) {
			requests = append(requests, clientapi.ScoutRequest{Target: dest.String(), Name: node.Name})
		}
	}
	for _, request := range requests {
		if candidate, err = client.Ask(ctx, c.to, clientapi.Scout, request); err != nil {
			continue
		}
		same, differs := c.to.SSH().Recognise(ctx, node.target, candidate.Key)
		if !differs {
			return candidate, same, nil
		}
		err = fmt.Errorf("at %s it finds a machine with another host key", candidate.Target)
	}
	return candidate, false, err
}
