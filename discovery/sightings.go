package discovery

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

const (
	// maxMissed is how many polls a peer may miss before it is dropped. mDNS does not reliably report departures.
	maxMissed = 5
	// maxSightings limits the cost of a flood of answers.
	maxSightings = 2048
	// maxPerAddress limits the number of peers that one sender can invent.
	maxPerAddress = 16
)

// sightings holds the peers that have answered recently. The zero value is empty and ready to use.
type sightings struct {
	missed    map[Peer]int       // polls sent since the peer last answered
	byAddress map[netip.Addr]int // the number of peers at each address
	cached    []Peer             // the result of peers, or nil if it must be recomputed
}

// record notes that the peers have answered.
func (s *sightings) record(peers []Peer) {
	if s.missed == nil {
		s.missed, s.byAddress = map[Peer]int{}, map[netip.Addr]int{}
	}
	for _, peer := range peers {
		missed, known := s.missed[peer]
		if !known {
			addr := peer.Addr.Addr()
			if len(s.missed) >= maxSightings || s.byAddress[addr] >= maxPerAddress {
				continue
			}
			s.byAddress[addr]++
		}
		s.missed[peer] = 0
		if !known || missed > 1 {
			s.cached = nil
		}
	}
}

// age counts a poll against every peer, and drops those that have missed too many. Call it before each poll.
func (s *sightings) age() {
	s.cached = nil
	for peer := range s.missed {
		s.missed[peer]++
		if s.missed[peer] > maxMissed {
			s.forget(peer)
		}
	}
}

func (s *sightings) forget(peer Peer) {
	delete(s.missed, peer)
	addr := peer.Addr.Addr()
	s.byAddress[addr]--
	if s.byAddress[addr] == 0 {
		delete(s.byAddress, addr)
	}
}

// peers lists each machine once, at the address that answered most recently. A machine that announces both an agent
// and sshd is listed as the agent, with sshd's port.
func (s *sightings) peers() []Peer {
	if s.cached != nil {
		return s.cached
	}
	all := make([]Peer, 0, len(s.missed))
	sshPorts, hasAgent := map[netip.Addr]uint16{}, map[netip.Addr]bool{}
	for peer := range s.missed {
		all = append(all, peer)
		if addr := peer.Addr.Addr(); peer.NodeID == "" {
			sshPorts[addr] = max(sshPorts[addr], peer.Addr.Port())
		} else {
			hasAgent[addr] = true
		}
	}
	slices.SortFunc(all, s.compare)
	all = slices.DeleteFunc(all, func(p Peer) bool { return p.NodeID == "" && hasAgent[p.Addr.Addr()] })
	all = slices.CompactFunc(all, func(a, b Peer) bool { return a.Name == b.Name && a.NodeID == b.NodeID })
	for i, peer := range all {
		if addr := peer.Addr.Addr(); peer.NodeID != "" {
			all[i].Addr = netip.AddrPortFrom(addr, cmp.Or(sshPorts[addr], peer.Addr.Port()))
		}
	}
	s.cached = slices.Clip(all)
	return s.cached
}

// compare orders peers by name and id, and then by how recently they answered. One missed poll counts as none,
// because the answer to the current poll may be on its way.
func (s *sightings) compare(a, b Peer) int {
	return cmp.Or(
		strings.Compare(a.Name, b.Name),
		strings.Compare(a.NodeID, b.NodeID),
		cmp.Compare(max(s.missed[a], 1), max(s.missed[b], 1)),
		a.Addr.Compare(b.Addr),
		strings.Compare(a.User, b.User),
	)
}
