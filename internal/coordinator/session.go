package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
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
	// silence is how long a node may say nothing before it is down.
	silence = 8 * time.Second
	// A link is timed this often, and less so in a large swarm. An agent's pipe gives up after a minute without that.
	leastPingPeriod = 2 * time.Second
	mostPingPeriod  = 20 * time.Second
	pingsPerSecond  = 50
	largeSwarm      = 400
	// lookPeriod is how often programs are looked for again: one may have been installed.
	lookPeriod = 15 * time.Second
)

var errSilent = &ssh.Failure{Problem: ssh.Unreachable, Said: "it stopped answering"}

type control = wire.Call[agentapi.Order, agentapi.Report]

// serve runs a connection until it ends, and returns how long the node was welcome.
func (l *link) serve(ctx context.Context, session *wire.Session, target ssh.Target) (lasted time.Duration, err error) {
	session.Untrusted = true
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	silent := false
	helpers.Go(func() { silent = session.CloseOnSilence(silence) })
	defer func() {
		cancel()
		session.Close()
		if helpers.Wait(); silent {
			err = errSilent
		}
	}()

	call, err := l.greet(ctx, session, target)
	if err != nil {
		return 0, err
	}
	slog.Info("node connected", "node", l.name, "version", session.Server.Version)
	begin := time.Now()
	helpers.Go(func() { l.forward(ctx, call) })
	helpers.Go(func() { l.ping(ctx, session) })
	l.lookOnce(ctx, session, lookPatience) // before the first report makes the node ready
	helpers.Go(func() { l.look(ctx, session) })
	err = l.listen(ctx, call)
	return time.Since(begin), cmp.Or(err, wire.ErrBroken)
}

// listen passes reports on to the loop, but no faster than leaves it time for all else, and few at once.
func (l *link) listen(ctx context.Context, call *control) error {
	const pointsPerSecond, bytesPerPoint, pointsForFacts = 2000, 4096, 100
	pace, inLoop := rate.NewLimiter(pointsPerSecond, 3*pointsPerSecond), make(chan struct{}, 2)
	return call.Each(func(report agentapi.Report) error {
		points := 1 + call.Size/bytesPerPoint
		if report.Facts != nil { // which are saved
			points += pointsForFacts
		}
		if err := cmp.Or(report.Check(call.Size), pace.WaitN(ctx, points), l.checkBacklog()); err != nil {
			return err
		}
		select {
		case inLoop <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		l.c.post(func() {
			if <-inLoop; l.current() {
				l.c.state.Report(l.name, report)
			}
		})
		return nil
	})
}

// greet opens the control call, times the link and has the swarm welcome the node.
func (l *link) greet(ctx context.Context, session *wire.Session, target ssh.Target) (*control, error) {
	store, err := l.identify(ctx, session)
	if err != nil {
		return nil, err
	}
	call, err := agentapi.Control.Open(ctx, session, agentapi.Order{Store: store, Cluster: l.cluster, Sparse: l.c.size.Load() > largeSwarm})
	if err != nil {
		return nil, err
	}
	first, err := call.Recv()
	if err != nil || first.Welcome == nil {
		return nil, cmp.Or(err, errors.New("its agent sent no welcome"))
	}
	trips := make([]time.Duration, 5)
	for i := range trips {
		if trips[i], err = session.Ping(); err != nil {
			return nil, err
		}
	}
	return call, l.await(ctx, func(s *state.State) error {
		l.takeOrders() // they were for the last connection
		l.session, l.problem = session, ""
		s.Welcome(l.name, target, *first.Welcome)
		s.Nodes.RoundTrips(l.name, trips...)
		return nil
	})
}

// identify returns the store's id if the agent is not another node's. That must be
// known first, because a control call replaces the one that the other node has.
func (l *link) identify(ctx context.Context, session *wire.Session) (string, error) {
	id, err := agentapi.Identify.Ask(ctx, session, wire.None{})
	if err == nil {
		err = l.await(ctx, func(s *state.State) error { return s.Identify(l.name, text.Clip(id, 64), session.Server.Capabilities) })
	}
	if err != nil {
		return "", err
	}
	return peek(ctx, l.c, (*state.State).StoreID)
}

// await is post, waiting for the outcome.
func (l *link) await(ctx context.Context, event func(*state.State) error) error {
	_, err := ask(ctx, l.c, func(s *state.State) (wire.None, error) {
		if !l.current() {
			return wire.None{}, context.Canceled
		}
		return wire.None{}, event(s)
	})
	return err
}

func (l *link) forward(ctx context.Context, call *control) {
	for {
		for _, order := range l.takeOrders() {
			if err := sendOrder(call, order); err != nil {
				call.Close()
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		}
	}
}

// sendOrder splits an order that is too large for one frame, keeping its parts in sequence.
func sendOrder(call *control, order agentapi.Order) error {
	size := 0
	for i, offer := range order.Offers {
		for _, word := range slices.Concat(offer.Argv, offer.Env) {
			size += len(word) + 8
		}
		if size > wire.MaxFrame/2 {
			head := agentapi.Order{Release: order.Release, Settled: order.Settled, Offers: order.Offers[:i]}
			order.Release, order.Settled, order.Offers = nil, nil, order.Offers[i:]
			return cmp.Or(call.Send(head), sendOrder(call, order))
		}
	}
	return call.Send(order)
}

// ping times the link.
func (l *link) ping(ctx context.Context, session *wire.Session) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(leastPingPeriod, time.Duration(l.c.size.Load())*time.Second/pingsPerSecond), mostPingPeriod)):
		}
		if trip, err := session.Ping(); err == nil {
			l.post(func(s *state.State) { s.Nodes.RoundTrips(l.name, trip) })
		}
	}
}

// look keeps what is known of the node's programs and of its link's bandwidth up to date.
func (l *link) look(ctx context.Context, session *wire.Session) {
	for pause := time.Second; ; pause = time.Until(time.Now().Add(lookPeriod).Truncate(lookPeriod)) { // all links at one wake-up
		select {
		case <-ctx.Done():
			return
		case <-l.relook:
		case <-time.After(pause):
		}
		l.lookOnce(ctx, session, lookPeriod)
		if due, _ := peek(ctx, l.c, func(s *state.State) bool { return l.current() && s.Nodes.BandwidthDue(l.name) }); due {
			l.measureBandwidth(ctx, session)
		}
	}
}

// measureBandwidth times five short rounds from the node to here, after one that fills the pipe.
func (l *link) measureBandwidth(ctx context.Context, session *wire.Session) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var rounds []float64
	var begin time.Time
	received := 0
	_ = agentapi.Flood.Each(ctx, session, wire.None{}, func(block []byte) error {
		if received += len(block); begin.IsZero() {
			begin = time.Now()
		} else if took := time.Since(begin); took > 50*time.Millisecond && received >= 256<<10 {
			rounds, received, begin = append(rounds, float64(received)/1e6/took.Seconds()), 0, time.Now()
		}
		if len(rounds) > 5 {
			return io.EOF
		}
		return nil
	})
	l.post(func(s *state.State) { s.Nodes.Bandwidth(l.name, rounds[min(1, len(rounds)):]) })
}
