package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// errHangUp is the context's cause after SIGHUP, which means that the terminal has closed.
var errHangUp = errors.New("hung up")

// repeatWindow is how long after the first signal another one counts as the same signal. timeout(1) sends SIGTERM
// twice at once: to its child and to the process group.
const repeatWindow = 500 * time.Millisecond

// signalContext returns a context that is cancelled by the first SIGINT, SIGTERM or SIGHUP. A second signal, after
// repeatWindow, kills the process.
func signalContext() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		signal.Notify(signals, syscall.SIGHUP)
	}
	go cancelOnSignal(ctx, cancel, signals, func() { signal.Stop(signals) })
	return ctx, func() { cancel(nil) }
}

// cancelOnSignal cancels ctx at the first signal, and calls restoreDefaults once repeatWindow has passed.
func cancelOnSignal(
	ctx context.Context, cancel context.CancelCauseFunc, signals <-chan os.Signal, restoreDefaults func(),
) {
	select {
	case <-ctx.Done():
	case received := <-signals:
		var cause error
		if received == syscall.SIGHUP {
			signal.Ignore(syscall.SIGHUP) // the shell and the terminal each send one
			cause = errHangUp
		}
		cancel(cause)
		time.AfterFunc(repeatWindow, restoreDefaults)
	}
}
