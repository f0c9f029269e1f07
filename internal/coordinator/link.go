package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"hecate/internal/agent"
	"hecate/internal/coordinator/state"
	"hecate/internal/host/concurrent"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

const (
	firstBackoff = 500 * time.Millisecond
	// maxBackoff holds for the first hour; a node that stays away is then tried less often.
	maxBackoff  = 8 * time.Second
	longBackoff = time.Minute
	// steady is how long a connection must last for its end to count as a one-off.
	steady = 10 * time.Second
)

// link keeps one node connected.
type link struct {
	c              *coordinator
	name           string
	local, cluster bool
	ctx            context.Context
	end            context.CancelFunc
	// redial cuts a pause short; relook has the node's programs looked for again.
	redial, relook chan struct{}

	// These belong to the loop.
	dial    state.Dial
	session *wire.Session
	problem ssh.Problem

	mu     sync.Mutex
	orders []agentapi.Order
	// backlog counts the keys in those.
	backlog int
	wake    chan struct{}
}

// steerLinks gives every node a link, and ends the links of nodes that have gone or moved.
func (c *coordinator) steerLinks() {
	dials := c.state.Nodes.Dials()
	c.size.Store(int32(len(dials)))
	for name, l := range c.links {
		dial, wanted := dials[name]
		if !wanted || dial.Target.Dest != l.dial.Target.Dest || dial.Cluster != l.cluster {
			l.end()
			delete(c.links, name)
			continue
		}
		// A stranger's word must not make hecate try a login that may lock an account.
		if dial.Hint.IsValid() && dial.Hint != l.dial.Hint && (l.problem == ssh.Unreachable || l.problem == ssh.ChangedKey) {
			concurrent.Wake(l.redial)
		}
		l.dial = dial
	}
	for name, dial := range dials {
		if c.links[name] == nil {
			l := &link{c: c, name: name, local: dial.Local, cluster: dial.Cluster, dial: dial, redial: make(chan struct{}, 1), relook: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
			l.ctx, l.end = context.WithCancel(c.ctx)
			c.links[name] = l
			c.tasks.Go(l.run)
			concurrent.Wake(c.redialled)
		}
	}
}

// current reports, in the loop, whether the node is still this link's.
func (l *link) current() bool {
	return l.c.links[l.name] == l && l.c.state.Nodes.Dialled(l.name, l.dial)
}

// post has the loop run an event, unless the node has gone or moved by then.
func (l *link) post(event func(*state.State)) {
	l.c.post(func() {
		if l.current() {
			event(l.c.state)
		}
	})
}

func (l *link) run() {
	var last *ssh.Failure
	failures, failingSince := 0, time.Now()
	for l.ctx.Err() == nil {
		lasted, failure := l.connectAndServe(failures > 0)
		if l.ctx.Err() != nil {
			return
		}
		if lasted > steady {
			failures, failingSince = 0, time.Now()
		}
		failures++
		if last == nil || *last != *failure {
			slog.Info("node is not connected", "node", l.name, "cause", failure.Said)
		}
		last = failure
		if lasted > 0 && failures == 1 && failure != errSilent { // its agent was replaced, most likely
			l.pause(nil, 50*time.Millisecond)
		} else {
			l.pause(failure, backoff(failure.Problem, failures, time.Since(failingSince)))
		}
	}
}

// backoff returns the pause before the next try, or zero if a person must act first.
func backoff(problem ssh.Problem, failures int, failingFor time.Duration) time.Duration {
	pause := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	switch {
	case problem == ssh.NeedsLogin || problem == ssh.AccountRefused || problem == ssh.UnknownKey || problem == ssh.ChangedKey:
		return 0
	case problem == ssh.NoAgent:
		pause = 5 * longBackoff
	case problem == ssh.Duplicate || failingFor > time.Hour:
		pause = longBackoff
	}
	return pause/2 + rand.N(pause/2)
}

func (l *link) pause(failure *ssh.Failure, length time.Duration) {
	var over <-chan time.Time
	var nextTry time.Time
	if length > 0 {
		over, nextTry = time.After(length), time.Now().Add(length)
	}
	l.post(func(s *state.State) {
		if l.session, l.problem = nil, ""; failure != nil {
			l.problem = failure.Problem
		}
		s.Disconnected(l.name, failure, nextTry)
	})
	select {
	case <-l.ctx.Done():
	case <-l.redial:
	case <-over:
	}
}

// connectAndServe returns how long the node was connected, and why that ended or never began.
func (l *link) connectAndServe(hintFirst bool) (time.Duration, *ssh.Failure) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	session, target, err := l.connect(ctx, hintFirst)
	if err != nil {
		return 0, ssh.AsFailure(err)
	}
	defer session.Close()
	lasted, err := l.serve(ctx, session, target)
	return lasted, ssh.AsFailure(err)
}

