//go:build linux

package bench

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/internal/agent"
	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/route"
)

// roleVariable has this program, installed on a host, play a part in a simulated swarm.
const roleVariable = "HECATE_BENCH_ROLE"

const simulatedAgents = "/tmp/agents"

func playRole() {
	c, err := client.New("")
	if err == nil {
		err = map[string]func(context.Context, *client.Client) error{
			"coordinator": coordinate, "agents": simulateAgents, "submitter": submitMany,
		}[os.Getenv(roleVariable)](context.Background(), c)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// coordinate is the real coordinator, with a socket in place of ssh.
func coordinate(ctx context.Context, c *client.Client) error {
	return coordinator.Run(ctx, coordinator.Config{Home: c.Home, Table: c.Table.Path, Connect: func(ctx context.Context, _ ssh.Target) (*wire.Session, error) {
		conn, err := net.Dial("unix", simulatedAgents)
		if err != nil {
			return nil, err
		}
		return wire.Connect(ctx, conn)
	}})
}

// simulateAgents answers every connection as another node, which repeats all that this host's real agent reports.
func simulateAgents(ctx context.Context, c *client.Client) error {
	session, err := agent.Connect(ctx, c.Home, false, false)
	if err != nil {
		return err
	}
	var facts atomic.Pointer[agentapi.Facts]
	var listeners sync.Map // of chan agentapi.Report
	var server wire.Server
	greetings := make(chan agentapi.Order, 1)
	agentapi.Identify.Answer(&server, func(context.Context, wire.None) (string, error) { return statedir.NewID(), nil })
	agentapi.Control.Serve(&server, func(ctx context.Context, first agentapi.Order, stream wire.Stream[agentapi.Order, agentapi.Report]) error {
		select {
		case greetings <- first:
		default:
		}
		reports := make(chan agentapi.Report, 8)
		reports <- agentapi.Report{Welcome: &agentapi.Welcome{}}
		listeners.Store(&reports, rand.N(2*time.Second)) // real nodes are not in step
		defer listeners.Delete(&reports)
		for informed := false; ; {
			select {
			case <-ctx.Done():
				return nil
			case <-stream.More:
			case report := <-reports:
				if report.Facts = nil; report.Load != nil && !informed {
					report.Facts = facts.Load()
					informed = report.Facts != nil
				}
				_ = stream.Send(report)
			}
		}
	})
	listener, err := net.Listen("unix", simulatedAgents)
	if err != nil {
		return err
	}
	go server.Accept(ctx, listener)
	return agentapi.Control.Each(ctx, session, agentapi.Order{Store: "simulation", Sparse: (<-greetings).Sparse}, func(report agentapi.Report) error {
		if report.Facts != nil && report.Facts.Profile != nil {
			facts.Store(report.Facts)
		}
		for reports, delay := range listeners.Range {
			if report.Welcome == nil {
				time.AfterFunc(delay.(time.Duration), func() { *reports.(*chan agentapi.Report) <- report })
			}
		}
		return nil
	})
}

// submitMany queues as many jobs as its argument says, for the node "held".
func submitMany(ctx context.Context, c *client.Client) error {
	count, err := strconv.Atoi(os.Args[1])
	var all errgroup.Group
	all.SetLimit(100)
	for i := range count {
		all.Go(func() error {
			_, err := client.Ask(ctx, c, clientapi.Submit, clientapi.Submission{Argv: []string{"echo", fmt.Sprint(i)}, Flags: []route.Setting{{Key: "node", Value: "held"}}})
			return err
		})
	}
	return cmp.Or(err, all.Wait())
}
