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

// firstCall is how long a new keeper waits for the agent that started it.
const firstCall = 30 * time.Second

type keeper struct {
	socket  string
	setting setting
	changed chan struct{}

	mu      sync.Mutex
	callers int
	// register belongs to the attempt that runs, while one does.
	register register
	current  *attempt // the running attempt, or the last one
}

// Serve runs attempts, one at a time, for whoever connects to socket. It returns
// once nobody is connected and no result could be lost. In a tmux pane, set terminal.
func Serve(socket string, terminal bool) error {
	// Caught and dropped, not ignored: a job would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	listener, err := daemon.Listen(socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	k := &keeper{socket: socket, setting: settle(filepath.Base(socket), terminal), changed: make(chan struct{}, 1)}
	if k.setting.scope != nil {
		k.register.scope = k.setting.scope.Dir
	}
	defer k.finish()
	runtime.GOMAXPROCS(1) // waking threads would cost more than all that they do
	go k.accept(ctx, listener)

	for uncalled := time.After(firstCall); ; {
		select {
		case <-k.changed:
		case <-uncalled:
		case <-ctx.Done():
			return nil
		}
		if k.mayExit() {
			return nil
		}
	}
}

// finish waits for the present attempt, and lets no other begin.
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
	return k.callers == 0 && (k.current == nil || k.current.safe.Load())
}

func (k *keeper) notify() { concurrent.Wake(k.changed) }

func (k *keeper) count(callers int) {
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
		k.count(+1)
		go func() {
			defer k.count(-1)
			defer conn.Close()
			k.obey(ctx, conn)
		}()
	}
}

func (k *keeper) obey(ctx context.Context, conn net.Conn) {
	var followed *attempt
	for in := bufio.NewReader(conn); ; {
		order, err := wire.Read[Order](in)
		switch {
		case err != nil:
			return
		case order.Cancel && followed != nil:
			followed.cancel()
		case order.Run != nil:
			if followed, err = k.take(ctx, conn, *order.Run); err != nil {
				_ = wire.Write(conn, Event{Refused: err.Error()})
			}
		}
	}
}

// take returns the attempt that spec names, starting it if nobody has, and has conn told of it.
func (k *keeper) take(ctx context.Context, conn net.Conn, spec Spec) (*attempt, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if a := k.current; a != nil && a.spec.Dir == spec.Dir {
		_ = wire.Write(conn, Event{Started: &a.started})
		go func() {
			a.tellMemory(conn)
			k.report(conn, a)
		}()
		return a, nil
	} else if a != nil && !a.ended() {
		return nil, errors.New("the keeper is busy")
	}
	if err := k.register.claim(spec.Dir, k.socket); err != nil {
		return nil, err
	}
	a := newAttempt(spec)
	var gauge sync.WaitGroup
	k.current, a.lasting = a, func() {
		_ = wire.Write(conn, Event{Started: &a.started})
		gauge.Go(func() { a.tellMemory(conn) })
	}
	go func() {
		a.run(ctx, &k.register, k.setting)
		gauge.Wait()
		k.report(conn, a)
	}()
	return a, nil
}

// tellMemory keeps an agent informed until the attempt ends.
func (a *attempt) tellMemory(conn net.Conn) {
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
	if wire.Write(conn, Event{Ended: &a.result, Spent: k.setting.pane != nil || a.strays}) == nil {
		a.safe.Store(true)
	}
	k.notify()
}
