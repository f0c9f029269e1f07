package coordinator

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/statedir"
)

const (
	// maxBurst is how many events are taken before their effects are acted on.
	maxBurst = 1024
	// commitRetry is the pause after a commit that failed.
	commitRetry = time.Second
)

func (c *coordinator) loop() {
	commits := make(chan error, 1)
	committing := false
	for timer := time.NewTimer(0); ; timer.Reset(c.sleep()) {
		select {
		case <-c.ctx.Done():
			c.flush(commits, committing)
			return
		case event := <-c.events:
			c.state.Advance(time.Now())
			event()
			for range min(len(c.events), maxBurst) {
				(<-c.events)()
			}
		case err := <-commits:
			c.state.Advance(time.Now())
			c.committed(err)
			committing = false
		case <-timer.C:
			c.state.Advance(time.Now())
			c.browser.SetEager(len(c.watchers) > 0 || c.state.Nodes.AnyRecentlyLost())
		}
		c.act()
		if committing || time.Now().Before(c.retryAt) {
			continue
		}
		if batch, ok := c.state.Effects.TakeBatch(); ok {
			committing = true
			go func() { commits <- c.store.Commit(context.WithoutCancel(c.ctx), batch) }()
		}
	}
}

func (c *coordinator) sleep() time.Duration {
	if next := c.state.NextAlarm(); !next.IsZero() {
		return min(time.Second, time.Until(next))
	}
	return time.Second
}

func (c *coordinator) committed(err error) {
	if err != nil {
		if c.state.Overview().StoreError == "" {
			slog.Error("cannot save the state; trying again", "error", err)
		}
		err, c.retryAt = fmt.Errorf("cannot save to %s: %w", c.Home.Path(statedir.Database), err), time.Now().Add(commitRetry)
	}
	c.state.Committed(err)
}

// flush saves what is left when the coordinator stops.
func (c *coordinator) flush(commits <-chan error, committing bool) {
	if committing {
		c.committed(<-commits)
	}
	c.state.Close()
	if batch, ok := c.state.Effects.TakeBatch(); ok {
		c.committed(c.store.Commit(context.WithoutCancel(c.ctx), batch))
	}
}

// act passes on what a burst of events has led to.
func (c *coordinator) act() {
	c.state.Settle()
	news := c.state.TakeNews()
	if news.Overview {
		c.steerLinks()
		c.steerBrowser()
	}
	for watcher := range c.watchers {
		watcher.Merge(news)
	}
	for w := range c.waiters {
		if w.ctx.Err() != nil || w.ready() {
			delete(c.waiters, w)
			close(w.done)
		}
	}
	c.startChores()
	for name, order := range c.state.Effects.TakeOrders() {
		c.links[name].send(*order)
	}
}

// post has the loop run an event.
func (c *coordinator) post(event func()) {
	select {
	case c.events <- event:
	case <-c.ctx.Done():
	}
}

// waiter is a condition that the loop checks after every burst.
type waiter struct {
	ctx   context.Context
	ready func() bool
	done  chan struct{}
}

// until waits for ready, which runs in the loop, to return true. After an error,
// ready may still be running, so what it writes must not be read.
func (c *coordinator) until(ctx context.Context, ready func() bool) error {
	w := &waiter{ctx: ctx, ready: ready, done: make(chan struct{})}
	c.post(func() { c.waiters[w] = true })
	select {
	case <-w.done:
	case <-ctx.Done():
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	return ctx.Err()
}

// ask runs f in the loop and returns its result.
func ask[T any](ctx context.Context, c *coordinator, f func(*state.State) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	c.post(func() {
		c.state.Settle()
		value, err := f(c.state)
		done <- result{value, err}
	})
	var none T
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-c.ctx.Done():
		return none, c.ctx.Err()
	}
}

// peek is ask for an f that cannot fail.
func peek[T any](ctx context.Context, c *coordinator, f func(*state.State) T) (T, error) {
	return ask(ctx, c, func(s *state.State) (T, error) { return f(s), nil })
}

// read is peek for a method of one of the state's parts.
func read[T any](ctx context.Context, c *coordinator, method func() T) (T, error) {
	return peek(ctx, c, func(*state.State) T { return method() })
}

// change is ask, and then waits until what f changed is on disk. If that fails,
// undo runs in the loop; with a nil undo the change stays, and is saved when it can be.
func change[T any](ctx context.Context, c *coordinator, f func(*state.State) (T, error), undo func(T)) (T, error) {
	saved := make(chan error, 1)
	value, err := ask(ctx, c, func(s *state.State) (T, error) {
		value, err := f(s)
		if err == nil {
			c.whenSaved(func(err error) {
				if err != nil && undo != nil {
					undo(value)
				} else if err != nil {
					err = fmt.Errorf("done, but not yet saved: %w", err)
				}
				saved <- err
			})
		}
		return value, err
	})
	if err != nil {
		return value, err
	}
	select {
	case err = <-saved:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return value, err
}

// whenSaved calls then, in the loop, once all changes so far are on disk or have failed to get there.
func (c *coordinator) whenSaved(then func(error)) {
	mark := c.state.Effects.Mark()
	c.waiters[&waiter{ctx: c.ctx, done: make(chan struct{}), ready: func() bool {
		saved, err := c.state.Effects.Saved(mark)
		if saved || err != nil {
			then(err)
		}
		return saved || err != nil
	}}] = true
}
