package state

import (
	"net/netip"
	"slices"
	"strconv"

	"hecate/discovery"
)

// seen is what mDNS reports.
type seen struct {
	peers []discovery.Peer
	// stale is set when the maps below must be built again.
	stale bool
	// strangers are the peers that are not nodes, under names that no node has.
	strangers map[string]discovery.Peer
	// addresses holds where each node was seen, by name.
	addresses map[string]netip.Addr
}

// SetPeers takes the list of machines that answer over mDNS.
func (ns *Nodes) SetPeers(peers []discovery.Peer) {
	ns.seen.peers, ns.seen.stale = peers, true
	ns.effects.showOverview()
	ns.matchPeers()
}

// Stranger returns the machine that is listed as seen under this name.
func (ns *Nodes) Stranger(name string) (discovery.Peer, bool) {
	peer, ok := ns.strangers()[name]
	return peer, ok
}

func (ns *Nodes) strangers() map[string]discovery.Peer {
	ns.matchPeers()
	return ns.seen.strangers
}

// hint returns the address at which a node was seen, unless it is dialled there anyway.
func (ns *Nodes) hint(n *node) netip.Addr {
	ns.matchPeers()
	if address := ns.seen.addresses[n.Name]; !n.isAt(address) {
		return address
	}
	return netip.Addr{}
}

func (n *node) isAt(address netip.Addr) bool {
	return n.Target.Address == address || n.Target.Dest.Host == address.String()
}

// matchPeers sorts the peers into nodes and strangers, if either list has changed.
func (ns *Nodes) matchPeers() {
	if !ns.seen.stale {
		return
	}
	for name := range ns.seen.strangers {
		ns.effects.showRow(name)
	}
	ns.seen = seen{peers: ns.seen.peers, strangers: map[string]discovery.Peer{}, addresses: map[string]netip.Addr{}}
	var unknown []discovery.Peer
	for _, peer := range ns.seen.peers {
		if n := ns.recognise(peer); n != nil {
			ns.seen.addresses[n.Name] = peer.Addr.Addr()
		} else {
			unknown = append(unknown, peer)
		}
	}
	for _, peer := range unknown {
		if ns.isNeighbour(peer) {
			continue
		}
		name := peer.Name
		for i := 2; ns.get(name) != nil || ns.seen.strangers[name].Name != ""; i++ {
			name = peer.Name + "-" + strconv.Itoa(i)
		}
		ns.seen.strangers[name] = peer
		ns.effects.showRow(name)
	}
}

// recognise returns the node that a peer claims to be, or nil. Ids decide if both have one, and otherwise the
// address or the name does.
func (ns *Nodes) recognise(peer discovery.Peer) *node {
	if n := ns.withID(peer.NodeID); n != nil {
		return n
	}
	for _, n := range ns.all() {
		if n.Local || n.ID != "" && peer.NodeID != "" {
			continue
		}
		sameName := n.Target.Dest.Name() == peer.Name || n.Facts != nil && n.Facts.Hostname == peer.Name
		if sameName || n.isAt(peer.Addr.Addr()) {
			return n
		}
	}
	return nil
}

// isNeighbour reports whether a peer is another user's agent on one of the nodes.
func (ns *Nodes) isNeighbour(peer discovery.Peer) bool {
	return peer.NodeID != "" && slices.ContainsFunc(ns.all(), func(n *node) bool {
		return n.Facts != nil && n.Facts.Hostname == peer.Name && (n.isShared() || ns.seen.addresses[n.Name] == peer.Addr.Addr())
	})
}
