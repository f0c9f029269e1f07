package keeper

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"hecate/internal/host/concurrent"
	"hecate/internal/job"
)

// warningRetry is the pause before a warning is tried again, when no process had a handler for it yet.
const warningRetry = 200 * time.Millisecond

// controls carry the agent's orders to a running attempt.
type controls struct {
	cancel, preempt      func()
	cancelled, preempted chan struct{}
	// retimed is woken when timeLimit has been set.
	retimed   chan struct{}
	timeLimit *atomic.Int64
	// stopped receives the first other reason to end the attempt, and notices what to show in its output.
	stopped chan Ending
	notices chan string
	signals chan job.Signal
}

func newControls() controls {
	cancelled, preempted := make(chan struct{}), make(chan struct{})
	return controls{
		cancelled: cancelled, cancel: sync.OnceFunc(func() { close(cancelled) }),
		preempted: preempted, preempt: sync.OnceFunc(func() { close(preempted) }),
		retimed: make(chan struct{}, 1), timeLimit: new(atomic.Int64),
		stopped: make(chan Ending, 1), notices: make(chan string, 1), signals: make(chan job.Signal, 16),
	}
}

func (c controls) obey(order Order) {
	if order.Signal.Name != "" {
		select {
		case c.signals <- order.Signal:
		default: // as in the kernel, signals that pile up are lost
		}
		return
	}
	switch {
	case order.Cancel:
		c.cancel()
	case order.Preempt:
		c.preempt()
	case order.EndIdle:
		c.stop(Idle)
	}
	select {
	case c.notices <- order.Notice:
	default:
	}
	if order.TimeLimit > 0 && c.timeLimit.Swap(int64(order.TimeLimit)) != int64(order.TimeLimit) {
		concurrent.Wake(c.retimed)
	}
}

func (c controls) stop(why Ending) {
	select {
	case c.stopped <- why:
	default:
	}
}

// alarms returns the channels that fire when an attempt is to be warned and stopped. Either may be nil.
func alarms(limits job.Limits, begin time.Time) (warning, limit <-chan time.Time) {
	if limits.Time == 0 {
		return nil, nil
	}
	left := limits.Time - time.Since(begin)
	if limits.Warning.Signal != "" {
		warning = time.After(left - limits.Warning.Before)
	}
	return warning, time.After(left)
}

// warnOfLimit sends the warning. If nobody heard it, it returns a channel that fires when it should be tried again.
func (a *attempt) warnOfLimit(t *tree) <-chan time.Time {
	if a.unheard = !t.warn(a.spec.Limits.Warning); a.unheard {
		return time.After(warningRetry)
	}
	a.warned = true
	return nil
}

// noteWarning says what became of the warning, if that may explain how the attempt ended.
func (a *attempt) noteWarning() {
	switch signal := "SIG" + a.spec.Limits.Warning.Signal; {
	case a.unheard && a.result.Ending != Exited:
		a.note("none of its processes handled " + signal)
	case a.warned && a.result.Ending == Exited && a.result.Code == 0:
		a.note("it exited after " + signal + " had warned it of its time limit")
	}
}

// giveWay warns an attempt that has been preempted, and gives it one grace period to exit by itself.
func (a *attempt) giveWay(ctx context.Context, t *tree) {
	limits := a.spec.limits()
	if limits.Warning.Signal == "" {
		return
	}
	if a.unheard = !t.warn(limits.Warning); a.unheard {
		return
	}
	select {
	case <-t.leaderGone:
	case <-a.cancelled:
	case <-ctx.Done():
	case <-time.After(limits.Grace):
	}
}
