package discovery

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"hecate/internal/render/text"
	"hecate/internal/ssh/sshdest"
)

var idPattern = text.NewPattern(`^[a-z0-9]{1,32}$`)

// parseAnswer returns the peers in a packet. It takes the sender's address rather
// than any A record, which may be of a network that cannot be reached from here.
func parseAnswer(packet []byte, from netip.Addr) (peers []Peer) {
	var msg dns.Msg
	if msg.Unpack(packet) != nil || !msg.Response {
		return nil
	}
	records := slices.Concat(msg.Answer, msg.Extra)
	for _, record := range records {
		ptr, ok := record.(*dns.PTR)
		if !ok || ptr.Hdr.Ttl == 0 {
			continue
		}
		if peer, ok := describe(ptr, records, from); ok {
			peers = append(peers, peer)
		}
	}
	return peers
}

func describe(ptr *dns.PTR, records []dns.RR, from netip.Addr) (Peer, bool) {
	name, port, txt := firstLabel(ptr.Ptr), uint16(sshPort), map[string]string{}
	for _, record := range records {
		if !strings.EqualFold(record.Header().Name, ptr.Ptr) {
			continue
		}
		switch record := record.(type) {
		case *dns.SRV:
			name, port = firstLabel(record.Target), cmp.Or(record.Port, port)
		case *dns.TXT:
			for _, entry := range record.Txt {
				key, value, _ := strings.Cut(entry, "=")
				txt[key] = value
			}
		}
	}
	peer := Peer{Name: cleanName(name, maxName), Addr: netip.AddrPortFrom(from, port)}
	switch strings.ToLower(ptr.Hdr.Name) {
	case sshService + ".local.":
		return peer, peer.Name != ""
	case hecateService + ".local.":
		peer.Name, peer.NodeID = cleanName(txt["name"], maxName), txt["id"]
		if sshdest.ValidUser(txt["user"]) {
			peer.User = txt["user"]
		}
		return peer, peer.Name != "" && idPattern().MatchString(peer.NodeID)
	}
	return Peer{}, false
}

func firstLabel(name string) string {
	if labels := dns.SplitDomainName(name); len(labels) > 0 {
		return labels[0]
	}
	return ""
}
