// Package exec starts and stops jobs on the local machine, or on the Slurm cluster whose login host it is.
package exec

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hecate/exec/internal/cgroup"
	"hecate/exec/internal/keeper"
	"hecate/internal/job"
	"hecate/internal/protocol/channel"
)

type (
	// Spec says what to run.
	Spec = keeper.Spec
	// Limits are the time and memory limits of an attempt.
	Limits = job.Limits
	// Result is how an attempt ended and what it used.
	Result = keeper.Result
	// Usage is what an attempt's whole process tree has used.
	Usage = keeper.Usage
	// Ending is why an attempt ended.
	Ending = keeper.Ending
	// MemoryMethod is how an attempt's memory was measured and limited.
	MemoryMethod = keeper.MemoryMethod
	// Presence is a byte of a file that a keeper locks while its attempt runs.
	Presence = keeper.Presence
	// Batch holds the extra settings that a Spec needs to run under Slurm.
	Batch = keeper.Batch
)

// The endings.
const (
	Exited      = keeper.Exited
	TimedOut    = keeper.TimedOut
	Cancelled   = keeper.Cancelled
	OutOfMemory = keeper.OutOfMemory
	Lost        = keeper.Lost
	Preempted   = keeper.Preempted
	Idle        = keeper.Idle
	InputLost   = keeper.InputLost
	// Refused comes only from a cluster. The attempt never began.
	Refused Ending = "refused"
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
	// Start begins the attempt in spec.Dir. A command starts at most once: if the attempt has begun before, even in
	// a process that has since died, Start returns that run. After an error the command has not started.
	//
	// A command that cannot be executed is not an error: it exits 126 or 127.
	Start(ctx context.Context, spec Spec) (Process, error)
	// Close frees idle resources. Attempts keep running.
	Close()
}

// Held is a Process that waits in another scheduler's queue before it begins.
type Held interface {
	// AwaitStart calls tell with every change in the queue, and reports whether the attempt began. If it did not,
	// Wait returns the reason. Call AwaitStart only once.
	AwaitStart(ctx context.Context, tell func(Holding)) bool
}

// Adjustable is a Process that takes more orders than Cancel while it runs.
type Adjustable interface {
	// Preempt sends the attempt's warning, if it has one, and waits one grace period for it to exit. Then it acts as
	// Cancel does. The ending is Preempted, whatever the exit status.
	Preempt()
	// SetTimeLimit replaces the time limit, which still counts from the attempt's start.
	SetTimeLimit(time.Duration)
}

// Interactive is a Process on this machine, which people can reach while it runs.
type Interactive interface {
	// Whereabouts returns its directory, and the port that was picked for it.
	Whereabouts() (dir string, port int)
	// Open returns a link to a channel that ends in its keeper.
	Open(context.Context, channel.Request) (io.ReadWriteCloser, error)
	// Say shows a line in its output, unless that was the last one. An empty line shows nothing.
	Say(notice string)
	// Signal sends a signal to some of its processes, unless its keeper cannot be reached.
	Signal(job.Signal)
	// EndIdle acts as Cancel does, but the ending is Idle.
	EndIdle()
}

// Holding is an attempt's state in another scheduler's queue.
type Holding struct {
	// ID is the scheduler's id for the attempt, or empty until the scheduler has accepted it.
	ID string `cbor:"ID"`
	// Reason says why the attempt waits, and is empty once it has begun. Start is the estimated start, or zero.
	Reason string    `cbor:"Reason"`
	Start  time.Time `cbor:"Start,omitzero"`
}

// Process is an attempt that has begun, or that is Held. Its output is in its directory.
type Process interface {
	// Wait returns the result once the whole process tree is gone. The ending is Lost if the result cannot be known.
	// Wait fails only when ctx ends, and the attempt keeps running then. Call it only once.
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
	// Keeper is a command that calls Keep. It is given a socket's path as one more argument, followed in tmux by
	// "terminal".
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

// Unfinished returns the paths of the files that the attempt in dir was writing when its keeper killed it, and whether
// it was appending to each. It needs Spec.NoteUnfinished.
func Unfinished(dir string) map[string]bool { return keeper.Unfinished(dir) }

// Record stores the result of an attempt that ended without having been started.
func Record(dir string, result Result) error { return keeper.Conclude(dir, result) }

// Forget deletes the claim that records the start and result of the attempt in dir. The output stays.
func Forget(dir string) { _ = os.Remove(dir + keeper.ClaimSuffix) }

// AttemptOf returns the attempt's directory, given the path of its claim or of the directory itself.
func AttemptOf(path string) string { return strings.TrimSuffix(path, keeper.ClaimSuffix) }

// Tidy deletes the registers that killed keepers have left in parent, the directory that holds attempts.
func Tidy(parent string) {
	left, _ := filepath.Glob(filepath.Join(parent, keeper.RegisterPrefix+"*"))
	for _, path := range left {
		_ = os.Remove(path)
	}
}
