//go:build linux

package bench

import (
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

// roleVariable makes this test binary, installed on a host, act as one part of a simulated swarm.
const roleVariable = "HECATE_BENCH_ROLE"

// agentsSocket is where the simulated agents listen.
const agentsSocket = "/tmp/agents"

func playRole() {
	roles := map[string]func(context.Context, *client.Client) error{
		"coordinator": runCoordinator,
		"agents":      simulateAgents,
		"submitter":   submitMany,
		"historian":   storeHistory,
		"nomad":       runOnNomad,
	}
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	if err := roles[os.Getenv(roleVariable)](context.Background(), c); err != nil {
		log.Fatal(err)
	}
}

// runCoordinator runs the real coordinator, with a socket in place of ssh.
func runCoordinator(ctx context.Context, c *client.Client) error {
	connect := func(ctx context.Context, _ ssh.Target) (*wire.Session, error) {
		conn, err := net.Dial("unix", agentsSocket)
		if err != nil {
			return nil, err
		}
		return wire.Connect(ctx, conn)
	}
	return coordinator.Run(ctx, coordinator.Config{Home: c.Home, Table: c.Table.Path, Connect: connect})
}

// simulateAgents answers each connection as a new node, which repeats the reports of this host's real agent.
func simulateAgents(ctx context.Context, c *client.Client) error {
	session, err := agent.Connect(ctx, c.Home, false, false)
	if err != nil {
		return err
	}
	r := &repeater{firstOrder: make(chan agentapi.Order, 1)}
	var server wire.Server
	agentapi.Identify.Answer(&server, func(context.Context, wire.None) (string, error) { return statedir.NewID(), nil })
	agentapi.Control.Serve(&server, r.serveNode)
	listener, err := net.Listen("unix", agentsSocket)
	if err != nil {
		return err
	}
	go server.Accept(ctx, listener)

	// The real agent reports at the rate that the coordinator asks of the simulated ones.
	order := agentapi.Order{Store: "simulation", Sparse: (<-r.firstOrder).Sparse}
	return agentapi.Control.Each(ctx, session, order, r.broadcast)
}

// repeater passes the real agent's reports on to every simulated node.
type repeater struct {
	firstOrder chan agentapi.Order
	facts      atomic.Pointer[agentapi.Facts] // the latest that include a profile
	nodes      sync.Map                       // from a node's chan agentapi.Report to its delay
}

type controlStream = wire.Stream[agentapi.Order, agentapi.Report]

// serveNode is one simulated node. It ignores orders, and sends its facts once.
func (r *repeater) serveNode(ctx context.Context, first agentapi.Order, stream controlStream) error {
	select {
	case r.firstOrder <- first:
	default:
	}
	reports := make(chan agentapi.Report, 8)
	reports <- agentapi.Report{Welcome: &agentapi.Welcome{}}
	r.nodes.Store(reports, rand.N(2*time.Second)) // real nodes do not report in step
	defer r.nodes.Delete(reports)

	sentFacts := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-stream.More:
		case report := <-reports:
			report.Facts = nil
			if report.Load != nil && !sentFacts {
				report.Facts = r.facts.Load()
				sentFacts = report.Facts != nil
			}
			_ = stream.Send(report)
		}
	}
}

func (r *repeater) broadcast(report agentapi.Report) error {
	if report.Facts != nil && report.Facts.Profile != nil {
		r.facts.Store(report.Facts)
	}
	if report.Welcome != nil {
		return nil
	}
	for reports, delay := range r.nodes.Range {
		time.AfterFunc(delay.(time.Duration), func() { reports.(chan agentapi.Report) <- report })
	}
	return nil
}

// submitMany queues jobs for the node "held". The program's argument says how many.
func submitMany(ctx context.Context, c *client.Client) error {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return err
	}
	var all errgroup.Group
	all.SetLimit(100)
	for i := range count {
		all.Go(func() error {
			_, err := client.Ask(ctx, c, clientapi.Submit, clientapi.Submission{
				Argv:  []string{"echo", fmt.Sprint(i)},
				Flags: []route.Setting{{Key: "node", Value: "held"}},
			})
			return err
		})
	}
	return all.Wait()
}
