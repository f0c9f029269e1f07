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

var mdnsGroup = &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353}

// Peer is a machine that has answered. Its fields are not authenticated, but they are safe to display and to pass to
// ssh.
type Peer struct {
	Name string
	// Addr is where the answer came from, with the port of the SSH server.
	Addr netip.AddrPort
	// NodeID and User are empty unless the machine runs a hecate agent.
	NodeID, User string
}

// Browser polls the local networks for hecate agents and SSH servers.
type Browser struct {
	eager atomic.Bool
	wake  chan struct{}
}

// NewBrowser returns a Browser that is not yet running.
func NewBrowser() *Browser { return &Browser{wake: make(chan struct{}, 1)} }

// SetEager makes the browser poll every second instead of every ten. Use it while someone watches the list.
func (b *Browser) SetEager(eager bool) {
	wasEager := b.eager.Swap(eager)
	if eager && !wasEager {
		b.Ask()
	}
}

// Ask makes the browser poll now.
func (b *Browser) Ask() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Run browses until ctx ends. Whenever the list of other machines changes, it calls changed with the whole list,
// sorted by name. A machine that stops answering is dropped.
func (b *Browser) Run(ctx context.Context, changed func([]Peer)) error {
	// Responders answer by unicast when the query comes from a port other than 5353.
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
	poll := time.After(0)
	for {
		select {
		case <-ctx.Done():
			return nil
		case peers := <-answers:
			seen.record(slices.DeleteFunc(peers, func(p Peer) bool { return isOwn(own, p.Addr.Addr()) }))
		case <-b.wake:
			poll = time.After(0)
		case <-poll:
			own = links()
			seen.age()
			sendQueries(conn, own)
			poll = time.After(b.interval())
		}
		if peers := seen.peers(); !slices.Equal(peers, published) {
			published = peers
			changed(peers)
		}
	}
}

func (b *Browser) interval() time.Duration {
	if b.eager.Load() {
		return eagerPoll
	}
	return idlePoll
}

// Echo tests multicast. It returns the interfaces that can multicast, and whether any machine answers within three
// seconds. An answer from this machine's own agent counts.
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
		sendQueries(conn, links())
		select {
		case <-answers:
			return interfaces, true
		case <-time.After(eagerPoll / 2):
		}
	}
	return interfaces, false
}

func sendQueries(conn *net.UDPConn, links []link) {
	multicast := ipv4.NewPacketConn(conn)
	_ = multicast.SetMulticastTTL(255)
	for _, link := range links {
		if multicast.SetMulticastInterface(&link.Interface) != nil {
			continue
		}
		for _, service := range []string{hecateService, sshService} {
			question := dns.Question{Name: service + ".local.", Qtype: dns.TypePTR, Qclass: dns.ClassINET}
			query := dns.Msg{Question: []dns.Question{question}}
			query.Id = dns.Id()
			if packet, err := query.Pack(); err == nil {
				_, _ = conn.WriteToUDP(packet, mdnsGroup) // the link may be down; the next poll tries again
			}
		}
	}
}

func receive(ctx context.Context, conn *net.UDPConn, answers chan<- []Peer) {
	_ = conn.SetReadBuffer(1 << 20) // many machines may answer at once
	packet := make([]byte, 9000)    // the largest mDNS message
	for ctx.Err() == nil {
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
