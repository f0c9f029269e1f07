// Package exec starts and stops jobs on the machine that it runs on, or on the cluster whose login host that is.
package exec

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hecate/exec/internal/cgroup"
	"hecate/exec/internal/keeper"
	"hecate/internal/job"
)

type (
	// Spec says what to run.
	Spec = keeper.Spec
	// Limits are what is enforced on an attempt.
	Limits = job.Limits
	// Result is how an attempt ended and what it used.
	Result = keeper.Result
	// Usage is what an attempt's whole process tree has used.
	Usage = keeper.Usage
	// Ending is why an attempt ended.
	Ending = keeper.Ending
	// MemoryMethod is how an attempt's memory was measured and held to its limit.
	MemoryMethod = keeper.MemoryMethod
	// Batch is what a Spec needs besides, to run under Slurm.
	Batch = keeper.Batch
)

// The endings.
const (
	Exited      = keeper.Exited
	TimedOut    = keeper.TimedOut
	Cancelled   = keeper.Cancelled
	OutOfMemory = keeper.OutOfMemory
	Lost        = keeper.Lost
	// These come only from a cluster. One that is Refused never began.
	Preempted Ending = "preempted"
	Refused   Ending = "refused"
)

// The methods.
const (
	ByCgroup   = keeper.ByCgroup
	BySampling = keeper.BySampling
	BySlurm    = keeper.BySlurm
)

// UsesCgroups reports whether a keeper that this process starts will move to a cgroup of the user's systemd.
func UsesCgroups() bool { return cgroup.Available() }

// Executor is one way to run an attempt.
type Executor interface {
	// Start begins the attempt in spec.Dir. If it has begun before, even under
	// another Executor in a process that has since died, Start finds that run
	// instead: a command starts at most once. After an error it has not started.
	//
	// A command that cannot be executed is not an error: it exits 126 or 127.
	Start(ctx context.Context, spec Spec) (Process, error)
	// Close frees what is idle. Attempts go on.
	Close()
}

// Held is a Process that waits in another scheduler's queue before it begins.
type Held interface {
	// AwaitStart tells of every change, and reports whether it began. If not, Wait says what became of it. Call it once.
	AwaitStart(ctx context.Context, tell func(Holding)) bool
}

// Holding is how an attempt stands in that queue.
type Holding struct {
	// ID is that scheduler's, once it has the attempt.
	ID string `cbor:"ID"`
	// Reason is empty once it has begun. Start is an estimate, or zero.
	Reason string    `cbor:"Reason"`
	Start  time.Time `cbor:"Start,omitzero"`
}

// Process is an attempt that has begun, or that is Held. Its output is in its directory.
type Process interface {
	// Wait returns the result once the whole process tree is gone, or Lost if it
	// cannot be known. It fails only when ctx ends, and the attempt goes on then.
	// Call it once.
	Wait(ctx context.Context) (Result, error)
	// Ended reports whether Wait is known to return at once.
	Ended() bool
	// Cancel ends the whole tree: SIGTERM now, SIGKILL after the grace period.
	Cancel()
	// Inspect returns what the tree has used so far, and its process ids.
	Inspect() (Usage, []int)
}

// Config says how an executor starts keepers.
type Config struct {
	// Keeper is a command that calls Keep. It is given a socket's path as one more
	// argument, followed by "terminal" in tmux.
	Keeper []string
	// Sockets is a private directory with a short path.
	Sockets string
	// Env is the keepers' own environment, which jobs do not inherit.
	Env []string
}

// Keep makes this process a keeper, given the arguments that Config.Keeper received.
func Keep(args []string) error { return keeper.Serve(args[0], len(args) > 1) }

// Began returns when the attempt in dir was started, if it was.
func Began(dir string) (time.Time, bool) {
	record := keeper.Lookup(dir)
	return record.At, record.Begun()
}

// Recorded returns the result of the attempt in dir, if it has one.
func Recorded(dir string) (Result, bool) {
	result := keeper.Lookup(dir).Result
	return *cmp.Or(result, &Result{}), result != nil
}

// Record stores the result of an attempt that ended without having been started.
func Record(dir string, result Result) error { return keeper.Conclude(dir, result) }

// Forget deletes what says that the attempt in dir has begun, and how it ended. Its output stays.
func Forget(dir string) { _ = os.Remove(dir + keeper.ClaimSuffix) }

// AttemptOf returns the directory of the attempt that a file beside it belongs to. For a directory, that is itself.
func AttemptOf(path string) string { return strings.TrimSuffix(path, keeper.ClaimSuffix) }

// Tidy deletes what keepers that were killed have left among the attempts' directories in parent.
func Tidy(parent string) {
	left, _ := filepath.Glob(filepath.Join(parent, keeper.RegisterPrefix+"*"))
	for _, path := range left {
		_ = os.Remove(path)
	}
}
