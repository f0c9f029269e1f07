package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// forwardDrain is how long connections may go on delivering after their job has ended.
const forwardDrain = 2 * time.Second

// Forwarded says where a port of a job can be reached.
type Forwarded struct {
	Remote int
	URL    string
}

// Describe says so in a line.
func (f Forwarded) Describe(j clientapi.Job) string {
	return fmt.Sprintf("job %s: port %d on %s is at %s", j.Ref, f.Remote, j.Node, f.URL)
}

// Forward makes ports of a job reachable on this machine's loopback address, until the job or ctx ends. It calls announce
// each time that an attempt has started.
func (c *Client) Forward(
	ctx context.Context, ref job.Ref, ports []job.Port, announce func(clientapi.Job, []Forwarded),
) (last clientapi.Job, err error) {
	f := &forwarder{client: c, ref: ref}
	f.ctx, f.cancel = context.WithCancel(ctx)
	defer f.close()
	attempt := 0
	return c.Follow(ctx, ref, func(j clientapi.Job) error {
		if j.Tasks != nil {
			return wire.Invalid.Errorf("job %s is an array; forward the port of a task, as in `hecate forward %[1]s_1`", ref)
		}
		located := j.Whereabouts.Machine != "" || len(j.Ports) == 0 // an older agent never says where
		if j.State != job.Running || j.Attempt == attempt || !located {
			return nil
		}
		attempt = j.Attempt
		forwarded, err := f.listen(j, ports)
		if err == nil {
			announce(j, forwarded)
		}
		return err
	})
}

type forwarder struct {
	client    *Client
	ref       job.Ref
	ctx       context.Context
	cancel    context.CancelFunc
	listeners []net.Listener
	serving   sync.WaitGroup
	// said is the last notice. Every connection would give the same one.
	said atomic.Pointer[string]
}

// listen replaces the listeners with those for the job's current attempt.
func (f *forwarder) listen(j clientapi.Job, ports []job.Port) (all []Forwarded, err error) {
	f.stopListening()
	for _, port := range ports {
		remote := j.RemotePort(port)
		if remote == 0 {
			return nil, wire.Invalid.Errorf("job %s was not given --port auto; name the port that it listens on", j.Ref)
		}
		local := cmp.Or(port.Local, remote)
		if local != remote || j.Whereabouts.Machine != proc.Machine() { // otherwise it is the job's own port
			listener, err := listenOn(local)
			if err != nil && port.Local == 0 {
				listener, err = listenOn(0)
			}
			if err != nil {
				return nil, err
			}
			address, _ := listener.Addr().(*net.TCPAddr)
			local, f.listeners = address.Port, append(f.listeners, listener)
			f.serving.Go(func() { f.accept(listener, remote) })
		}
		all = append(all, Forwarded{Remote: remote, URL: "http://127.0.0.1:" + strconv.Itoa(local) + "/"})
	}
	return all, nil
}

func listenOn(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return nil, wire.Invalid.Errorf("cannot listen on port %d of this machine: %v; name another, or leave out LOCAL",
			port, errno)
	}
	return listener, err
}

// CheckPorts returns an error if a local port that has been named is taken.
func CheckPorts(ports []job.Port) error {
	for _, port := range ports {
		if port.Local == 0 {
			continue
		}
		listener, err := listenOn(port.Local)
		if err != nil {
			return err
		}
		defer listener.Close() // so that a port that is named twice is found too
	}
	return nil
}

func (f *forwarder) accept(listener net.Listener, remote int) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // probably out of file descriptors
			time.Sleep(redial)
			continue
		}
		f.serving.Go(func() { f.connect(conn, remote) })
	}
}

func (f *forwarder) connect(conn net.Conn, remote int) {
	end := channel.Over(conn)
	d := f.client.dialer(f.ref, channel.Request{Port: &remote}, f.notify)
	link, err := d.dial(f.ctx)
	if err == nil {
		_ = d.carry(f.ctx, end, link) // the programs at both ends see how their connection ended
		return
	}
	if end.Close(); f.ctx.Err() == nil && !wire.Ended.Is(err) {
		f.notify(err.Error())
	}
}

func (f *forwarder) notify(message string) {
	if last := f.said.Swap(&message); last == nil || *last != message {
		f.client.notify(message)
	}
}

func (f *forwarder) stopListening() {
	for _, listener := range f.listeners {
		_ = listener.Close()
	}
	f.listeners = nil
}

func (f *forwarder) close() {
	f.stopListening()
	defer f.cancel()
	defer time.AfterFunc(forwardDrain, f.cancel).Stop()
	f.serving.Wait()
}
