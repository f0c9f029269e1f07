// Package testutil lets a test wait for another process, and skip when the machine lacks what it needs.
package testutil

import (
	"testing"
	"time"
)

// awaitTimeout is far longer than any passing test waits, even on a loaded machine.
const awaitTimeout = 60 * time.Second

// Await calls check repeatedly until it returns true. After a minute it fails the test, with a message that names what
// was wanted and shows the last text that check returned.
func Await(t testing.TB, wanted string, check func() (saw string, ok bool)) {
	t.Helper()
	begin := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		saw, ok := check()
		if ok {
			return
		}
		if time.Since(begin) > awaitTimeout {
			t.Fatalf("gave up waiting for %s; last saw:\n%s", wanted, saw)
		}
		time.Sleep(pause)
	}
}
