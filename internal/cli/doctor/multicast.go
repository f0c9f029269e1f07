package doctor

import (
	"context"
	"runtime"

	"hecate/discovery"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
)

// checkMulticast checks that an mDNS query gets an answer, if only from this machine.
func checkMulticast(ctx context.Context, enabled bool, nodes []clientapi.NodeDetail) Result {
	const (
		check       = "multicast"
		openPort    = "let UDP port 5353 through the firewall"
		alternative = "; `hecate add HOST` works without it"
	)
	if !enabled {
		return Result{Check: check, Outcome: Skipped, Detail: "discovery is off"}
	}
	links, answered := discovery.Echo(ctx)
	if len(links) == 0 {
		return problem(check, Warning, "no interface is up with an IPv4 address and multicast, so no machine can be found",
			"connect to the LAN"+alternative)
	}
	interfaces := text.List(links, 3)
	if !answered {
		fix := openPort + alternative
		if runtime.GOOS == "darwin" {
			fix = ssh.LocalNetworkCure + ", and " + openPort
		}
		return problem(check, Warning, "nobody answers on "+interfaces+", not even this machine", fix)
	}
	detail := "it works on " + interfaces
	if seen := countSeen(nodes); seen > 0 {
		detail += ", where " + text.Count(seen, "machine") + " could be added"
	}
	return passed(check, detail)
}

// countSeen counts the machines that have been discovered, but not added.
func countSeen(nodes []clientapi.NodeDetail) (count int) {
	for _, n := range nodes {
		if n.State == clientapi.Seen {
			count++
		}
	}
	return count
}
