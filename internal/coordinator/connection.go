package coordinator

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
)

const (
	// silence is how long a node may send nothing before it is down.
	silence = 8 * time.Second
	// largeSwarm is the number of nodes above which agents are asked for fewer samples.
	largeSwarm = 400
)

var errSilent = &ssh.Failure{Problem: ssh.Unreachable, Said: "it stopped answering"}

// connection is a link with the session that it had at one moment. Its methods run outside the loop.
type connection struct {
	link    *link
	session *wire.Session
}

// controlCall carries all orders to a node and all reports from it.
type controlCall = wire.Call[agentapi.Order, agentapi.Report]

// serve runs a new connection until it ends, and closes its session. It returns how long the connection lasted after
// the handshake. The error is never nil.
func (c connection) serve(ctx context.Context, target ssh.Target) (lasted time.Duration, err error) {
	c.session.Untrusted = true
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	silent := false
	helpers.Go(func() { silent = c.session.CloseOnSilence(silence) })
	defer func() {
		cancel()
		c.session.Close()
		helpers.Wait()
		if silent {
			err = errSilent
		}
	}()

	call, err := c.handshake(ctx, target)
	if err != nil {
		return 0, err
	}
	slog.Info("node connected", "node", c.link.name, "version", c.session.Server.Version)
	begin := time.Now()
	helpers.Go(func() { c.link.orders.forward(ctx, call) })
	helpers.Go(func() { c.pingPeriodically(ctx) })
	c.lookUp(ctx, lookupTimeout) // before the first report makes the node ready
	helpers.Go(func() { c.lookUpPeriodically(ctx) })
	err = c.receiveReports(ctx, call)
	return time.Since(begin), cmp.Or(err, wire.ErrBroken)
}

// handshake identifies the agent, opens the control call, times a few round trips, and tells the state that the node
// is connected.
func (c connection) handshake(ctx context.Context, target ssh.Target) (*controlCall, error) {
	l := c.link
	storeID, err := c.identify(ctx)
	if err != nil {
		return nil, err
	}
	opening := agentapi.Order{Store: storeID, Cluster: l.cluster, Sparse: l.set.count.Load() > largeSwarm}
	call, err := agentapi.Control.Open(ctx, c.session, opening)
	if err != nil {
		return nil, err
	}
	first, err := call.Recv()
	if err != nil {
		return nil, err
	}
	if first.Welcome == nil {
		return nil, errors.New("its agent sent no welcome")
	}
	trips := make([]time.Duration, 5)
	for i := range trips {
		trips[i], err = c.session.Ping()
		if err != nil {
			return nil, err
		}
	}
	return call, l.do(ctx, func(s *state.State) error {
		l.orders.take() // discard the orders for the previous connection
		l.session, l.problem = c.session, ""
		s.Welcome(l.name, target, *first.Welcome)
		s.Nodes.RoundTrips(l.name, trips...)
		return nil
	})
}

// identify checks that the agent does not belong to another node, and returns the store's id. The check must come
// before the control call is opened, because that call would replace the other node's.
func (c connection) identify(ctx context.Context) (string, error) {
	nodeID, err := agentapi.Identify.Ask(ctx, c.session, wire.None{})
	if err != nil {
		return "", err
	}
	var storeID string
	err = c.link.do(ctx, func(s *state.State) error {
		storeID = s.StoreID()
		return s.Identify(c.link.name, text.Clip(nodeID, 64), c.session.Server.Capabilities)
	})
	if err != nil {
		return "", err
	}
	return storeID, nil
}

// One node's reports may cost reportBudget points a second. A report costs one point, plus one for every bytesPerPoint
// of its size and for every caller, plus factsCost if it has facts, which must be saved.
const (
	reportBudget  = 2000
	bytesPerPoint = 4096
	factsCost     = 100
	// maxQueuedReports is how many of one node's reports may wait for the loop.
	maxQueuedReports = 2
)

// receiveReports passes reports to the loop until the call ends. It limits their rate, so that one node cannot take all
// of the loop's time.
func (c connection) receiveReports(ctx context.Context, call *controlCall) error {
	l := c.link
	limiter := rate.NewLimiter(reportBudget, 3*reportBudget)
	queued := make(chan struct{}, maxQueuedReports)
	tunnels := make(chan struct{}, maxTunnels)
	return call.Each(func(report agentapi.Report) error {
		if err := report.Check(call.Size); err != nil {
			return err
		}
		if err := limiter.WaitN(ctx, reportCost(report, call.Size)); err != nil {
			return err
		}
		if l.orders.overflowing() {
			return errors.New("its agent has stopped reading orders")
		}
		for _, caller := range report.Callers {
			c.answerJob(ctx, caller, tunnels)
		}
		select {
		case queued <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		l.loop.post(func(s *state.State) {
			<-queued
			if l.current(s) {
				s.Report(l.name, report)
			}
		})
		return nil
	})
}

// maxTunnels is how many hecate commands of one node's jobs are served at once. Any more wait their turn.
const maxTunnels = 256

// answerJob serves a command that a job runs, in the background, unless all of the node's tunnels are taken.
func (c connection) answerJob(ctx context.Context, caller agentapi.Caller, tunnels chan struct{}) {
	select {
	case tunnels <- struct{}{}:
	default:
		return
	}
	c.link.loop.spawn(func() {
		defer func() { <-tunnels }()
		if tunnel, err := agentapi.OpenTunnel(ctx, agentapi.AnswerJob, c.session, caller); err == nil {
			c.link.set.serverFor(c.link.name, caller.Key).ServeConn(ctx, tunnel)
		}
	})
}

func reportCost(report agentapi.Report, size int) int {
	cost := 1 + size/bytesPerPoint + min(len(report.Callers), maxTunnels)
	if report.Facts != nil {
		cost += factsCost
	}
	return cost
}
