package exec

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/home"
	"hecate/internal/proc"
	"hecate/internal/wire"
)

// keeperStart bounds the wait for a new keeper's socket.
const keeperStart = 20 * time.Second

// line is a connection to a keeper.
type line struct {
	net.Conn
	in *bufio.Reader
	// attempts is where the directory of its last attempt is.
	attempts string
}

// discard closes the line and, if the keeper was killed, deletes what that has left.
func (l *line) discard() {
	defer l.Close()
	socket := l.RemoteAddr().String()
	if probe, err := net.Dial("unix", socket); err == nil {
		_ = probe.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(socket)
		Tidy(l.attempts)
	}
}

func dial(ctx context.Context, socket string) (*line, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	return &line{Conn: conn, in: bufio.NewReader(conn)}, nil
}

func (c Config) newSocket() string { return filepath.Join(c.Sockets, "k-"+home.NewID()[:10]) }

// dialNew connects to a keeper that has only just been started.
func dialNew(ctx context.Context, socket string) (*line, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keeperStart, errors.New("the keeper did not start"))
	defer cancel()
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(pause+time.Millisecond, 20*time.Millisecond) {
		if l, err := dial(ctx, socket); err == nil {
			return l, nil
		}
		time.Sleep(pause)
	}
	return nil, context.Cause(ctx)
}

// next returns the keeper's next event. It closes the line if ctx ends first.
func (l *line) next(ctx context.Context) (keeper.Event, error) {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	return wire.Read[keeper.Event](l.in)
}

// start is Executor.Start, given how to get an idle keeper and what to do with it afterwards.
func start(ctx context.Context, spec Spec, acquire func() (*line, error), release func(*line)) (Process, error) {
	var err error
	record := keeper.Lookup(spec.Dir)
	for tries := 0; tries < 3 && record.Name == ""; tries, record = tries+1, keeper.Lookup(spec.Dir) { // an idle keeper may have died
		var l *line
		if l, err = acquire(); err != nil {
			continue
		}
		var p *process
		if p, err = follow(ctx, l, spec, release); err == nil {
			return p, nil
		}
	}
	if record.Name == "" {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if record.Result == nil {
		if l, err := dial(ctx, record.Claimant); err == nil {
			if p, err := follow(ctx, l, spec, release); err == nil {
				return p, nil
			}
		}
	}
	return &process{spec: spec}, nil
}

func follow(ctx context.Context, l *line, spec Spec, release func(*line)) (*process, error) {
	var event keeper.Event
	l.attempts = filepath.Dir(spec.Dir)
	err := wire.Write(l, keeper.Order{Run: &spec})
	if err == nil {
		event, err = l.next(ctx)
	}
	if err == nil && event.Started == nil && event.Ended == nil {
		err = errors.New(event.Refused)
	}
	if err != nil {
		l.discard()
		return nil, fmt.Errorf("the keeper did not take the job: %w", err)
	}
	return &process{spec: spec, last: event, line: l, release: release}, nil
}

// process is an attempt under a keeper.
type process struct {
	spec    Spec
	last    keeper.Event // the one that Start had
	release func(*line)

	mu   sync.Mutex
	line *line // nil once the keeper has gone or moved on
}

func (p *process) Wait(ctx context.Context) (Result, error) {
	if l := p.line; l != nil {
		event, err := p.last, error(nil)
		if event.Ended == nil {
			event, err = l.next(ctx)
		}
		p.mu.Lock()
		p.line = nil
		p.mu.Unlock()
		if err == nil && !event.Spent {
			p.release(l)
		} else {
			_ = l.Close()
		}
		if event.Ended != nil {
			return *event.Ended, nil
		}
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	if result, ok := Recorded(p.spec.Dir); ok {
		return result, nil
	}
	killOrphans(p.spec)
	_ = os.Remove(keeper.Lookup(p.spec.Dir).Claimant)
	Tidy(filepath.Dir(p.spec.Dir))
	return Result{Ending: Lost, Note: "its keeper died before it ended"}, nil
}

// killOrphans ends the processes of an attempt whose keeper has died.
func killOrphans(spec Spec) {
	for range 100 {
		orphans := proc.Marked(spec.Mark())
		if len(orphans) == 0 {
			return
		}
		for _, orphan := range orphans {
			_ = syscall.Kill(orphan.PID, syscall.SIGKILL)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (p *process) Ended() bool { return p.last.Ended != nil }

func (p *process) Cancel() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line != nil {
		_ = wire.Write(p.line, keeper.Order{Cancel: true}) // if the keeper has died, Wait cleans up
	}
}

func (p *process) Inspect() (usage Usage, pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == nil || p.last.Started == nil {
		return Usage{}, nil
	}
	return keeper.Inspect(*p.last.Started)
}
