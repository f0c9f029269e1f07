package coordinator

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/concurrent"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

const (
	firstBackoff = 500 * time.Millisecond
	// maxBackoff is the longest pause during the first hour of failures. After that, the pause is longBackoff.
	maxBackoff  = 8 * time.Second
	longBackoff = time.Minute
	// quickRedial is the pause after a connection that most likely ended because the agent was replaced.
	quickRedial = 50 * time.Millisecond
	// stableAfter is how long a connection must last to reset the count of failures.
	stableAfter = 10 * time.Second
)

// link keeps one node connected. Its own goroutine dials, serves the connection, and dials again after a pause.
type link struct {
	set            *links
	loop           *loop
	name           string
	local, cluster bool
	ctx            context.Context
	stop           context.CancelFunc
	orders         *orderQueue
	// dialNow ends the pause before the next dial. lookupNow ends the pause before the next lookup.
	dialNow, lookupNow chan struct{}

	// Only the loop uses the remaining fields.
	dial state.Dial
	// session is nil while the node is not connected. problem then says why, if that is known.
	session *wire.Session
	problem ssh.Problem
}

func newLink(set *links, name string, dial state.Dial) *link {
	ctx, stop := context.WithCancel(set.loop.ctx)
	return &link{
		set: set, loop: set.loop, name: name, local: dial.Local, cluster: dial.Cluster, dial: dial, ctx: ctx, stop: stop,
		orders: newOrderQueue(), dialNow: make(chan struct{}, 1), lookupNow: make(chan struct{}, 1),
	}
}

// setDial takes the node's latest addresses, and dials at once if mDNS has found a lost node at a new one. It does not
// do so after a refused login: anyone can send mDNS, and repeated logins may lock an account. It runs in the loop.
func (l *link) setDial(dial state.Dial) {
	moved := dial.Hint.IsValid() && dial.Hint != l.dial.Hint
	if moved && (l.problem == ssh.Unreachable || l.problem == ssh.ChangedKey) {
		concurrent.Wake(l.dialNow)
	}
	l.dial = dial
}

// current reports whether this is still the node's link. It is not once the node is removed or has a new destination.
func (l *link) current(s *state.State) bool {
	return l.set.byName[l.name] == l && s.Nodes.Dialled(l.name, l.dial)
}

// post is loop.post for an event that must be dropped unless the link is still current.
func (l *link) post(event func(*state.State)) {
	l.loop.post(func(s *state.State) {
		if l.current(s) {
			event(s)
		}
	})
}

// do is loop.do for a function that must not run unless the link is still current.
func (l *link) do(ctx context.Context, f func(*state.State) error) error {
	return l.loop.do(ctx, func(s *state.State) error {
		if !l.current(s) {
			return context.Canceled
		}
		return f(s)
	})
}

func (l *link) run() {
	var last *ssh.Failure
	failures, failingSince := 0, time.Now()
	for l.ctx.Err() == nil {
		lasted, err := l.connectAndServe(failures > 0)
		if l.ctx.Err() != nil {
			return
		}
		failure := ssh.AsFailure(err)
		if lasted > stableAfter {
			failures, failingSince = 0, time.Now()
		}
		failures++
		if last == nil || *last != *failure {
			slog.Info("node is not connected", "node", l.name, "cause", failure.Said)
		}
		last = failure
		if lasted > 0 && failures == 1 && failure != errSilent {
			l.pause(nil, quickRedial)
		} else {
			l.pause(failure, backoff(failure.Problem, failures, time.Since(failingSince)))
		}
	}
}

// backoff returns the pause before the next dial, with jitter, or zero if the user must act first.
func backoff(problem ssh.Problem, failures int, failingFor time.Duration) time.Duration {
	pause := min(firstBackoff<<min(failures-1, 10), maxBackoff)
	switch {
	case problem == ssh.NeedsLogin, problem == ssh.AccountRefused, problem == ssh.UnknownKey, problem == ssh.ChangedKey:
		return 0
	case problem == ssh.NoAgent:
		pause = 5 * longBackoff
	case problem == ssh.Duplicate, failingFor > time.Hour:
		pause = longBackoff
	}
	return pause/2 + rand.N(pause/2)
}

// pause reports that the node is disconnected, and waits until it is time to dial. With a nil failure, the node is
// shown as connecting rather than down. With a zero length, only dialNow ends the pause.
func (l *link) pause(failure *ssh.Failure, length time.Duration) {
	var over <-chan time.Time
	var nextTry time.Time
	if length > 0 {
		over = time.After(length)
		nextTry = time.Now().Add(length)
	}
	l.post(func(s *state.State) {
		l.session, l.problem = nil, ""
		if failure != nil {
			l.problem = failure.Problem
		}
		s.Disconnected(l.name, failure, nextTry)
	})
	select {
	case <-l.ctx.Done():
	case <-l.dialNow:
	case <-over:
	}
}

// connectAndServe returns how long the node was connected, and why the connection ended or could not be made.
func (l *link) connectAndServe(hintFirst bool) (time.Duration, error) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	onStep := func(step string) { l.post(func(s *state.State) { s.Nodes.Connecting(l.name, step) }) }
	plan, err := ask(ctx, l.loop, func(s *state.State) (dialPlan, error) {
		return dialPlan{
			Dial: l.dial, client: l.set.dialer.client, announce: l.set.announce(s), hintFirst: hintFirst, onStep: onStep,
		}, nil
	})
	if err != nil {
		return 0, err
	}
	session, target, err := l.set.dialer.dial(ctx, plan)
	if err != nil {
		return 0, err
	}
	return connection{l, session}.serve(ctx, target)
}
