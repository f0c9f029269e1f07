package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/exec/internal/cgroup"
	"hecate/exec/internal/keeper"
	"hecate/internal/host/proc"
	"hecate/internal/protocol/wire"
)

// start implements Executor.Start. acquire returns an idle keeper, and release takes it back after the attempt.
func start(
	ctx context.Context, spec Spec, acquire func() (*keeperConn, error), release func(*keeperConn),
) (Process, error) {
	var err error
	record := keeper.Lookup(spec.Dir)
	for tries := 0; tries < 3 && record.Name == ""; tries++ { // an idle keeper may have died
		var conn *keeperConn
		if conn, err = acquire(); err == nil {
			var p *process
			if p, err = follow(ctx, conn, spec, release); err == nil {
				return p, nil
			}
		}
		record = keeper.Lookup(spec.Dir)
	}
	if record.Name == "" {
		return nil, cmp.Or(ctx.Err(), err)
	}
	// A keeper that another agent started may be an older program, which would ignore parts of the next Spec.
	p := &process{spec: spec, release: func(conn *keeperConn) { _ = conn.Close() }}
	if record.Result == nil {
		_ = p.reconnect(ctx, record.Claimant) // Wait finds out whether the keeper has died
	}
	return p, nil
}

// follow has a keeper start the attempt, or report on it if the keeper already has it.
func follow(ctx context.Context, conn *keeperConn, spec Spec, release func(*keeperConn)) (*process, error) {
	var event keeper.Event
	conn.registerDir = filepath.Dir(spec.Dir)
	err := wire.Write(conn, keeper.Order{Run: &spec})
	if err == nil {
		event, err = conn.next(ctx)
	}
	if err == nil && event.Started == nil && event.Ended == nil {
		err = errors.New(event.Refused)
	}
	if err != nil {
		conn.discard()
		return nil, fmt.Errorf("the keeper did not take the job: %w", err)
	}
	return &process{spec: spec, last: event, conn: conn, release: release}, nil
}

// process is an attempt under a keeper.
type process struct {
	spec    Spec
	release func(*keeperConn)
	// memory is the last figure that the keeper sent, in bytes.
	memory atomic.Int64

	mu   sync.Mutex
	conn *keeperConn // nil while there is no connection to the keeper
	// last is the keeper's first event on conn.
	last keeper.Event
	// ordered sums up the orders so far, for a keeper that has missed them.
	ordered keeper.Order
}

// keeperRedial is the pause between tries to reach a keeper that is alive but does not answer.
const keeperRedial = 500 * time.Millisecond

func (p *process) Wait(ctx context.Context) (Result, error) {
	for {
		if result := p.listen(ctx); result != nil {
			return *result, nil
		}
		if ctx.Err() != nil {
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
		// A failed dial alone proves nothing: the socket may have been deleted, or this process may be out of files.
		pid, alive := findKeeper(socket)
		if !alive && (errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist) || socket == "") {
			return p.afterKeeperExit(socket), nil
		}
		if alive && p.isCancelled() {
			_ = syscall.Kill(pid, syscall.SIGTERM) // the keeper then ends its job as a cancel would
		}
		select {
		case <-ctx.Done():
		case <-time.After(keeperRedial):
		}
	}
}

// listen waits for the keeper to report the result. It returns nil if there is no connection, or if it breaks.
func (p *process) listen(ctx context.Context) *Result {
	conn := p.conn
	if conn == nil {
		return nil
	}
	var err error
	event := p.last
	for event.Ended == nil && err == nil {
		event, err = conn.next(ctx)
		p.memory.Store(event.Memory)
	}
	p.mu.Lock()
	p.conn = nil
	p.mu.Unlock()
	if err == nil && !event.Spent {
		p.release(conn)
	} else {
		_ = conn.Close()
	}
	return event.Ended
}

// reconnect connects to the keeper that has the attempt, and repeats the orders that the keeper missed.
func (p *process) reconnect(ctx context.Context, socket string) error {
	conn, err := dial(ctx, socket)
	if err != nil {
		return err
	}
	again, err := follow(ctx, conn, p.spec, p.release)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.conn, p.last = again.conn, again.last
	p.mu.Unlock()
	p.order(func(*keeper.Order) {})
	return nil
}

func (p *process) isCancelled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ordered.Cancel
}

// recorded returns the result that the keeper wrote to disk. A keeper that was cancelled by a signal records Lost.
func (p *process) recorded() (Result, bool) {
	result, ok := Recorded(p.spec.Dir)
	if result.Ending == Lost && p.isCancelled() {
		result.Ending, result.Note = Cancelled, ""
	}
	return result, ok
}

// afterKeeperExit returns the result that a dead keeper left. Without one, it cleans up and returns Lost.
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

func (p *process) Cancel() { p.order(func(o *keeper.Order) { o.Cancel = true }) }

func (p *process) Preempt() { p.order(func(o *keeper.Order) { o.Preempt = true }) }

func (p *process) SetTimeLimit(limit time.Duration) {
	p.order(func(o *keeper.Order) { o.TimeLimit = limit })
}

// order adds to the keeper's orders, and sends them. If the connection is broken, Wait sends them again.
func (p *process) order(add func(*keeper.Order)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.ordered
	add(&p.ordered)
	if p.conn != nil && cmp.Or(before, p.ordered) != (keeper.Order{}) {
		_ = wire.Write(p.conn, p.ordered)
	}
}

func (p *process) Inspect() (usage Usage, pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn == nil || p.last.Started == nil {
		return Usage{}, nil
	}
	usage, pids = keeper.Inspect(*p.last.Started)
	usage.Memory = cmp.Or(p.memory.Load(), usage.Memory)
	return usage, pids
}
