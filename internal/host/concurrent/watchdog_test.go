package concurrent

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACallThatHangsIsMadeOnceAndTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Watchdog[int]
		calls, answer := make(chan bool, 10), make(chan int)
		ask := func() (int, time.Duration) {
			value, silent, _ := w.Ask("/home", time.Now().Add(time.Second), func() (int, error) {
				calls <- true
				return <-answer, nil
			})
			return value, silent
		}
		ask()
		time.Sleep(time.Minute)
		if _, silent := ask(); silent < 61*time.Second || len(calls) != 1 {
			t.Errorf("silent for %s, after %d calls", silent, len(calls))
		}
		answer <- 7
		if value, silent := ask(); value != 7 || silent != 0 {
			t.Errorf("got %d, silent for %s", value, silent)
		}
	})
}
