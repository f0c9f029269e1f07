package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
)

var errEnded = wire.Ended.Errorf("it has ended")

// channels holds the keeper's ends of an attempt's channels.
type channels struct {
	mu      sync.Mutex
	attempt *attempt
	// tree is nil unless the attempt is being supervised. input is nil once a channel has it.
	tree  *tree
	input *os.File
	// unfed ends an attempt whose input no channel has come for.
	unfed *time.Timer
	since time.Time
	open  map[string]*openChannel
}

type openChannel struct {
	*channel.End
	// links counts the connections that carry it. abandoned runs while there is none.
	links     int
	abandoned *time.Timer
	// stop, unless it is nil, is called when the attempt ends.
	stop func()
}

// start allows channels. input leads to the command's stdin, or is nil.
func (cs *channels) start(a *attempt, t *tree, input *os.File) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.attempt, cs.tree, cs.input, cs.since = a, t, input, time.Now()
	if input != nil {
		cs.unfed = time.AfterFunc(channel.Patience, func() { a.stop(InputLost) })
	}
}

// stop refuses new channels. Those that are open go on until they have delivered what the job's processes wrote.
func (cs *channels) stop() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.tree = nil
	if cs.unfed != nil {
		cs.unfed.Stop()
	}
	for _, c := range cs.open {
		if c.stop != nil {
			c.stop()
		}
	}
}

// serveChannel answers an Opening, and uses its connection as a link. a is the keeper's latest attempt, or nil.
func serveChannel(a *attempt, opening Opening, conn io.ReadWriteCloser) {
	var c *openChannel
	err := errEnded
	if a != nil && a.spec.Dir == opening.Dir {
		c, err = a.channels.join(opening.Request)
	}
	if err != nil {
		_ = wire.Write(conn, Event{Unopened: wire.AsError(err)})
		return
	}
	defer a.channels.leave(c)
	if wire.Write(conn, Event{}) == nil {
		c.Carry(conn)
	}
}

// join returns the channel that a request names, which it opens if necessary, and counts one more link.
func (cs *channels) join(r channel.Request) (c *openChannel, err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch c = cs.open[r.ID]; {
	case c != nil:
		c.links++
		c.abandoned.Stop()
		return c, nil
	case cs.tree == nil || r.Resume:
		return nil, errEnded
	case r.Port != nil:
		c, err = cs.openPort(cmp.Or(*r.Port, cs.attempt.started.Port))
	case r.Guest != nil:
		c, err = openGuest(cs.tree, *r.Guest)
	default:
		c, err = cs.openInput()
	}
	if err != nil {
		return nil, err
	}
	c.links, c.abandoned = 1, time.AfterFunc(channel.Patience, c.Close)
	c.abandoned.Stop()
	if cs.open == nil {
		cs.open = map[string]*openChannel{}
	}
	cs.open[r.ID] = c
	go func() {
		<-c.Done()
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.open, r.ID)
	}()
	return c, nil
}

func (cs *channels) leave(c *openChannel) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.links--
	select {
	case <-c.Done():
	default:
		if c.links == 0 {
			c.abandoned.Reset(channel.Patience)
		}
	}
}

// startupTime is how long after a job's start a connection waits for the job to listen.
const startupTime = time.Minute

// openPort connects to a port of this machine. The caller holds mu.
func (cs *channels) openPort(port int) (*openChannel, error) {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort("localhost", strconv.Itoa(port)), 5*time.Second)
	switch {
	case err != nil && time.Since(cs.since) < startupTime:
		return nil, wire.TryLater.Errorf("nothing listens on port %d of its node yet", port)
	case err != nil:
		return nil, fmt.Errorf("nothing listens on port %d of its node's loopback address", port)
	}
	return &openChannel{End: channel.Over(conn)}, nil
}

// openInput feeds the command's stdin. The caller holds mu.
func (cs *channels) openInput() (*openChannel, error) {
	input, a := cs.input, cs.attempt
	if input == nil {
		return nil, errors.New("it takes no input, or has it from another client")
	}
	cs.input = nil
	cs.unfed.Stop()
	var whole atomic.Bool
	end := channel.New(strings.NewReader(""), input, func() {
		whole.Store(true)
		_ = input.Close()
	})
	go func() {
		// EPIPE means that the command wants no more.
		if <-end.Done(); !whole.Load() && !errors.Is(end.Err(), syscall.EPIPE) {
			a.stop(InputLost)
		}
	}()
	return &openChannel{End: end, stop: end.Close}, nil
}

// freePort returns a port that nothing listens on, on any address, or zero if there is none.
func freePort() int {
	listener, err := net.ListenTCP("tcp", nil)
	if err != nil {
		return 0
	}
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port
}
