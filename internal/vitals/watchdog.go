package vitals

import "time"

const (
	// answerTime is how long a reading waits for file systems in all, and leastTime for each after that.
	answerTime = time.Second
	leastTime  = 20 * time.Millisecond
)

// watchdog makes calls that may never return, as on a dead file server. A call
// that hangs is not made again until it has returned, so it costs one thread.
type watchdog[T any] struct {
	calls map[string]*call[T]
}

type call[T any] struct {
	begun time.Time
	done  chan struct{}
	value T
	err   error
}

// ask returns f's result, or else for how long f has been silent.
func (w *watchdog[T]) ask(key string, until time.Time, f func() (T, error)) (value T, silent time.Duration, err error) {
	c, patience := w.calls[key], leastTime
	if c == nil {
		if c = (&call[T]{begun: time.Now(), done: make(chan struct{})}); w.calls == nil {
			w.calls = map[string]*call[T]{}
		}
		w.calls[key], patience = c, max(leastTime, time.Until(until))
		go func() {
			defer close(c.done)
			c.value, c.err = f()
		}()
	}
	select {
	case <-c.done:
		delete(w.calls, key)
		return c.value, 0, c.err
	case <-time.After(patience):
		return value, time.Since(c.begun), nil
	}
}
