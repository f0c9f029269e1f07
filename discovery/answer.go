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

// parseAnswer returns the peers in a packet. It uses the sender's address and ignores A records, which may name a
// network that this machine cannot reach.
func parseAnswer(packet []byte, from netip.Addr) (peers []Peer) {
	var msg dns.Msg
	if msg.Unpack(packet) != nil || !msg.Response {
		return nil
	}
	records := slices.Concat(msg.Answer, msg.Extra)
	for _, record := range records {
		ptr, ok := record.(*dns.PTR)
		if !ok || ptr.Hdr.Ttl == 0 { // a TTL of zero withdraws the service
			continue
		}
		if peer, ok := parsePeer(ptr, records, from); ok {
			peers = append(peers, peer)
		}
	}
	return peers
}

// parsePeer builds the peer that a PTR record announces, from its SRV and TXT records. It returns false for other
// services and for an invalid name or id.
func parsePeer(ptr *dns.PTR, records []dns.RR, from netip.Addr) (Peer, bool) {
	name, port := firstLabel(ptr.Ptr), uint16(sshPort)
	txt := map[string]string{}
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

const maxName = 56

var notInName = text.NewPattern(`[^a-z0-9]+`)

// cleanName reduces any text to at most limit characters from a-z, 0-9 and "-". The result may be empty.
func cleanName(s string, limit int) string {
	s = strings.Trim(notInName().ReplaceAllString(strings.ToLower(s), "-"), "-")
	return strings.TrimRight(s[:min(len(s), limit)], "-")
}
