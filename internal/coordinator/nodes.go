package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/user"
	"slices"
	"strings"
	"time"

	"hecate/discovery"
	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
	"hecate/profile"
	"hecate/route"
)

// answerTime is how long machines on the LAN get to answer a question that a client waits on.
const answerTime = 300 * time.Millisecond

// lookAround asks the LAN afresh, unless that is being done every second anyway.
func (c *coordinator) lookAround(ctx context.Context) {
	if stale, _ := peek(ctx, c, func(*state.State) bool { return c.endBrowse != nil && len(c.watchers) == 0 }); stale {
		c.browser.Ask()
		time.Sleep(answerTime)
	}
}

func (c *coordinator) nodes(ctx context.Context, _ wire.None) ([]clientapi.NodeDetail, error) {
	c.lookAround(ctx)
	if err := c.started(ctx); err != nil {
		return nil, err
	}
	return peek(ctx, c, func(s *state.State) (all []clientapi.NodeDetail) {
		for _, name := range s.Views.NodeNames() {
			detail, _ := s.Views.NodeDetail(name)
			if detail.Trend = nil; detail.Cluster != nil {
				s.Nodes.WantDetail(name)
			}
			all = append(all, detail)
		}
		return all
	})
}

func (c *coordinator) inspect(ctx context.Context, name string) (clientapi.NodeDetail, error) {
	return ask(ctx, c, func(s *state.State) (clientapi.NodeDetail, error) {
		s.Nodes.WantDetail(name)
		return s.Views.NodeDetail(name)
	})
}

func (c *coordinator) scout(ctx context.Context, r clientapi.ScoutRequest) (clientapi.Candidate, error) {
	dest, err := sshdest.Parse(r.Target)
	if err != nil {
		return clientapi.Candidate{}, wire.Invalid.Wrap(err)
	}
	name, err := route.ParseName(cmp.Or(r.Name, dest.Name()))
	if err != nil {
		return clientapi.Candidate{}, wire.Invalid.Wrap(err)
	}
	c.lookAround(ctx)
	candidate := clientapi.Candidate{Name: name, Target: ssh.Target{Dest: dest}}
	var ssh ssh.Client
	var peer discovery.Peer
	if _, err := peek(ctx, c, func(s *state.State) wire.None {
		ssh = c.ssh()
		if known, err := s.Nodes.Locate(r.Target); err == nil && r.Name == "" {
			candidate = known
		} else {
			peer, _ = s.Nodes.Stranger(strings.ToLower(dest.Host))
		}
		return wire.None{}
	}); err != nil {
		return clientapi.Candidate{}, err
	}
	if peer.Name != "" {
		candidate.Target = targetOf(ctx, ssh, dest, peer, r.Seen)
	}
	if _, err := ask(ctx, c, func(s *state.State) (wire.None, error) { return wire.None{}, s.Nodes.CheckCandidate(candidate) }); err != nil {
		return clientapi.Candidate{}, err
	}
	if candidate.Key, err = ssh.HostKey(ctx, candidate.Target); err != nil {
		return clientapi.Candidate{}, fmt.Errorf("cannot add %s: %w", r.Target, err)
	}
	return candidate, nil
}

// targetOf returns how to dial a name that a peer has announced. Unless the user
// picked that very peer, ssh's configuration and DNS come first: anyone can announce any name.
func targetOf(ctx context.Context, client ssh.Client, dest sshdest.Dest, peer discovery.Peer, picked bool) ssh.Target {
	me, _ := user.Current()
	plainHost, plainUser, _ := client.Plain(ctx, dest, cmp.Or(me, &user.User{}).Username)
	address := peer.Addr.Addr()
	if !picked && (!plainHost || resolvesElsewhere(ctx, dest.Host, address.String())) {
		return ssh.Target{Dest: dest}
	}
	if !plainHost {
		dest.Host = address.String()
	}
	if dest.User == "" && plainUser && (me == nil || peer.User != me.Username) {
		dest.User = peer.User
	}
	if dest.Port == 0 && peer.Addr.Port() != 22 {
		dest.Port = int(peer.Addr.Port())
	}
	return ssh.Target{Dest: dest, Address: address}
}

func resolvesElsewhere(ctx context.Context, host, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found, _ := net.DefaultResolver.LookupHost(ctx, host)
	return len(found) > 0 && !slices.Contains(found, address)
}

