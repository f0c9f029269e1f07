// Package gang connects the parts of a job that runs on several nodes. Their agents find addresses at which they reach each
// other, and give the job a Roster. With that, the first part can start processes on the others, as mpirun and srun need to.
package gang

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxAddresses bounds the addresses that a node offers.
	maxAddresses = 16
	// reachTimeout is how long a node has to answer. Once one address has, a better one has preferTimeout.
	reachTimeout, preferTimeout = 5 * time.Second, 30 * time.Millisecond
)

// Endpoint is where a part can be reached.
type Endpoint struct {
	// Addresses has the best first.
	Addresses []string `cbor:"Addresses"`
	Port      int      `cbor:"Port"`
	// Greeting is what the part says to whoever connects. Another machine may have the same private address.
	Greeting string `cbor:"Greeting"`
	// Secret is random. The first part's lets the parts know each other.
	Secret string `cbor:"Secret"`
}

// Bounded returns an endpoint that a node has reported, or nil if it is larger than any can be. e may be nil.
func (e *Endpoint) Bounded() *Endpoint {
	if e == nil || len(e.Addresses) > maxAddresses || len(strings.Join(e.Addresses, "")+e.Greeting+e.Secret) > 1024 {
		return nil
	}
	return e
}

// Member is one part of a gang.
type Member struct {
	Name  string `cbor:"Name"`
	Slots int    `cbor:"Slots"`
	Endpoint
}

// Listen greets whoever connects to a free port, until stop is called. The port is then free for the job.
func Listen() (e Endpoint, stop func(), err error) {
	listener, err := net.ListenTCP("tcp", nil)
	if err != nil {
		return e, nil, err
	}
	e = Endpoint{
		Port: int(netip.MustParseAddrPort(listener.Addr().String()).Port()), Greeting: rand.Text(), Secret: rand.Text(),
	}
	for _, a := range ownAddresses() {
		e.Addresses = append(e.Addresses, a.Addr().String())
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			// The caller hangs up first. Otherwise the port would linger in TIME_WAIT, where not every program can bind it.
			serving.Go(func() {
				_ = conn.SetDeadline(time.Now().Add(time.Second))
				_, _ = io.WriteString(conn, e.Greeting)
				_, _ = conn.Read(make([]byte, 1))
				_ = conn.Close()
			})
		}
	})
	return e, func() {
		_ = listener.Close()
		serving.Wait()
	}, nil
}

type ownAddress struct {
	netip.Prefix
	device string
}

// ownAddresses lists the addresses at which another machine might reach this one: IPv4 first, and tunnels last.
func ownAddresses() (all []ownAddress) {
	devices, _ := net.Interfaces() // without any, the check says that the node has no address
	tunnel := map[string]int{}
	for _, device := range devices {
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if p, err := netip.ParsePrefix(address.String()); err == nil && p.Addr().IsGlobalUnicast() &&
				device.Flags&net.FlagUp != 0 {
				all, tunnel[device.Name] = append(all, ownAddress{p, device.Name}), int(device.Flags&net.FlagPointToPoint)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ownAddress) int {
		return cmp.Or(tunnel[a.device]-tunnel[b.device], a.Addr().BitLen()-b.Addr().BitLen())
	})
	return all[:min(len(all), maxAddresses)]
}

// Meet reaches all the members but the one at rank, which is the caller.
func Meet(ctx context.Context, rank int, members []Member) (*Roster, error) {
	r := &Roster{Rank: rank, Secret: members[0].Secret, Hosts: make([]Host, len(members))}
	routes := make([]route, len(members))
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range members {
		group.Go(func() (err error) {
			if i != rank {
				if routes[i], err = reach(ctx, m.Endpoint); err != nil {
					return fmt.Errorf("%s cannot reach %s: %w", members[rank].Name, m.Name, err)
				}
			}
			r.Hosts[i] = Host{Name: m.Name, Slots: m.Slots, Port: m.Port, Address: routes[i].to}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	own := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if i := slices.IndexFunc(routes, func(route route) bool { return route.from.IsValid() }); i >= 0 {
		own = routes[i].from
	}
	r.Hosts[rank].Address = own
	for _, a := range ownAddresses() {
		if a.Addr() == own {
			r.Device, r.Network = a.device, a.Masked()
		}
	}
	return r, nil
}

// route is the two ends of a connection.
type route struct{ from, to netip.Addr }

// reach tries all an endpoint's addresses at once, and returns the route to the best that answers.
func reach(ctx context.Context, e Endpoint) (route, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	routes, errs := make([]route, len(e.Addresses)), make([]error, len(e.Addresses))
	var dialling sync.WaitGroup
	for i, address := range e.Addresses {
		dialling.Go(func() {
			if routes[i], errs[i] = greet(ctx, address, e); errs[i] == nil {
				time.AfterFunc(time.Duration(min(i, 1))*preferTimeout, cancel)
			}
		})
	}
	dialling.Wait()
	if i := slices.Index(errs, nil); i >= 0 {
		return routes[i], nil
	}
	return route{}, cmp.Or(append(errs, errors.New("it has no network address"))...)
}

func greet(ctx context.Context, address string, e Endpoint) (route, error) {
	to, err := netip.ParseAddr(address)
	if err != nil {
		return route{}, err
	}
	at := netip.AddrPortFrom(to, uint16(e.Port)).String()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return route{}, fmt.Errorf("at %s, %w", at, errno)
	} else if err != nil {
		return route{}, fmt.Errorf("%s does not answer; a firewall may be in the way", at)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	said := make([]byte, len(e.Greeting))
	if _, err := io.ReadFull(conn, said); err != nil || string(said) != e.Greeting {
		return route{}, fmt.Errorf("another machine answers at %s", at)
	}
	return route{from: netip.MustParseAddrPort(conn.LocalAddr().String()).Addr().Unmap(), to: to}, nil
}
