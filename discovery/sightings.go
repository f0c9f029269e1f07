package discovery

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

const (
	// expiry is how many polls a peer may miss: mDNS has no reliable goodbye.
	expiry = 5
	// These bound what a flood of answers can cost, and what one liar can claim.
	maxSightings  = 2048
	maxPerAddress = 16
)

// sightings counts the polls that each peer has missed.
type sightings struct {
	missed    map[Peer]int
	byAddress map[netip.Addr]int
	list      []Peer // nil when it must be made again
}

func (s *sightings) note(peers []Peer) {
	if s.missed == nil {
		s.missed, s.byAddress = map[Peer]int{}, map[netip.Addr]int{}
	}
	for _, peer := range peers {
		missed, known := s.missed[peer]
		if !known && (len(s.missed) >= maxSightings || s.byAddress[peer.Addr.Addr()] >= maxPerAddress) {
			continue
		}
		if !known {
			s.byAddress[peer.Addr.Addr()]++
		}
		if s.missed[peer] = 0; !known || missed > 1 {
			s.list = nil
		}
	}
}

// age is called before each poll.
func (s *sightings) age() {
	s.list = nil
	for peer := range s.missed {
		if s.missed[peer]++; s.missed[peer] > expiry {
			delete(s.missed, peer)
			if s.byAddress[peer.Addr.Addr()]--; s.byAddress[peer.Addr.Addr()] == 0 {
				delete(s.byAddress, peer.Addr.Addr())
			}
		}
	}
}

// peers lists each machine once, by its freshest address. One that announces both
// an agent and sshd is its agent, with the port that sshd gave.
func (s *sightings) peers() []Peer {
	if s.list != nil {
		return s.list
	}
	var all []Peer
	ports, agents := map[netip.Addr]uint16{}, map[netip.Addr]bool{}
	for peer := range s.missed {
		if all = append(all, peer); peer.NodeID == "" {
			ports[peer.Addr.Addr()] = max(ports[peer.Addr.Addr()], peer.Addr.Port())
		} else {
			agents[peer.Addr.Addr()] = true
		}
	}
	slices.SortFunc(all, func(a, b Peer) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.NodeID, b.NodeID),
			max(s.missed[a], 1)-max(s.missed[b], 1), a.Addr.Compare(b.Addr), strings.Compare(a.User, b.User))
	})
	all = slices.DeleteFunc(all, func(p Peer) bool { return p.NodeID == "" && agents[p.Addr.Addr()] })
	all = slices.CompactFunc(all, func(a, b Peer) bool { return a.Name == b.Name && a.NodeID == b.NodeID })
	for i := range all {
		if peer := &all[i]; peer.NodeID != "" {
			peer.Addr = netip.AddrPortFrom(peer.Addr.Addr(), cmp.Or(ports[peer.Addr.Addr()], peer.Addr.Port()))
		}
	}
	s.list = slices.Clip(append([]Peer{}, all...))
	return s.list
}
