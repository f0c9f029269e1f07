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
			value, hungFor, _ := w.Ask("/home", time.Now().Add(time.Second), func() (int, error) {
				calls <- true
				return <-answer, nil
			})
			return value, hungFor
		}
		ask()
		time.Sleep(time.Minute)
		if _, hungFor := ask(); hungFor < 61*time.Second || len(calls) != 1 {
			t.Errorf("hung for %s, after %d calls", hungFor, len(calls))
		}
		answer <- 7
		if value, hungFor := ask(); value != 7 || hungFor != 0 {
			t.Errorf("got %d, hung for %s", value, hungFor)
		}
	})
}
