package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/user"
	"slices"
	"strings"
	"time"

	"hecate/discovery"
	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
	"hecate/route"
)

func (h memberHandlers) scout(ctx context.Context, r clientapi.ScoutRequest) (clientapi.Candidate, error) {
	candidate, err := h.findCandidate(ctx, r)
	if err != nil {
		return clientapi.Candidate{}, err
	}
	verb := "use"
	client, err := ask(ctx, h.loop, func(*state.State) (ssh.Client, error) { return h.dialer.client, nil })
	if !r.ForQueue {
		verb = "add"
		client, err = h.checkCandidate(ctx, candidate)
	}
	if err != nil {
		return clientapi.Candidate{}, err
	}
	candidate.Key, err = client.HostKey(ctx, candidate.Target)
	if err != nil {
		return clientapi.Candidate{}, fmt.Errorf("cannot %s %s: %w", verb, r.Target, err)
	}
	return candidate, nil
}

// findCandidate interprets the user's target as a known node, a peer that mDNS has seen, or a plain ssh destination.
func (h memberHandlers) findCandidate(ctx context.Context, r clientapi.ScoutRequest) (clientapi.Candidate, error) {
	dest, err := sshdest.Parse(r.Target)
	if err != nil {
		return clientapi.Candidate{}, wire.Invalid.Wrap(err)
	}
	name, err := route.ParseName(cmp.Or(r.Name, dest.Name()))
	if err != nil {
		return clientapi.Candidate{}, wire.Invalid.Wrap(err)
	}
	h.browser.refresh(ctx)
	var client ssh.Client
	var peer discovery.Peer
	candidate, err := ask(ctx, h.loop, func(s *state.State) (clientapi.Candidate, error) {
		if known, err := s.Nodes.Locate(r.Target); err == nil && r.Name == "" {
			return known, nil
		}
		client = h.dialer.client
		peer, _ = s.Nodes.Stranger(strings.ToLower(dest.Host))
		return clientapi.Candidate{Name: name, Target: ssh.Target{Dest: dest}}, nil
	})
	if err == nil && peer.Name != "" {
		candidate.Target = announcedTarget(ctx, client, dest, peer, r.Seen)
	}
	return candidate, err
}

// announcedTarget returns how to dial a name that a peer has announced. Anyone can announce any name, so ssh's
// configuration and DNS take precedence, unless the user picked that peer from a list.
func announcedTarget(
	ctx context.Context, client ssh.Client, dest sshdest.Dest, peer discovery.Peer, picked bool,
) ssh.Target {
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

// resolvesElsewhere reports whether DNS knows the host, but not at this address.
func resolvesElsewhere(ctx context.Context, host, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found, _ := net.DefaultResolver.LookupHost(ctx, host)
	return len(found) > 0 && !slices.Contains(found, address)
}
