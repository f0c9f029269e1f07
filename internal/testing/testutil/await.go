// Package testutil lets a test wait for another process, and skip when the machine lacks what it needs.
package testutil

import (
	"testing"
	"time"
)

// patience is far beyond any honest wait, even on a loaded machine.
const patience = 60 * time.Second

// Await returns as soon as check passes. If it never does, the test fails with
// what was wanted and with the last thing that check saw.
func Await(t testing.TB, wanted string, check func() (saw string, ok bool)) {
	t.Helper()
	begin := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		saw, ok := check()
		if ok {
			return
		}
		if time.Since(begin) > patience {
			t.Fatalf("gave up waiting for %s; last saw:\n%s", wanted, saw)
		}
		time.Sleep(pause)
	}
}