func (c *coordinator) add(ctx context.Context, candidate clientapi.Candidate, stream wire.Stream[clientapi.Candidate, clientapi.Progress]) error {
	client, err := ask(ctx, c, func(s *state.State) (ssh.Client, error) { return c.ssh(), s.Nodes.CheckCandidate(candidate) })
	if err != nil {
		return err
	}
	if err := client.Trust(candidate.Key); err != nil {
		return fmt.Errorf("cannot save the host key: %w", err)
	}
	isNew, err := change(ctx, c, func(s *state.State) (bool, error) {
		if l := c.links[candidate.Name]; l != nil && l.session == nil { // a try that is under way lacks the key
			l.end()
			delete(c.links, candidate.Name)
		}
		defer c.steerLinks()
		return s.Add(candidate)
	}, nil)
	if err != nil {
		return err
	}
	if err := c.awaitArrival(ctx, candidate.Name, stream); err != nil {
		if isNew && ssh.AsFailure(err).Problem == ssh.Duplicate {
			_, _ = change(ctx, c, func(s *state.State) ([]job.Ref, error) {
				_, refs, err := s.Remove(clientapi.RemoveRequest{Node: candidate.Name})
				return refs, err
			}, nil)
			return fmt.Errorf("cannot add %s: %w", candidate.Name, err)
		}
		return fmt.Errorf("%s is listed, but not ready: %w", candidate.Name, err)
	}
	var last clientapi.Progress
	if client.NeedsAgent(ctx, candidate.Target) {
		last.Warning = fmt.Sprintf("the key that opens %s is in this login's ssh-agent, and will not outlive this login. If the link drops after that, "+
			"%[1]s waits for your next hecate command; to avoid that, authorise a key that is on this machine's disk", candidate.Name)
	}
	detail, err := asking(c, c.state.Views.NodeDetail)(ctx, candidate.Name)
	if last.Node = &detail; err != nil {
		return err
	}
	return stream.Send(last)
}

func (c *coordinator) awaitArrival(ctx context.Context, name string, stream wire.Stream[clientapi.Candidate, clientapi.Progress]) error {
	for told := ""; ; {
		var step string
		var ready bool
		var failure error
		if err := c.until(ctx, func() bool {
			step, ready, failure = c.state.Nodes.Arrival(name)
			return ready || failure != nil || step != told
		}); err != nil {
			return err
		}
		if ready || failure != nil {
			return failure
		}
		if err := stream.Send(clientapi.Progress{Step: step}); err != nil {
			return err
		}
		told = step
	}
}

func (c *coordinator) remove(ctx context.Context, r clientapi.RemoveRequest) ([]job.Ref, error) {
	if err := c.started(ctx); err != nil {
		return nil, err
	}
	if r.Purge {
		if err := c.mayPurge(ctx, r); err != nil {
			return nil, fmt.Errorf("cannot purge %s: %w", r.Node, err)
		}
	}
	var client ssh.Client
	var target ssh.Target
	refs, err := change(ctx, c, func(s *state.State) (refs []job.Ref, err error) {
		client = c.ssh()
		target, refs, err = s.Remove(r)
		return refs, err
	}, nil)
	if err != nil {
		return nil, err
	}
	if err := c.until(ctx, func() bool { return !c.state.Nodes.Leaving(r.Node) }); err != nil {
		return nil, err
	}
	if r.Purge {
		if err := client.Purge(ctx, target); err != nil {
			return nil, fmt.Errorf("%s is removed, but hecate is still there (%w); add it again to try once more", r.Node, err)
		}
	}
	if err := client.Forget(ctx, target); err != nil {
		slog.Warn("cannot forget a host key", "node", r.Node, "error", err)
	}
	return refs, nil
}

func (c *coordinator) mayPurge(ctx context.Context, r clientapi.RemoveRequest) error {
	l, session, err := c.connected(ctx, r.Node)
	if err != nil || l.local { // which Remove refuses
		return err
	}
	store, err := peek(ctx, c, (*state.State).StoreID)
	if err == nil {
		_, err = agentapi.MayPurge.Ask(ctx, session, agentapi.PurgeRequest{Store: store, Force: r.Force})
	}
	return err
}

// connected returns the link of a node that is up.
func (c *coordinator) connected(ctx context.Context, name string) (*link, *wire.Session, error) {
	if err := c.started(ctx); err != nil {
		return nil, nil, err
	}
	var l *link
	session, err := ask(ctx, c, func(s *state.State) (*wire.Session, error) {
		detail, err := s.Views.NodeDetail(name)
		if l = c.links[detail.Name]; err == nil && (l == nil || l.session == nil || detail.State == clientapi.Connecting) {
			err = fmt.Errorf("%s is %s: %s", detail.Name, detail.State, detail.Reason)
		}
		if err != nil {
			return nil, err
		}
		return l.session, nil
	})
	if err != nil {
		return nil, nil, err
	}
	return l, session, nil
}

func (c *coordinator) measure(ctx context.Context, r clientapi.MeasureRequest) (profile.Profile, error) {
	l, session, err := c.connected(ctx, r.Node)
	if err != nil {
		return profile.Profile{}, err
	}
	if l.cluster {
		return profile.Profile{}, fmt.Errorf("%s is a cluster's login host, where hecate runs no benchmark", l.name)
	}
	taken, err := agentapi.Measure.Ask(ctx, session, agentapi.MeasureRequest{Fast: r.Fast})
	if err != nil {
		return profile.Profile{}, fmt.Errorf("cannot profile %s: %w", l.name, err)
	}
	if !r.Fast {
		l.measureBandwidth(ctx, session)
	}
	return peek(ctx, c, func(s *state.State) profile.Profile { return s.Nodes.CompleteProfile(l.name, taken) })
}
