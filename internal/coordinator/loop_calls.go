package coordinator

import (
	"context"
	"fmt"
	"time"

	"hecate/internal/coordinator/state"
)

// This file holds the ways in which other goroutines reach the state. None may be called in the loop.
//
//	post    runs a function, and does not wait
//	do      runs a function, and waits for its error
//	ask     runs a function, and waits for its value
//	change  runs a function, and waits until its changes are on disk
//	until   waits for a condition
//
// A function that names a job which may have finished needs that job pinned: see pin.go.
//
// If a wait ends because of a context, the function may still be running, or may run later. The caller must then not
// read the variables that the function writes.

// post queues an event for the loop. Events run in the order in which they were posted. Once the coordinator is
// stopping, they may be dropped.
func (l *loop) post(event func(*state.State)) {
	select {
	case l.events <- event:
	case <-l.ctx.Done():
	}
}

// do is ask for a function that returns no value.
func (l *loop) do(ctx context.Context, f func(*state.State) error) error {
	_, err := ask(ctx, l, func(s *state.State) (struct{}, error) { return struct{}{}, f(s) })
	return err
}

// ask runs f in the loop and returns its result. The state is settled first, so f sees the effect of earlier events.
func ask[T any](ctx context.Context, l *loop, f func(*state.State) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	l.post(func(s *state.State) {
		s.Dispatch()
		value, err := f(s)
		done <- result{value, err}
	})
	var none T
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-l.ctx.Done():
		return none, l.ctx.Err()
	}
}

// change runs f in the loop, and waits until what f changed is on disk. If the commit fails, change returns an error,
// but the change remains in effect and is saved by a later commit.
func change[T any](ctx context.Context, l *loop, f func(*state.State) (T, error)) (T, error) {
	return changeOrUndo(ctx, l, f, nil)
}

// changeOrUndo is like change. If the commit fails and undo is not nil, undo runs in the loop with f's result.
func changeOrUndo[T any](
	ctx context.Context, l *loop, f func(*state.State) (T, error), undo func(*state.State, T),
) (T, error) {
	saved := make(chan error, 1)
	value, err := ask(ctx, l, func(s *state.State) (T, error) {
		value, err := f(s)
		if err != nil {
			return value, err
		}
		l.afterCommit(s, func(err error) {
			switch {
			case err != nil && undo != nil:
				undo(s, value)
			case err != nil:
				err = fmt.Errorf("done, but not yet saved: %w", err)
			}
			saved <- err
		})
		return value, nil
	})
	if err != nil {
		return value, err
	}
	select {
	case err := <-saved:
		return value, err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// catchUp waits until all changes so far are in the store, or have failed to be saved. Call it before reading.
func (l *loop) catchUp(ctx context.Context) {
	_, _ = change(ctx, l, func(*state.State) (struct{}, error) { return struct{}{}, nil })
}

// afterCommit has the loop call then once all changes so far are on disk, or have failed to be saved.
func (l *loop) afterCommit(s *state.State, then func(error)) {
	mark := s.Effects.Mark()
	w := newWaiter(l.ctx, func(s *state.State) bool {
		saved, err := s.Effects.Saved(mark)
		if !saved && err == nil {
			return false
		}
		then(err)
		return true
	})
	l.waiters[w] = true
}

// waiter is a condition that the loop checks after every burst of events.
type waiter struct {
	ctx   context.Context
	ready func(*state.State) bool
	// done is closed once ready has returned true, or ctx has ended.
	done chan struct{}
}

func newWaiter(ctx context.Context, ready func(*state.State) bool) *waiter {
	return &waiter{ctx: ctx, ready: ready, done: make(chan struct{})}
}

// until waits for ready to return true.
func (l *loop) until(ctx context.Context, ready func(*state.State) bool) error {
	w := newWaiter(ctx, ready)
	l.post(func(*state.State) { l.waiters[w] = true })
	select {
	case <-w.done:
	case <-ctx.Done():
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
	return ctx.Err()
}

// untilOrTimeout is until with a time limit, for callers that continue whether or not the condition was met.
func (l *loop) untilOrTimeout(ctx context.Context, limit time.Duration, ready func(*state.State) bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = l.until(ctx, ready)
}

// awaitNodes waits for the nodes that are being dialled for the first time, so that the first command after a start
// does not find them all down.
func (l *loop) awaitNodes(ctx context.Context) error {
	return l.until(ctx, func(s *state.State) bool { return !s.Nodes.Starting() })
}

// sleep waits for d to pass. It returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
