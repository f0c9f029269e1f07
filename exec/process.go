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
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/exec/internal/cgroup"
	"hecate/exec/internal/keeper"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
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

func (c Config) newSocket() string { return filepath.Join(c.Sockets, "k-"+statedir.NewID()[:10]) }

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
	p := &process{spec: spec, release: release}
	if record.Result == nil {
		_ = p.reconnect(ctx, record.Claimant) // Wait finds out whether the keeper has died
	}
	return p, nil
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
	release func(*line)
	// memory is the last figure that its keeper sent.
	memory atomic.Int64

	mu   sync.Mutex
	line *line // nil while there is no connection to its keeper
	// last is the keeper's answer to the order that opened the line.
	last      keeper.Event
	cancelled bool
}

// keeperRedial is the pause between tries to reach a keeper that is alive and does not answer.
const keeperRedial = 500 * time.Millisecond

func (p *process) Wait(ctx context.Context) (Result, error) {
	for {
		if result := p.listen(ctx); result != nil {
			return *result, nil
		} else if ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		socket := keeper.Lookup(p.spec.Dir).Claimant
		if result, ok := p.recorded(); ok {
			return result, nil
		}
		err := p.reconnect(ctx, socket)
		if err == nil {
			continue
		}
		// A failed dial proves nothing by itself: the socket may have been deleted, or this process may be out of files.
		pid, alive := findKeeper(socket)
		if !alive && (errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist) || socket == "") {
			return p.afterKeeperExit(socket), nil
		} else if alive && p.isCancelled() {
			_ = syscall.Kill(pid, syscall.SIGTERM) // it then ends its job as a cancel would
		}
		select {
		case <-ctx.Done():
		case <-time.After(keeperRedial):
		}
	}
}

// listen waits for the keeper to report the result. It returns nil if there is no line, or if that breaks.
func (p *process) listen(ctx context.Context) *Result {
	l := p.line
	if l == nil {
		return nil
	}
	event, err := p.last, error(nil)
	for event.Ended == nil && err == nil {
		event, err = l.next(ctx)
		p.memory.Store(event.Memory)
	}
	p.mu.Lock()
	p.line = nil
	p.mu.Unlock()
	if err == nil && !event.Spent {
		p.release(l)
	} else {
		_ = l.Close()
	}
	return event.Ended
}

// reconnect opens a line to the keeper that has the attempt, and repeats a cancel that it missed.
func (p *process) reconnect(ctx context.Context, socket string) error {
	l, err := dial(ctx, socket)
	if err != nil {
		return err
	}
	again, err := follow(ctx, l, p.spec, p.release)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.line, p.last = again.line, again.last
	p.mu.Unlock()
	if p.isCancelled() {
		p.Cancel()
	}
	return nil
}

func (p *process) isCancelled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cancelled
}

// recorded returns the result that the keeper wrote to disk. A keeper that was cancelled by a signal records Lost.
func (p *process) recorded() (Result, bool) {
	result, ok := Recorded(p.spec.Dir)
	if result.Ending == Lost && p.isCancelled() {
		result.Ending, result.Note = Cancelled, ""
	}
	return result, ok
}

// findKeeper looks for the process that was started to serve a socket.
func findKeeper(socket string) (pid int, alive bool) {
	if !filepath.IsAbs(socket) {
		return 0, false
	}
	for pid, words := range proc.WithArgument(socket) {
		if !slices.Contains(words, newSession) { // a tmux server keeps the command line of its first session
			return pid, true
		}
	}
	return 0, false
}

func (p *process) afterKeeperExit(socket string) Result {
	if result, ok := p.recorded(); ok {
		return result
	}
	killOrphans(p.spec)
	_ = os.Remove(socket)
	Tidy(filepath.Dir(p.spec.Dir))
	return Result{Ending: Lost, Note: "its keeper died before it ended"}
}

// killOrphans ends the processes of an attempt whose keeper has died.
func killOrphans(spec Spec) {
	if scope := keeper.Lookup(spec.Dir).Scope; scope != "" {
		cgroup.Kill(scope)
	}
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
	p.cancelled = true
	if p.line != nil {
		_ = wire.Write(p.line, keeper.Order{Cancel: true}) // if the line is broken, Wait sees to it
	}
}

func (p *process) Inspect() (usage Usage, pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == nil || p.last.Started == nil {
		return Usage{}, nil
	}
	usage, pids = keeper.Inspect(*p.last.Started)
	usage.Memory = cmp.Or(p.memory.Load(), usage.Memory)
	return usage, pids
}
