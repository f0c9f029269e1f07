package discovery

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/miekg/dns"

	"hecate/internal/ssh/sshdest"
)

var sender = netip.MustParseAddr("192.0.2.7")

func packet(t testing.TB, records ...string) []byte {
	msg := dns.Msg{MsgHdr: dns.MsgHdr{Response: true}}
	for _, line := range records {
		record, err := dns.NewRR(line)
		if err != nil {
			t.Fatal(err)
		}
		msg.Answer = append(msg.Answer, record)
	}
	data, err := msg.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func agentPacket(t testing.TB, txt string) []byte {
	return packet(t,
		"_hecate._tcp.local. 120 PTR x._hecate._tcp.local.",
		"x._hecate._tcp.local. 120 TXT "+txt,
		"x.local. 120 A 172.17.0.1")
}

func TestAnswers(t *testing.T) {
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(sender, port) }
	for name, c := range map[string]struct {
		packet []byte
		want   []Peer
	}{
		"an agent, at the sender's address": {
			agentPacket(t, `"id=abc" "name=mac" "user=me"`),
			[]Peer{{"mac", at(22), "abc", "me"}},
		},
		"hostile text": {
			agentPacket(t, `"id=abc" "name=\027]0;X\007" "user=-oProxyCommand=x"`),
			[]Peer{{"027-0-x-007", at(22), "abc", ""}},
		},
		"a hostile id": {agentPacket(t, `"id=../x" "name=mac"`), nil},
		"sshd": {
			packet(t,
				`_ssh._tcp.local. 120 PTR Some\ Mac._ssh._tcp.local.`,
				`Some\ Mac._ssh._tcp.local. 120 SRV 0 0 2222 Studio-2.local.`),
			[]Peer{{Name: "studio-2", Addr: at(2222)}},
		},
		"a goodbye":       {packet(t, "_ssh._tcp.local. 0 PTR x._ssh._tcp.local."), nil},
		"another service": {packet(t, "_ipp._tcp.local. 120 PTR x._ipp._tcp.local."), nil},
		"junk":            {[]byte("junk"), nil},
	} {
		if got := parseAnswer(c.packet, sender); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAMachineIsListedOnceAndExpires(t *testing.T) {
	var s sightings
	agent := Peer{Name: "mac", NodeID: "abc", Addr: netip.AddrPortFrom(sender, 22)}
	moved := Peer{Name: "mac", NodeID: "abc", Addr: netip.MustParseAddrPort("192.0.2.9:22")}
	s.record([]Peer{agent, {Name: "mac-mini", Addr: netip.AddrPortFrom(sender, 2222)}})
	if peers := s.peers(); len(peers) != 1 || peers[0].NodeID != "abc" || peers[0].Addr.Port() != 2222 {
		t.Errorf("with an agent and sshd: %v", peers)
	}
	s.age()
	s.age()
	s.record([]Peer{moved})
	if !slices.Equal(s.peers(), []Peer{moved}) {
		t.Errorf("after a move: %v", s.peers())
	}
	for range maxMissed + 1 {
		s.age()
	}
	if len(s.peers()) > 0 {
		t.Errorf("after silence: %v", s.peers())
	}
}

func TestOneSenderCannotFillTheList(t *testing.T) {
	var s sightings
	for i := range 1000 {
		s.record([]Peer{{Name: fmt.Sprint("n", i), Addr: netip.AddrPortFrom(sender, 22)}})
	}
	if len(s.peers()) != maxPerAddress {
		t.Errorf("got %d", len(s.peers()))
	}
}

func FuzzParseAnswer(f *testing.F) {
	f.Add(agentPacket(f, `"id=abc" "name=mac" "user=me"`))
	f.Fuzz(func(t *testing.T, packet []byte) {
		for _, peer := range parseAnswer(packet, sender) {
			if _, err := sshdest.Parse(peer.Name); err != nil {
				t.Error(err)
			}
		}
	})
}
