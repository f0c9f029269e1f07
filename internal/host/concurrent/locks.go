package concurrent

import (
	"context"
	"sync"
)

// NamedLocks is a set of mutexes, one for each name. The zero value is ready to use.
type NamedLocks struct {
	mu sync.Mutex
	// held has a channel for each locked name. It is closed on unlock.
	held map[string]chan struct{}
}

// Lock waits until the name is free, locks it, and returns the function that unlocks it.
func (l *NamedLocks) Lock(name string) (unlock func()) {
	unlock, _ = l.LockContext(context.Background(), name) // it fails only when its context ends
	return unlock
}

// LockContext is like Lock, but stops waiting when ctx ends.
func (l *NamedLocks) LockContext(ctx context.Context, name string) (unlock func(), err error) {
	for {
		l.mu.Lock()
		released, isHeld := l.held[name]
		if !isHeld {
			defer l.mu.Unlock()
			return l.acquire(name), nil
		}
		l.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// acquire locks a free name. The caller holds l.mu.
func (l *NamedLocks) acquire(name string) (unlock func()) {
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	l.held[name] = released
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, name)
		close(released)
	}
}
