package coordinator

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"hecate/internal/agent"
	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

const (
	// maxLogins bounds concurrent logins, each of which costs a tenth of a second of CPU.
	maxLogins = 16
	// loginSlotTime is how long a login counts against maxLogins. A node that does not answer costs no CPU, and must
	// not keep the others waiting.
	loginSlotTime = 2 * time.Second
)

// dialer opens sessions to agents: through a socket on this machine, and through ssh elsewhere.
type dialer struct {
	// connect replaces ssh, unless it is nil.
	connect func(context.Context, ssh.Target) (*wire.Session, error)
	// logins holds a token for each login in progress.
	logins chan struct{}

	// Only the loop uses the remaining fields. Other goroutines are given a copy of client.
	client ssh.Client
	// usedAuthSocks holds every ssh-agent socket that client has had.
	usedAuthSocks map[string]bool
}

func newDialer(config Config) *dialer {
	return &dialer{
		connect:       config.Connect,
		logins:        make(chan struct{}, maxLogins),
		client:        ssh.Client{Home: config.Home, AuthSock: config.AuthSock, Shipped: config.Shipped},
		usedAuthSocks: map[string]bool{config.AuthSock: true},
	}
}

// setAuthSock switches to an ssh-agent, and reports whether it has never been used. It runs in the loop.
func (d *dialer) setAuthSock(socket string) (isNew bool) {
	isNew = !d.usedAuthSocks[socket]
	d.client.AuthSock = socket
	d.usedAuthSocks[socket] = true
	return isNew
}

// dialPlan is what one try at connecting needs, copied out of the loop.
type dialPlan struct {
	state.Dial
	client ssh.Client
	// announce makes the local agent announce itself with mDNS.
	announce bool
	// hintFirst tries the address from mDNS before the one at which the node was last reached.
	hintFirst bool
	// onStep is told the progress of a login.
	onStep func(step string)
}

// dial connects to a node's agent, and returns the target at which it answered.
func (d *dialer) dial(ctx context.Context, plan dialPlan) (*wire.Session, ssh.Target, error) {
	if plan.Local {
		session, err := agent.Connect(ctx, plan.client.Home, plan.announce, false)
		return session, ssh.Target{}, err
	}
	if d.connect != nil {
		session, err := d.connect(ctx, plan.Target)
		return session, plan.Target, err
	}
	select {
	case d.logins <- struct{}{}:
	case <-ctx.Done():
		return nil, ssh.Target{}, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-d.logins })
	defer release()
	timer := time.AfterFunc(loginSlotTime, release)
	defer timer.Stop()
	return plan.login(ctx)
}

// login tries each of the node's addresses. At any of them, the node must present the host key known for its name.
// If all fail, the error is that of the address at which the node was last reached.
func (p dialPlan) login(ctx context.Context) (*wire.Session, ssh.Target, error) {
	var lastKnownErr error
	for _, address := range p.addresses() {
		target := ssh.Target{Dest: p.Target.Dest, Address: address}
		session, err := p.client.Connect(ctx, target, p.onStep)
		if err == nil {
			return session, target, nil
		}
		problem := ssh.AsFailure(err).Problem
		if problem == ssh.NeedsLogin || problem == ssh.AccountRefused || problem == ssh.NoAgent {
			return nil, target, err // the host key matched, so this is the node
		}
		if target == p.Target {
			lastKnownErr = err
		}
	}
	return nil, p.Target, lastKnownErr
}

// addresses lists where the node was last reached, where mDNS has seen it, and its plain name, in the order to try
// them. The zero address stands for the plain name.
func (p dialPlan) addresses() []netip.Addr {
	var addresses []netip.Addr
	switch last := p.Target.Address; {
	case !p.Hint.IsValid():
		addresses = []netip.Addr{last}
	case p.hintFirst:
		addresses = []netip.Addr{p.Hint, last}
	default:
		addresses = []netip.Addr{last, p.Hint}
	}
	if p.Target.Address.IsValid() {
		addresses = append(addresses, netip.Addr{})
	}
	return addresses
}
