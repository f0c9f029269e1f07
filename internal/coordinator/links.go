package coordinator

import (
	"context"
	"fmt"
	"sync/atomic"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/profile"
)

// links is the set of links, one for each node. Its methods without a context parameter run in the loop.
type links struct {
	loop    *loop
	dialer  *dialer
	lookups *lookups
	// announce reports whether this machine's agent should announce itself with mDNS.
	announce func(*state.State) bool
	// serverFor returns the server that answers a job which runs on a node.
	serverFor func(node string, key job.Key) *wire.Server
	// added signals that a node has been given a link.
	added chan struct{}
	// count is the number of nodes, for use outside the loop.
	count atomic.Int32

	// Only the loop uses byName.
	byName map[string]*link
}

func newLinks(l *loop, d *dialer, announce func(*state.State) bool) *links {
	return &links{
		loop: l, dialer: d, lookups: &lookups{}, announce: announce,
		added: make(chan struct{}, 1), byName: map[string]*link{},
	}
}

// reconcile gives every node a link, and ends the links of nodes that were removed or have a new destination.
func (ls *links) reconcile(s *state.State) {
	dials := s.Nodes.Dials()
	ls.count.Store(int32(len(dials)))
	for name, l := range ls.byName {
		dial, wanted := dials[name]
		if wanted && dial.Target.Dest == l.dial.Target.Dest && dial.Cluster == l.cluster {
			l.setDial(dial)
		} else {
			ls.drop(l)
		}
	}
	for name, dial := range dials {
		if ls.byName[name] == nil {
			l := newLink(ls, name, dial)
			ls.byName[name] = l
			ls.loop.spawn(l.run)
			concurrent.Wake(ls.added)
		}
	}
}

func (ls *links) drop(l *link) {
	l.stop()
	delete(ls.byName, l.name)
}

// dropIfDown ends a node's link unless it is connected. The next reconcile makes a new one.
func (ls *links) dropIfDown(node string) {
	if l := ls.byName[node]; l != nil && l.session == nil {
		ls.drop(l)
	}
}

// session returns a node's connection, or nil.
func (ls *links) session(node string) *wire.Session {
	if l := ls.byName[node]; l != nil {
		return l.session
	}
	return nil
}

// send queues each node's order on its link.
func (ls *links) send(orders map[string]*agentapi.Order) {
	for node, order := range orders {
		ls.byName[node].orders.push(*order)
	}
}

// repeatLookups has every connected node look for programs and directories again.
func (ls *links) repeatLookups() {
	for _, l := range ls.byName {
		concurrent.Wake(l.lookupNow)
	}
}

// useAuthSock switches to a client's ssh-agent, and redials the nodes that refused the last one's keys. It redials only
// once for each ssh-agent, so that two clients that take turns do not run up failed logins.
func (ls *links) useAuthSock(socket string) {
	if isNew := ls.dialer.setAuthSock(socket); !isNew {
		return
	}
	for _, l := range ls.byName {
		if l.problem == ssh.NeedsLogin {
			concurrent.Wake(l.dialNow)
		}
	}
}

// connected returns the connection of a node that is up, or an error that says why the node is not.
func (ls *links) connected(ctx context.Context, node string) (connection, error) {
	if err := ls.loop.awaitNodes(ctx); err != nil {
		return connection{}, err
	}
	return ask(ctx, ls.loop, func(s *state.State) (connection, error) {
		detail, err := s.Views.NodeDetail(node)
		if err != nil {
			return connection{}, err
		}
		l := ls.byName[detail.Name]
		if detail.Power == clientapi.PowerOff {
			return connection{}, fmt.Errorf("%s is off; `hecate wake %[1]s` starts it", detail.Name)
		}
		if l == nil || l.session == nil || detail.State == clientapi.Connecting {
			return connection{}, fmt.Errorf("%s is %s: %s", detail.Name, detail.State, detail.Reason)
		}
		return connection{l, l.session}, nil
	})
}

// members returns the names of the given nodes, or of all nodes if none is given, once they have had time to connect.
func (ls *links) members(ctx context.Context, nodes []string) ([]string, error) {
	if err := ls.loop.awaitNodes(ctx); err != nil {
		return nil, err
	}
	return ask(ctx, ls.loop, func(s *state.State) ([]string, error) { return s.Nodes.Members(nodes) })
}

// measure runs the benchmarks on a node.
func (ls *links) measure(ctx context.Context, r clientapi.MeasureRequest) (profile.Profile, error) {
	conn, err := ls.connected(ctx, r.Node)
	if err != nil {
		return profile.Profile{}, err
	}
	name := conn.link.name
	if conn.link.cluster {
		return profile.Profile{}, fmt.Errorf("%s is a cluster's login host, where hecate runs no benchmark", name)
	}
	measured, err := agentapi.Measure.Ask(ctx, conn.session, agentapi.MeasureRequest{Fast: r.Fast})
	if err != nil {
		return profile.Profile{}, fmt.Errorf("cannot profile %s: %w", name, err)
	}
	if !r.Fast {
		conn.measureBandwidth(ctx)
	}
	return ask(ctx, ls.loop, func(s *state.State) (profile.Profile, error) {
		return s.Nodes.CompleteProfile(name, measured), nil
	})
}

// probe runs the fast benchmarks on a node that hecate has drained, and reports the outcome to the state.
func (ls *links) probe(ctx context.Context, node string) {
	_, err := ls.measure(ctx, clientapi.MeasureRequest{Node: node, Fast: true})
	ls.loop.post(func(s *state.State) { s.Health.Probed(node, errorText(err)) })
}

// prepare brings up to date what is known about a submission's programs and directory, so that a program that was
// installed a moment ago does not get the job rejected. Nodes that are slow to answer are not an error.
func (ls *links) prepare(ctx context.Context, sub clientapi.Submission) error {
	if err := ls.loop.awaitNodes(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var lookup state.Lookup
	stale, err := ask(ctx, ls.loop, func(s *state.State) (stale []connection, _ error) {
		var nodes []string
		lookup, nodes = s.Admission.Lookup(sub)
		for _, node := range nodes {
			if session := ls.session(node); session != nil {
				stale = append(stale, connection{ls.byName[node], session})
			}
		}
		return stale, nil
	})
	if err == nil {
		ls.lookups.run(ctx, lookup, stale...)
	}
	return nil
}
