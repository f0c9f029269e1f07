package discovery

import (
	"net"
	"net/netip"
	"slices"
)

// link is an interface that can multicast, with its IPv4 networks.
type link struct {
	net.Interface
	prefixes []netip.Prefix
}

// links lists the interfaces that are up, can multicast and have an IPv4 address, except loopback.
func links() (all []link) {
	const wanted = net.FlagUp | net.FlagMulticast
	interfaces, _ := net.Interfaces()
	for _, candidate := range interfaces {
		if candidate.Flags&(wanted|net.FlagLoopback) != wanted {
			continue
		}
		l := link{Interface: candidate}
		addrs, _ := candidate.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil && prefix.Addr().Is4() {
				l.prefixes = append(l.prefixes, prefix)
			}
		}
		if len(l.prefixes) > 0 {
			all = append(all, l)
		}
	}
	return all
}

// isOwn reports whether addr belongs to this machine.
func isOwn(all []link, addr netip.Addr) bool {
	return addr.IsLoopback() || slices.ContainsFunc(all, func(l link) bool {
		return slices.ContainsFunc(l.prefixes, func(p netip.Prefix) bool { return p.Addr() == addr })
	})
}
