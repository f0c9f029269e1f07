package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/client/relay"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// mover holds the state of one `hecate use`.
type mover struct {
	*app
	asker
}

func (a queueCommands) useCommand() *cobra.Command {
	m := &mover{app: a.app, asker: newAsker()}
	cmd := a.command("use [--yes] [TARGET | local]", "Keep the queue on a machine that stays on", 0, 1, m.use)
	addHelp(cmd, "TARGET is as for add. From then on, this machine's commands and console talk to the queue there.",
		"`hecate use local` goes back, and `hecate use` says which queue is in use.",
		"HECATE_QUEUE=TARGET or HECATE_QUEUE=local chooses for one command.")
	cmd.Flags().BoolVarP(&m.yes, "yes", "y", false, "accept new host keys, and carry over the table and the nodes")
	return a.withJSON(cmd)
}

type queueJSON struct {
	Queue string `json:"queue"`
	// SSH is null for this machine's own queue.
	SSH *string `json:"ssh"`
}

func (m *mover) use(ctx context.Context, args []string) error {
	if len(args) == 0 {
		if err := m.client.QueueError(); err != nil {
			return err
		}
		return m.printQueue(m.client.Queue)
	}
	var server *relay.Server
	if !strings.EqualFold(args[0], client.LocalQueue) {
		found, err := m.moveTo(ctx, args[0])
		if err != nil {
			return err
		}
		server = &found
	} else if err := m.client.Use(nil); err != nil {
		return err
	}
	switch old := m.client.Queue; {
	case old.FromEnvironment:
		notice("warning: HECATE_QUEUE is set, and overrides this choice")
	case old.Server != nil && (server == nil || server.Name != old.Server.Name):
		notice("the queue on %s goes on; `HECATE_QUEUE=%[1]s hecate jobs` lists its jobs", old.Server.Name)
		m.remindOfResults(ctx)
	}
	return m.printQueue(client.Queue{Server: server})
}

// remindOfResults names the jobs whose results the old queue still holds. It does not wait long for a server that is away.
func (m *mover) remindOfResults(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if ids, _ := m.client.Unclaimed(ctx); len(ids) > 0 {
		notice("it holds the results of %s; `HECATE_QUEUE=%s hecate wait %s` delivers all",
			text.Count(len(ids), "job"), m.client.Queue.Server.Name, ids[0])
	}
}

func (m *mover) printQueue(queue client.Queue) error {
	result := queueJSON{Queue: client.LocalQueue}
	if server := queue.Server; server != nil {
		result = queueJSON{Queue: server.Name, SSH: new(server.Target.Dest.String())}
	}
	if m.json {
		return printJSON(result)
	}
	if queue.FromEnvironment {
		notice("HECATE_QUEUE has chosen this queue")
	}
	return printLine(result.Queue)
}

// moveTo sets up the queue on a server, and makes it the one in use.
func (m *mover) moveTo(ctx context.Context, target string) (relay.Server, error) {
	local := m.client.Local()
	defer local.Close()
	server, err := m.findServer(ctx, local, target)
	if err != nil {
		return server, err
	}
	remote := m.client.On(server)
	defer remote.Close()
	if err := reach(ctx, remote); err != nil {
		return server, err
	}
	if err := (machineCommands{m.app}).runOnServer(ctx, server, "keep-queue"); err != nil {
		return server, err
	}
	if err := m.client.Use(&server); err != nil {
		return server, err
	}
	from := local
	if old := m.client.Queue.Server; old != nil && old.Target.Dest != server.Target.Dest {
		from = m.client
	}
	if err := (carrier{asker: m.asker, from: from, to: remote}).run(ctx); err != nil {
		if ctx.Err() != nil {
			return server, err
		}
		notice("warning: not everything was carried over: %v; `hecate use %s` tries again", err, server.Name)
	}
	return server, retireIfIdle(ctx, local)
}

// findServer finds a machine in the way of `hecate add`, and records its host key.
func (m *mover) findServer(ctx context.Context, local *client.Client, target string) (relay.Server, error) {
	if known, ok := m.client.KnownServer(target); ok {
		if key, err := m.client.SSH().HostKey(ctx, known.Target); err == nil && key.Known {
			return known, nil
		}
	}
	candidate, err := client.Ask(ctx, local, clientapi.Scout, clientapi.ScoutRequest{Target: target, ForQueue: true})
	if err != nil {
		return relay.Server{}, err
	}
	if !m.trusts(ctx, candidate, "use") {
		return relay.Server{}, cmp.Or(ctx.Err(), errors.New("the queue was not changed; --yes accepts the key without asking"))
	}
	if candidate.Name == client.LocalQueue {
		candidate.Name = candidate.Target.Dest.String()
	}
	return relay.Server{Name: candidate.Name, Target: candidate.Target}, m.client.SSH().Trust(candidate.Key)
}

// reach connects to a server, and lets ssh prompt if it must and can.
func reach(ctx context.Context, remote *client.Client) error {
	server := remote.Queue.Server
	printStep := func(step string) { notice("%s: %s", server.Name, step) }
	err := remote.Reach(ctx, printStep)
	if !wire.Refused.Is(err) || !client.HasTerminal() {
		return err
	}
	if err := remote.LoginTo(ctx, server.Name, server.Target); err != nil {
		return err
	}
	notice("%s asks for a login, so run `hecate login %[1]s` whenever the connection has been lost; its jobs go on",
		server.Name)
	return remote.Reach(ctx, printStep)
}

// retireIfIdle stops this machine's coordinator, so that it does not keep dialling the nodes, unless it has work left.
func retireIfIdle(ctx context.Context, local *client.Client) error {
	active := 0
	err := client.Each(ctx, local, clientapi.Jobs, clientapi.JobQuery{}, func(jobs []clientapi.Job) error {
		active += len(slices.DeleteFunc(jobs, clientapi.Job.Settled))
		return nil
	})
	switch {
	case err != nil:
	case active > 0:
		notice("this machine's own queue goes on with %s; `HECATE_QUEUE=local hecate jobs` lists them",
			text.Count(active, "job"))
	default:
		_, err = local.Coordinator().StopIfRunning(ctx)
	}
	return err
}
