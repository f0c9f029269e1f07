package discovery

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/ipv4"
)

const (
	eagerPoll = time.Second
	idlePoll  = 10 * time.Second
)

var group = &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353}

// Peer is a machine that has answered. Nothing in it can be trusted, but all of
// it is safe to show and to pass to ssh.
type Peer struct {
	Name string
	// Addr is where the answer came from, with the port of the SSH server.
	Addr netip.AddrPort
	// NodeID and User are empty unless it runs a hecate agent.
	NodeID, User string
}

// Browser asks the local networks who is there.
type Browser struct {
	eager atomic.Bool
	wake  chan struct{}
}

// NewBrowser returns a Browser that is not yet running.
func NewBrowser() *Browser { return &Browser{wake: make(chan struct{}, 1)} }

// SetEager makes the browser ask every second, as when someone is looking, or every ten.
func (b *Browser) SetEager(eager bool) {
	if b.eager.Swap(eager) != eager && eager {
		b.Ask()
	}
}

// Ask makes the browser ask now.
func (b *Browser) Ask() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Run browses until ctx ends, and calls changed with all other machines, in order
// of name, whenever that list changes. One that stops answering expires.
func (b *Browser) Run(ctx context.Context, changed func([]Peer)) error {
	// From a port other than 5353, every responder answers straight back.
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	answers := make(chan []Peer)
	go receive(ctx, conn, answers)

	var seen sightings
	var published []Peer
	var own []link
	for poll := time.After(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case peers := <-answers:
			seen.note(slices.DeleteFunc(peers, func(p Peer) bool { return isOwn(own, p.Addr.Addr()) }))
		case <-b.wake:
			poll = time.After(0)
		case <-poll:
			own = links()
			seen.age()
			ask(conn, own)
			if poll = time.After(idlePoll); b.eager.Load() {
				poll = time.After(eagerPoll)
			}
		}
		if peers := seen.peers(); !slices.Equal(peers, published) {
			published = peers
			changed(peers)
		}
	}
}

// Echo returns the interfaces that can multicast, and whether anyone answers there within a few seconds. This machine's own agent counts.
func Echo(ctx context.Context) (interfaces []string, heard bool) {
	for _, link := range links() {
		interfaces = append(interfaces, link.Name)
	}
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil || len(interfaces) == 0 {
		return nil, false
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*eagerPoll)
	defer cancel()
	answers := make(chan []Peer)
	go receive(ctx, conn, answers)
	for ctx.Err() == nil {
		ask(conn, links())
		select {
		case <-answers:
			return interfaces, true
		case <-time.After(eagerPoll / 2):
		}
	}
	return interfaces, false
}

func ask(conn *net.UDPConn, links []link) {
	multicast := ipv4.NewPacketConn(conn)
	_ = multicast.SetMulticastTTL(255)
	for _, link := range links {
		if multicast.SetMulticastInterface(&link.Interface) != nil {
			continue
		}
		for _, service := range []string{hecateService, sshService} {
			query := dns.Msg{Question: []dns.Question{{Name: service + ".local.", Qtype: dns.TypePTR, Qclass: dns.ClassINET}}}
			query.Id = dns.Id()
			if packet, err := query.Pack(); err == nil {
				_, _ = conn.WriteToUDP(packet, group) // the link may be down; the next poll tries again
			}
		}
	}
}

func receive(ctx context.Context, conn *net.UDPConn, answers chan<- []Peer) {
	_ = conn.SetReadBuffer(1 << 20) // a whole lab answers at once
	for packet := make([]byte, 9000); ctx.Err() == nil; {
		n, from, err := conn.ReadFromUDPAddrPort(packet)
		if err != nil {
			continue
		}
		if peers := parseAnswer(packet[:n], from.Addr().Unmap()); len(peers) > 0 {
			select {
			case answers <- peers:
			case <-ctx.Done():
			}
		}
	}
}
