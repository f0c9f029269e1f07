package concurrent

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

// minWait is how long Ask waits at least, even if the deadline has passed or the call is known to hang.
const minWait = 20 * time.Millisecond

// Watchdog runs calls that may hang, with a deadline. It runs at most one call for each key at a time, so a key that
// hangs costs only one thread. The zero value is ready to use, and is safe for concurrent use.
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

// Ask runs f and returns its result, with a zero hungFor. If the deadline passes first, it returns how long f has been
// running. f then continues, and the next caller with the same key gets its result.
func (w *Watchdog[T]) Ask(
	key string, deadline time.Time, f func() (T, error),
) (value T, hungFor time.Duration, err error) {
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
	case <-time.After(max(minWait, time.Until(deadline))):
		return value, time.Since(c.begun), nil
	}
}

// start returns the call that is outstanding for key, or else starts f.
func (w *Watchdog[T]) start(key string, f func() (T, error)) *call[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.calls[key]; c != nil {
		return c
	}
	if w.calls == nil {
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

// FileWatchdog is a Watchdog for operations on files.
type FileWatchdog struct{ calls Watchdog[struct{}] }

// Do runs f, which uses the file at path, and reports whether f returned by the deadline. It first checks the file's
// directory, and skips f if that check hangs. Otherwise each new file name in a hung directory would cost a thread.
func (w *FileWatchdog) Do(path string, deadline time.Time, f func() error) (answered bool, err error) {
	dir := filepath.Dir(path)
	_, hungFor, _ := w.calls.Ask(dir+"/", deadline, func() (struct{}, error) {
		_, err := os.Stat(dir)
		return struct{}{}, err
	})
	if hungFor == 0 {
		_, hungFor, err = w.calls.Ask(path, deadline, func() (struct{}, error) { return struct{}{}, f() })
	}
	return hungFor == 0, err
}
