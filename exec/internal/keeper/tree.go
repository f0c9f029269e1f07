package keeper

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/proc"
)

// killTimeout is how long the keeper waits for a process to die of SIGKILL.
const killTimeout = 10 * time.Second

// tree is every process that a command has started.
type tree struct {
	spec   Spec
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
	// guests receives the status of each running guest, by its process id.
	guests map[int]chan<- syscall.WaitStatus
}

// watchTree starts reaping the tree. It returns once the leader has exited, or after briefRun.
func watchTree(leader int, spec Spec, adopts bool, group *cgroup.Group) *tree {
	t := &tree{
		leader: leader, spec: spec, adopts: adopts, group: group,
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
		} else if exited := t.guests[pid]; exited != nil {
			exited <- status
			delete(t.guests, pid)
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

// escaped returns the attempt's processes that are outside this process's tree, and perhaps others of its own.
func (t *tree) escaped() []proc.Process {
	if t.adopts && !t.spec.Container.Escapes() {
		return nil
	}
	return proc.Marked(t.spec.Mark())
}

// admit starts a guest, unless the command has exited. exited receives the guest's status.
func (t *tree) admit(c command) (pid int, exited <-chan syscall.WaitStatus, err error) {
	t.mu.Lock() // so that reap cannot come to the guest before it is recorded
	defer t.mu.Unlock()
	if t.leader == 0 {
		return 0, nil, errEnded
	}
	if pid, err = spawn(t.spec, c, t.group); err != nil {
		return 0, nil, err
	}
	status := make(chan syscall.WaitStatus, 1)
	if t.guests == nil {
		t.guests = map[int]chan<- syscall.WaitStatus{}
	}
	t.guests[pid] = status
	return pid, status, nil
}

// hangUp sends SIGHUP to a guest's process group, unless the guest has exited.
func (t *tree) hangUp(guest int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.guests[guest] != nil {
		_ = syscall.Kill(-guest, syscall.SIGHUP)
	}
}

func (t *tree) kill() {
	if t.beforeSignal != nil {
		t.beforeSignal(syscall.SIGKILL)
	}
	if t.group != nil {
		cgroup.Kill(t.group.Path())
	}
	send(append(descendants(), t.escaped()...), syscall.SIGKILL) // this also reaches those that moved to another cgroup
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
	if t.adopts && t.reaped() && !t.spec.Container.Escapes() {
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
	members, leader := t.audience()
	send(members, syscall.SIGTERM, syscall.SIGCONT)
	if t.spec.Shell && leader != 0 {
		_ = syscall.Kill(leader, syscall.SIGHUP)
	}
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
