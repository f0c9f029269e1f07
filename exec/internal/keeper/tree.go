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
)

// unkillable is how long a process may outlast SIGKILL before it is given up on.
const unkillable = 10 * time.Second

// tree is every process that a command has started.
type tree struct {
	mark       string
	adopts     bool
	group      *cgroup.Group // or nil
	leaderGone chan struct{}
	childless  chan struct{}

	mu       sync.Mutex
	leader   int // zero once it has been reaped
	status   syscall.WaitStatus
	exitedAt time.Time
	peak     int64 // the largest single process, in bytes
}

// watchTree returns once the leader has exited, or has outlasted brief.
func watchTree(leader int, mark string, adopts bool, group *cgroup.Group) *tree {
	t := &tree{
		leader: leader, mark: mark, adopts: adopts, group: group, leaderGone: make(chan struct{}), childless: make(chan struct{}),
		status: syscall.WaitStatus(syscall.SIGKILL), // stands if the leader is never reaped
	}
	if proc.AwaitExit(leader, brief); !t.reap(syscall.WNOHANG) {
		go t.reap(0)
	}
	return t
}

// reap reports whether no child is left. Without WNOHANG it goes on until then.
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
		// Maxrss counts mapped files too. Those come in many pages to a fault, and anonymous memory mostly in one.
		t.peak = max(t.peak, min(usage.Maxrss*proc.RSSUnit, (usage.Minflt+usage.Majflt)*int64(os.Getpagesize())))
		if pid == t.leader {
			t.status, t.exitedAt, t.leader = status, time.Now(), 0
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

func (t *tree) signal(signals ...syscall.Signal) {
	sent := map[int]bool{}
	for _, p := range append(descendants(), t.escaped()...) {
		for _, signal := range signals {
			if !sent[p.PID] {
				_ = syscall.Kill(p.PID, signal) // it may have just exited
			}
		}
		sent[p.PID] = true
	}
}

func (t *tree) kill() {
	if t.group != nil {
		cgroup.Kill(t.group.Path())
	}
	t.signal(syscall.SIGKILL) // also to those that moved to a cgroup of their own, as containers do
}

func (t *tree) reaped() bool {
	select {
	case <-t.childless:
		return true
	default:
		return false
	}
}

// awaitEmpty reports whether the last process was gone within patience.
func (t *tree) awaitEmpty(patience time.Duration) bool {
	if t.adopts && t.reaped() {
		return true
	}
	deadline := time.After(patience)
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

// end sends SIGTERM to what is left, and SIGKILL after grace. It reports whether all is gone.
func (t *tree) end(grace time.Duration) bool {
	if t.awaitEmpty(time.Millisecond) {
		return true
	}
	t.signal(syscall.SIGTERM, syscall.SIGCONT)
	if t.awaitEmpty(grace) {
		return true
	}
	for begin := time.Now(); time.Since(begin) < unkillable; { // again and again, for those that fork
		if t.kill(); t.awaitEmpty(20 * time.Millisecond) {
			return true
		}
	}
	return false
}

// Inspect returns what an attempt's tree has used so far, and its process ids, with its keeper's first.
// Its memory is a sum of resident sizes, which is quick to read and too high. The keeper's Event has the true figure.
func Inspect(started Started) (usage Usage, pids []int) {
	for _, member := range proc.Tree(started.Keeper) {
		pids = append(pids, member.PID)
		usage.CPU += member.Reaped
		if member.PID != started.Keeper {
			usage.CPU += member.CPU
			usage.Memory += member.RSS
		}
	}
	usage.CPU = max(0, usage.CPU-started.Before)
	return usage, pids
}

func usageOf(who int) Usage {
	var usage unix.Rusage
	_ = unix.Getrusage(who, &usage) // cannot fail with these arguments
	return Usage{
		CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), Memory: usage.Maxrss * proc.RSSUnit,
		Read: usage.Inblock * proc.BlockUnit, Written: usage.Oublock * proc.BlockUnit,
	}
}
