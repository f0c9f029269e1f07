// Package discovery finds machines on the local network over mDNS, and announces
// this one. What it finds is a hint from a stranger, never a reason to log in.
package discovery

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/mdns"

	"hecate/internal/render/text"
)

const (
	hecateService = "_hecate._tcp"
	sshService    = "_ssh._tcp"
	sshPort       = 22
	// recheck is how often the announcer looks for changed addresses.
	recheck = 5 * time.Second
)

// Identity is what an agent says of itself.
type Identity struct {
	NodeID string
	Name   string
	// User is the account that the agent runs as.
	User string
}

// Announce answers queries for this machine on every interface until ctx ends.
// It reports an interface that it cannot use, and tries it again later.
func Announce(ctx context.Context, self Identity, report func(error)) {
	servers := map[string]*mdns.Server{} // by interface and addresses
	defer func() {
		for _, server := range servers {
			_ = server.Shutdown()
		}
	}()
	for {
		current := map[string]*mdns.Server{}
		for _, link := range links() {
			key := fmt.Sprint(link.Index, link.prefixes)
			if server, ok := servers[key]; ok {
				current[key] = server
				delete(servers, key)
			} else if server, err := serve(self, link); err == nil {
				current[key] = server
			} else {
				report(fmt.Errorf("cannot announce on %s: %w", link.Name, err))
			}
		}
		for _, outdated := range servers {
			_ = outdated.Shutdown()
		}
		servers = current
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheck):
		}
	}
}

func serve(self Identity, link link) (*mdns.Server, error) {
	// The id keeps equal names apart, and keeps off the machine's own .local name.
	instance := cleanName(self.Name, 40) + "-" + self.NodeID
	var ips []net.IP
	for _, prefix := range link.prefixes {
		ips = append(ips, prefix.Addr().AsSlice())
	}
	txt := []string{"id=" + self.NodeID, "name=" + cleanName(self.Name, maxName), "user=" + self.User}
	service, err := mdns.NewMDNSService(instance, hecateService, "local.", instance+".local.", sshPort, ips, txt)
	if err != nil {
		return nil, err
	}
	return mdns.NewServer(&mdns.Config{Zone: service, Iface: &link.Interface, Logger: log.New(io.Discard, "", 0)})
}

const maxName = 56

var notInName = text.NewPattern(`[^a-z0-9]+`)

// cleanName turns any text into a name of a-z, 0-9 and '-', or into "".
func cleanName(s string, limit int) string {
	s = strings.Trim(notInName().ReplaceAllString(strings.ToLower(s), "-"), "-")
	return strings.TrimRight(s[:min(len(s), limit)], "-")
}

// link is an interface that can multicast, with its IPv4 networks.
type link struct {
	net.Interface
	prefixes []netip.Prefix
}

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

func isOwn(all []link, addr netip.Addr) bool {
	return addr.IsLoopback() || slices.ContainsFunc(all, func(l link) bool {
		return slices.ContainsFunc(l.prefixes, func(p netip.Prefix) bool { return p.Addr() == addr })
	})
}
