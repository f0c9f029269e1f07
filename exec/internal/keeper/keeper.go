package keeper

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"hecate/internal/host/concurrent"
	"hecate/internal/host/daemon"
	"hecate/internal/protocol/wire"
)

// firstConnectTimeout is how long a new keeper waits for the agent that started it.
const firstConnectTimeout = 30 * time.Second

type keeper struct {
	socket  string
	host    host
	changed chan struct{} // signals that mayExit may have a new answer

	mu      sync.Mutex
	callers int // open connections
	// register is used without mu by the running attempt, while there is one.
	register register
	current  *attempt // the running attempt, or the last one
}

// Serve runs attempts, one at a time, for the clients of socket. It returns once no client is connected and no result
// could be lost. Set terminal in a tmux pane.
func Serve(socket string, terminal bool) error {
	// These are caught and dropped, because a job would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	listener, err := daemon.Listen(socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	k := &keeper{socket: socket, host: setUpHost(filepath.Base(socket), terminal), changed: make(chan struct{}, 1)}
	if k.host.scope != nil {
		k.register.scope = k.host.scope.Dir
	}
	defer k.finish()
	runtime.GOMAXPROCS(1) // waking more threads would cost more than the work that they would do
	go k.accept(ctx, listener)

	timeout := time.After(firstConnectTimeout)
	for {
		select {
		case <-k.changed:
		case <-timeout:
		case <-ctx.Done():
			return nil
		}
		if k.mayExit() {
			return nil
		}
	}
}

// finish waits for the current attempt. It never unlocks mu, so that no other attempt can begin.
func (k *keeper) finish() {
	k.mu.Lock()
	if k.current != nil {
		<-k.current.done
	}
	k.register.close()
}

func (k *keeper) mayExit() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.callers == 0 && (k.current == nil || k.current.saved.Load())
}

func (k *keeper) notify() { concurrent.Wake(k.changed) }

func (k *keeper) addCallers(callers int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.callers += callers
	k.notify()
}

func (k *keeper) accept(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		k.addCallers(+1)
		go func() {
			defer k.addCallers(-1)
			defer conn.Close()
			k.handleOrders(ctx, conn)
		}()
	}
}

// handleOrders serves one connection until it closes.
func (k *keeper) handleOrders(ctx context.Context, conn net.Conn) {
	var followed *attempt
	for in := bufio.NewReader(conn); ; {
		order, err := wire.Read[Order](in)
		switch {
		case err != nil:
			return
		case order.Open != nil:
			k.mu.Lock()
			current := k.current
			k.mu.Unlock()
			wire.Widen(conn)
			serveChannel(current, *order.Open, wire.Duplex{Reader: in, WriteCloser: conn})
			return
		case order.Run == nil && followed != nil:
			followed.obey(order)
		case order.Run != nil:
			if followed, err = k.take(ctx, conn, *order.Run); err != nil {
				_ = wire.Write(conn, Event{Refused: err.Error()})
			}
		}
	}
}

// take returns the attempt that spec names, and starts it if nobody has. The attempt's events are sent to conn.
func (k *keeper) take(ctx context.Context, conn net.Conn, spec Spec) (*attempt, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if a := k.current; a != nil && a.spec.Dir == spec.Dir {
		_ = wire.Write(conn, Event{Started: &a.started})
		go func() {
			a.reportMemory(conn)
			k.report(conn, a)
		}()
		return a, nil
	}
	if k.current != nil && !k.current.ended() {
		return nil, errors.New("the keeper is busy")
	}
	if err := k.register.claim(spec.Dir, k.socket); err != nil {
		return nil, err
	}
	a := newAttempt(spec)
	var reporter sync.WaitGroup
	k.current = a
	a.onSupervised = func() {
		_ = wire.Write(conn, Event{Started: &a.started})
		reporter.Go(func() { a.reportMemory(conn) })
	}
	go func() {
		concurrent.GrowStack()
		a.run(ctx, &k.register, k.host)
		reporter.Wait()
		k.report(conn, a)
	}()
	return a, nil
}

// reportMemory sends each change in the attempt's memory use to conn, until the attempt ends.
func (a *attempt) reportMemory(conn net.Conn) {
	tick := time.NewTicker(time.Second / 2)
	for told := int64(0); ; {
		select {
		case <-a.done:
			return
		case <-tick.C:
		}
		if used := a.meter.present.Load(); used != told {
			told = used
			_ = wire.Write(conn, Event{Memory: used})
		}
	}
}

// report sends the result of an attempt that has ended.
func (k *keeper) report(conn net.Conn, a *attempt) {
	if wire.Write(conn, Event{Ended: &a.result, Spent: k.host.pane != nil || a.survivors}) == nil {
		a.saved.Store(true)
	}
	k.notify()
}
