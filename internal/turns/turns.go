// Package turns is a set of named locks that can be waited for with a context.
package turns

import (
	"context"
	"sync"
)

// Turns is ready to use at its zero value.
type Turns struct {
	mu    sync.Mutex
	taken map[string]chan struct{}
}

// Take waits until nobody else has the name, and returns the function that gives it up.
func (t *Turns) Take(ctx context.Context, name string) (end func(), err error) {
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

func (t *Turns) begin(name string) (end func()) {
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
func (t *Turns) Lock(name string) (unlock func()) {
	unlock, _ = t.Take(context.Background(), name) // only the context can fail it
	return unlock
}
