package keeper

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/proc"
	"hecate/internal/job"
)

// killTimeout is how long the keeper waits for a process to die of SIGKILL.
const killTimeout = 10 * time.Second

// tree is every process that a command has started.
type tree struct {
	mark   string        // the environment entry that identifies the processes
	adopts bool          // orphans become the keeper's children
	group  *cgroup.Group // or nil
	// beforeSignal, unless it is nil, is called just before SIGTERM or SIGKILL is sent.
	beforeSignal func(syscall.Signal)
	leaderGone   chan struct{} // closed when the command itself has been reaped
	childless    chan struct{} // closed when the keeper has no children left

	mu       sync.Mutex
	leader   int // zero once it has been reaped
	status   syscall.WaitStatus
	exitedAt time.Time
	peak     int64 // the largest single process, in bytes
}

// watchTree starts reaping the tree. It returns once the leader has exited, or after briefRun.
func watchTree(leader int, mark string, adopts bool, group *cgroup.Group) *tree {
	t := &tree{
		leader: leader, mark: mark, adopts: adopts, group: group,
		leaderGone: make(chan struct{}), childless: make(chan struct{}),
		status: syscall.WaitStatus(syscall.SIGKILL), // reported if the leader is never reaped
	}
	proc.AwaitExit(leader, briefRun)
	if allGone := t.reap(syscall.WNOHANG); !allGone {
		go t.reap(0)
	}
	return t
}

// reap collects exited children, and reports whether none is left. Without WNOHANG it blocks until none is.
func (t *tree) reap(options int) bool {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, options, &usage)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			close(t.childless)
			return true
		case pid == 0:
			return false
		}
		t.mu.Lock()
		// Maxrss includes mapped files. A fault maps many pages of a file but usually one anonymous page, so the
		// number of faults bounds the anonymous memory.
		faulted := (usage.Minflt + usage.Majflt) * int64(os.Getpagesize())
		t.peak = max(t.peak, min(usage.Maxrss*proc.RSSUnit, faulted))
		if pid == t.leader {
			t.status, t.exitedAt = status, time.Now()
			t.leader = 0
			close(t.leaderGone)
		}
		t.mu.Unlock()
	}
}

func (t *tree) outcome() (status syscall.WaitStatus, exitedAt time.Time, peak int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.exitedAt.IsZero() {
		return t.status, time.Now(), t.peak
	}
	return t.status, t.exitedAt, t.peak
}

func descendants() []proc.Process {
	all := proc.Tree(os.Getpid())
	return all[min(1, len(all)):]
}

// escaped returns the orphans that have left this process's tree.
func (t *tree) escaped() []proc.Process {
	if t.adopts {
		return nil
	}
	return proc.Marked(t.mark)
}

// signal sends the signals, in order, once to each process.
func (t *tree) signal(signals ...syscall.Signal) {
	sent := map[int]bool{}
	for _, p := range append(descendants(), t.escaped()...) {
		if sent[p.PID] {
			continue
		}
		sent[p.PID] = true
		for _, signal := range signals {
			_ = syscall.Kill(p.PID, signal) // it may have just exited
		}
	}
}

// warn sends a warning to the processes of its audience that handle it, and reports whether there were any. It would
// kill the others, such as the shell around a program.
func (t *tree) warn(w job.Warning) (heard bool) {
	t.mu.Lock()
	leader := t.leader
	t.mu.Unlock()
	signal := unix.SignalNum("SIG" + w.Signal)
	for _, p := range descendants() {
		addressed := w.To == job.Everyone || (w.To == job.Leader) == (p.PID == leader)
		if addressed && signal > 0 && proc.Handles(p.PID, signal) && syscall.Kill(p.PID, signal) == nil {
			heard = true
		}
	}
	return heard
}

func (t *tree) kill() {
	if t.beforeSignal != nil {
		t.beforeSignal(syscall.SIGKILL)
	}
	if t.group != nil {
		cgroup.Kill(t.group.Path())
	}
	t.signal(syscall.SIGKILL) // this also reaches processes that moved to another cgroup, as containers do
}

func (t *tree) reaped() bool {
	select {
	case <-t.childless:
		return true
	default:
		return false
	}
}

// awaitEmpty reports whether the last process exited within timeout.
func (t *tree) awaitEmpty(timeout time.Duration) bool {
	if t.adopts && t.reaped() {
		return true
	}
	deadline := time.After(timeout)
	select {
	case <-t.childless:
	case <-deadline:
		return false
	}
	for len(t.escaped()) > 0 {
		select {
		case <-deadline:
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

// end sends SIGTERM to the remaining processes, and SIGKILL after grace. It reports whether all have exited.
func (t *tree) end(grace time.Duration) bool {
	if t.awaitEmpty(time.Millisecond) {
		return true
	}
	if t.beforeSignal != nil {
		t.beforeSignal(syscall.SIGTERM)
	}
	t.signal(syscall.SIGTERM, syscall.SIGCONT)
	if t.awaitEmpty(grace) {
		return true
	}
	for begin := time.Now(); time.Since(begin) < killTimeout; { // repeat, to catch processes that fork
		t.kill()
		if t.awaitEmpty(20 * time.Millisecond) {
			return true
		}
	}
	return false
}
