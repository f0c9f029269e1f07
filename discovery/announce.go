// Package discovery finds machines on the local network over mDNS, and announces this machine. Answers are not
// authenticated: they are hints, and never a reason to log in to a machine.
package discovery

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/hashicorp/mdns"
)

const (
	hecateService = "_hecate._tcp"
	sshService    = "_ssh._tcp"
	sshPort       = 22
	// refreshInterval is how often Announce looks for changed interfaces and addresses.
	refreshInterval = 5 * time.Second
)

// Identity is what an agent announces about itself.
type Identity struct {
	NodeID string
	Name   string
	// User is the account that the agent runs as.
	User string
}

// Announce answers queries for this machine on every interface until ctx ends. If it cannot use an interface, it
// calls report and tries again later.
func Announce(ctx context.Context, self Identity, report func(error)) {
	var running servers
	defer func() { running.shutdown() }()
	for {
		running = running.refresh(self, report)
		select {
		case <-ctx.Done():
			return
		case <-time.After(refreshInterval):
		}
	}
}

// servers holds one mDNS server for each interface. The key includes the interface's addresses, so that a change of
// address replaces the server.
type servers map[string]*mdns.Server

// refresh returns servers for the current interfaces. It reuses those in s that still apply, and stops the rest.
func (s servers) refresh(self Identity, report func(error)) servers {
	current := servers{}
	for _, link := range links() {
		key := fmt.Sprint(link.Index, link.prefixes)
		if server, ok := s[key]; ok {
			current[key] = server
			delete(s, key)
			continue
		}
		server, err := serve(self, link)
		if err != nil {
			report(fmt.Errorf("cannot announce on %s: %w", link.Name, err))
			continue
		}
		current[key] = server
	}
	s.shutdown()
	return current
}

func (s servers) shutdown() {
	for _, server := range s {
		_ = server.Shutdown()
	}
}

func serve(self Identity, link link) (*mdns.Server, error) {
	// The id distinguishes machines with the same name, and avoids a conflict with the machine's own .local name.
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
