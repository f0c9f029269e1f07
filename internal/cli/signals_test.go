package cli

import (
	"context"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestARepeatedSignalKillsOnlyAfterHalfASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		signals, restored := make(chan os.Signal), make(chan struct{})
		go cancelOnSignal(ctx, cancel, signals, func() { close(restored) })

		sent := time.Now()
		signals <- syscall.SIGTERM
		<-ctx.Done()
		if delay := time.Since(sent); delay != 0 {
			t.Errorf("the context was cancelled after %s, want at once", delay)
		}
		<-restored
		if delay := time.Since(sent); delay != 500*time.Millisecond {
			t.Errorf("a second signal kills after %s, want 500ms", delay)
		}
	})
}