func (l *link) connect(ctx context.Context, hintFirst bool) (*wire.Session, ssh.Target, error) {
	type plan struct {
		state.Dial
		ssh      ssh.Client
		announce bool
	}
	p, err := peek(ctx, l.c, func(*state.State) plan { return plan{l.dial, l.c.ssh(), l.c.discovering()} })
	if err != nil {
		return nil, ssh.Target{}, err
	}
	if p.Local {
		session, err := agent.Connect(ctx, l.c.Home, p.announce, false)
		return session, ssh.Target{}, err
	} else if l.c.Connect != nil {
		session, err := l.c.Connect(ctx, p.Target)
		return session, p.Target, err
	}
	select {
	case l.c.dials <- struct{}{}:
	case <-ctx.Done():
		return nil, ssh.Target{}, ctx.Err()
	}
	// A node that does not answer costs no CPU, and must not keep the others waiting.
	free := sync.OnceFunc(func() { <-l.c.dials })
	defer free()
	defer time.AfterFunc(2*time.Second, free).Stop()
	return l.login(ctx, p.ssh, p.Dial, hintFirst)
}

// login tries where the node was last reached, where mDNS has seen it, and its
// plain name. Wherever it is, it must present the key that is known for that name.
func (l *link) login(ctx context.Context, client ssh.Client, dial state.Dial, hintFirst bool) (*wire.Session, ssh.Target, error) {
	addresses := []netip.Addr{dial.Target.Address}
	if dial.Hint.IsValid() && hintFirst {
		addresses = []netip.Addr{dial.Hint, dial.Target.Address}
	} else if dial.Hint.IsValid() {
		addresses = append(addresses, dial.Hint)
	}
	if dial.Target.Address.IsValid() {
		addresses = append(addresses, netip.Addr{})
	}
	var usual error
	for _, address := range addresses {
		target := ssh.Target{Dest: dial.Target.Dest, Address: address}
		session, err := client.Connect(ctx, target, func(step string) { l.post(func(s *state.State) { s.Nodes.Connecting(l.name, step) }) })
		if err == nil {
			return session, target, nil
		}
		if problem := ssh.AsFailure(err).Problem; problem == ssh.NeedsLogin || problem == ssh.AccountRefused || problem == ssh.NoAgent {
			return nil, target, err // the key was right, so this is the node
		}
		if target == dial.Target {
			usual = err
		}
	}
	return nil, dial.Target, usual
}

// send queues an order for the present connection. It never blocks.
func (l *link) send(order agentapi.Order) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.orders, l.backlog = append(l.orders, order), l.backlog+1+len(order.Release)+len(order.Cancel)
	concurrent.Wake(l.wake)
}

// checkBacklog gives up on a node that goes on reporting, and takes no orders.
func (l *link) checkBacklog() error {
	const most = 200000
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.backlog > most {
		return errors.New("its agent takes no orders")
	}
	return nil
}

func (l *link) takeOrders() []agentapi.Order {
	l.mu.Lock()
	defer l.mu.Unlock()
	orders := l.orders
	l.orders, l.backlog = nil, 0
	return orders
}
