package state

import (
	"net/netip"
	"strconv"
	"time"

	"hecate/discovery"
	"hecate/internal/ssh"
)

// seen is what mDNS says.
type seen struct {
	peers []discovery.Peer
	stale bool
	// strangers are the peers that are no node, under names that no node has.
	strangers map[string]discovery.Peer
	// addresses holds where each node was seen, by name.
	addresses map[string]netip.Addr
}

// Sight takes the list of machines that answer over mDNS.
func (s *State) Sight(peers []discovery.Peer) {
	s.seen.peers, s.seen.stale, s.news.Overview = peers, true, true
	s.strangers()
}

func (s *State) strangers() map[string]discovery.Peer {
	if !s.seen.stale {
		return s.seen.strangers
	}
	for name := range s.seen.strangers {
		insert(&s.news.Nodes, name)
	}
	s.seen.stale, s.seen.strangers, s.seen.addresses = false, map[string]discovery.Peer{}, map[string]netip.Addr{}
	for _, peer := range s.seen.peers {
		if n := s.recognise(peer); n != nil {
			s.seen.addresses[n.Name] = peer.Addr.Addr()
			continue
		}
		name := peer.Name
		for i := 2; s.nodes[name] != nil || s.seen.strangers[name].Name != ""; i++ {
			name = peer.Name + "-" + strconv.Itoa(i)
		}
		s.seen.strangers[name] = peer
		insert(&s.news.Nodes, name)
	}
	return s.seen.strangers
}

// recognise returns the node that a peer claims to be, or nil. Ids decide where
// both have one; otherwise the address or the name does.
func (s *State) recognise(peer discovery.Peer) *node {
	if n := s.nodeByID(peer.NodeID); n != nil {
		return n
	}
	for _, n := range s.allNodes() {
		if n.Local || n.ID != "" && peer.NodeID != "" {
			continue
		}
		address := peer.Addr.Addr()
		if n.Target.Address == address || n.Target.Dest.Host == address.String() ||
			n.Target.Dest.Name() == peer.Name || n.Facts != nil && n.Facts.Hostname == peer.Name {
			return n
		}
	}
	return nil
}

// hint returns where a node was seen, unless that is where it is dialled anyway.
func (s *State) hint(n *node) netip.Addr {
	s.strangers()
	if address := s.seen.addresses[n.Name]; address != n.Target.Address && address.String() != n.Target.Dest.Host {
		return address
	}
	return netip.Addr{}
}

// Stranger returns the machine that is listed as seen under this name.
func (s *State) Stranger(name string) (discovery.Peer, bool) {
	peer, ok := s.strangers()[name]
	return peer, ok
}

// AnyDown reports whether a node has lately gone, and may turn up at another address.
func (s *State) AnyDown() bool {
	for _, n := range s.nodes {
		if n.failure != nil && n.failure.Problem == ssh.Unreachable && s.now.Sub(n.LastHeard) < 10*time.Minute {
			return true
		}
	}
	return false
}
