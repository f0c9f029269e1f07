package concurrent

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// leastTime is how long a caller waits even after its deadline, or for a call that is known to hang.
const leastTime = 20 * time.Millisecond

// Watchdog is a set of calls by key. A call that hangs is not made again until it has returned, so it
// costs one thread. The zero value is ready, and is safe for concurrent use.
type Watchdog[T any] struct {
	mu    sync.Mutex
	calls map[string]*call[T]
}

type call[T any] struct {
	begun time.Time
	done  chan struct{}
	value T
	err   error
}

// Ask returns f's result if that comes by the deadline, and otherwise how long f has been silent.
// A result that comes later goes to the next caller with that key.
func (w *Watchdog[T]) Ask(key string, deadline time.Time, f func() (T, error)) (value T, silent time.Duration, err error) {
	c := w.start(key, f)
	if time.Since(c.begun) > time.Until(deadline) { // an earlier caller has waited that long already
		deadline = time.Time{}
	}
	select {
	case <-c.done:
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.calls[key] == c {
			delete(w.calls, key)
		}
		return c.value, 0, c.err
	case <-time.After(max(leastTime, time.Until(deadline))):
		return value, time.Since(c.begun), nil
	}
}

func (w *Watchdog[T]) start(key string, f func() (T, error)) *call[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.calls[key]; c != nil {
		return c
	} else if w.calls == nil {
		w.calls = map[string]*call[T]{}
	}
	c := &call[T]{begun: time.Now(), done: make(chan struct{})}
	w.calls[key] = c
	go func() {
		defer close(c.done)
		c.value, c.err = f()
	}()
	return c
}

// FileWatchdog makes such calls on files.
type FileWatchdog struct{ calls Watchdog[struct{}] }

// Do runs f, which uses the file at path, and reports whether it returned by the deadline. It does not
// run f while the file's directory hangs, so that a new name each time does not cost a new thread.
func (w *FileWatchdog) Do(path string, deadline time.Time, f func() error) (answered bool, err error) {
	dir := filepath.Dir(path)
	_, silent, _ := w.calls.Ask(dir+"/", deadline, func() (struct{}, error) {
		_, err := os.Stat(dir)
		return struct{}{}, err
	})
	if silent == 0 {
		_, silent, err = w.calls.Ask(path, deadline, func() (struct{}, error) { return struct{}{}, f() })
	}
	return silent == 0, err
}
