package client

import (
	"context"
	"fmt"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// Add has the coordinator add a machine or reconnect to it, and passes on each step until the node is ready.
func (c *Client) Add(ctx context.Context, candidate clientapi.Candidate, progress func(clientapi.Progress)) error {
	return c.AddKnown(ctx, candidate, candidate.Target, progress)
}

// AddKnown is Add for a machine that this one reaches as fromHere, which may not be how a server reaches it.
func (c *Client) AddKnown(
	ctx context.Context, candidate clientapi.Candidate, fromHere ssh.Target, progress func(clientapi.Progress),
) error {
	add := func() error {
		return Each(ctx, c, clientapi.Add, candidate, func(p clientapi.Progress) error {
			progress(p)
			return nil
		})
	}
	err, server := add(), c.Queue.Server
	if err == nil || server == nil {
		return err
	}
	if build := wire.AsError(err).MissingBuild; build != "" {
		progress(clientapi.Progress{Step: "giving " + server.Name + " the build " + build})
		if c.SSH().Lend(ctx, server.Target, build) == nil {
			err = add()
		}
	}
	if err == nil {
		return nil
	}
	node, _ := Ask(ctx, c, clientapi.Inspect, candidate.Name) // without it, the first error is the best there is
	if node.Problem != ssh.NeedsLogin {
		return err
	}
	return fmt.Errorf("%s cannot log in to %s with its own keys. To give it access, run this here:\n"+
		"  %s\n  hecate add %[2]s\nor run `hecate login %[2]s` if that node asks for a password",
		server.Name, candidate.Name, ssh.AuthoriseLine(server.Target, fromHere))
}
