package coordinator

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
)

const (
	// maxBurst is how many waiting events are run before their effects are carried out.
	maxBurst = 1024
	// commitRetry is the pause after a commit that failed.
	commitRetry = time.Second
)

// loop is the event loop. Its goroutine owns the state, runs events one at a time, and saves what they change, with
// one commit in flight at a time. Other goroutines use the functions in loop_calls.go.
type loop struct {
	// ctx ends when the coordinator stops.
	ctx        context.Context
	goroutines sync.WaitGroup
	events     chan func(*state.State)
	store      *store.Store
	storePath  string
	// commits delivers the result of the commit in flight.
	commits chan error

	// Only the loop's goroutine uses the remaining fields.
	state      *state.State
	waiters    map[*waiter]bool
	committing bool
	// retryAt is the earliest time for the next commit, after one has failed.
	retryAt time.Time
}

// reactor carries out what the state asks for. Its methods run in the loop.
type reactor interface {
	// onTimer is called when the loop wakes without an event, which an idle loop does once a second.
	onTimer(*state.State)
	// onNews is called after each burst of events, before the waiters are checked.
	onNews(*state.State, state.News)
	// onEffects is called after the waiters are checked. It must take the state's chores and orders.
	onEffects(*state.State)
}

func newLoop(ctx context.Context, s *state.State, db *store.Store, storePath string) *loop {
	return &loop{
		ctx: ctx, state: s, store: db, storePath: storePath,
		events: make(chan func(*state.State), 256), commits: make(chan error, 1), waiters: map[*waiter]bool{},
	}
}

// spawn runs f in a new goroutine. The coordinator does not exit before f returns.
func (l *loop) spawn(f func()) { l.goroutines.Go(f) }

// wait blocks until every spawned goroutine has returned.
func (l *loop) wait() { l.goroutines.Wait() }

// run handles events until the coordinator stops, and then saves what is left.
func (l *loop) run(r reactor) {
	timer := time.NewTimer(0)
	for {
		select {
		case <-l.ctx.Done():
			l.flush()
			return
		case event := <-l.events:
			l.state.Advance(time.Now())
			l.runBurst(event)
		case err := <-l.commits:
			l.state.Advance(time.Now())
			l.finishCommit(err)
		case <-timer.C:
			l.state.Advance(time.Now())
			r.onTimer(l.state)
		}
		l.state.Dispatch()
		r.onNews(l.state, l.state.TakeNews())
		l.checkWaiters()
		r.onEffects(l.state)
		l.startCommit()
		timer.Reset(l.idleTime())
	}
}

// runBurst runs an event, and then those that are already waiting.
func (l *loop) runBurst(first func(*state.State)) {
	first(l.state)
	for range min(len(l.events), maxBurst) {
		event := <-l.events
		event(l.state)
	}
}

func (l *loop) checkWaiters() {
	for w := range l.waiters {
		if w.ctx.Err() != nil || w.ready(l.state) {
			delete(l.waiters, w)
			close(w.done)
		}
	}
}

// idleTime returns how long the loop may sleep if no event arrives.
func (l *loop) idleTime() time.Duration {
	if next := l.state.NextAlarm(); !next.IsZero() {
		return min(time.Second, time.Until(next))
	}
	return time.Second
}

// startCommit saves the pending changes in the background, unless a commit is in flight or has just failed.
func (l *loop) startCommit() {
	if l.committing || time.Now().Before(l.retryAt) {
		return
	}
	if batch, ok := l.state.Effects.TakeBatch(); ok {
		l.committing = true
		go func() { l.commits <- l.commit(batch) }()
	}
}

// commit writes a batch. It is not interrupted when the coordinator stops.
func (l *loop) commit(batch store.Batch) error {
	return l.store.Commit(context.WithoutCancel(l.ctx), batch)
}

func (l *loop) finishCommit(err error) {
	l.committing = false
	if err != nil {
		if l.state.Overview().StoreError == "" {
			slog.Error("cannot save the state; trying again", "error", err)
		}
		l.retryAt = time.Now().Add(commitRetry)
		err = fmt.Errorf("cannot save to %s: %w", l.storePath, err)
	}
	l.state.Committed(err)
}

// flush saves the remaining changes when the coordinator stops.
func (l *loop) flush() {
	if l.committing {
		l.finishCommit(<-l.commits)
	}
	l.state.Close()
	if batch, ok := l.state.Effects.TakeBatch(); ok {
		l.finishCommit(l.commit(batch))
	}
}
