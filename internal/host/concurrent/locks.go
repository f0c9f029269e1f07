package concurrent

import (
	"context"
	"sync"
)

// NamedLocks is ready to use at its zero value.
type NamedLocks struct {
	mu    sync.Mutex
	taken map[string]chan struct{}
}

// LockContext waits until nobody else has the name, and returns the function that gives it up.
func (t *NamedLocks) LockContext(ctx context.Context, name string) (end func(), err error) {
	for {
		t.mu.Lock()
		over, taken := t.taken[name]
		if !taken {
			defer t.mu.Unlock()
			return t.begin(name), nil
		}
		t.mu.Unlock()
		select {
		case <-over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *NamedLocks) begin(name string) (end func()) {
	if t.taken == nil {
		t.taken = map[string]chan struct{}{}
	}
	over := make(chan struct{})
	t.taken[name] = over
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.taken, name)
		close(over)
	}
}

// Lock is Take for a wait that is not to be cut short.
func (t *NamedLocks) Lock(name string) (unlock func()) {
	unlock, _ = t.LockContext(context.Background(), name) // only the context can fail it
	return unlock
}
