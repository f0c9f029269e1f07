// Package exec starts and stops jobs on the machine that it runs on.
package exec

import (
	"context"
	"time"

	"hecate/exec/internal/keeper"
)

type (
	// Spec says what to run.
	Spec = keeper.Spec
	// Result is how an attempt ended and what it used.
	Result = keeper.Result
	// Usage is what an attempt's whole process tree has used.
	Usage = keeper.Usage
	// Ending is why an attempt ended.
	Ending = keeper.Ending
)

// The endings.
const (
	Exited      = keeper.Exited
	TimedOut    = keeper.TimedOut
	Cancelled   = keeper.Cancelled
	OutOfMemory = keeper.OutOfMemory
	Lost        = keeper.Lost
)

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

// Process is an attempt that has begun. Its output is in its directory.
type Process interface {
	// Wait returns the result once the whole process tree is gone, or Lost if it
	// cannot be known. It fails only when ctx ends, and the attempt goes on then.
	// Call it once.
	Wait(ctx context.Context) (Result, error)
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
func Began(dir string) (time.Time, bool) { return keeper.ClaimedAt(dir) }

// Recorded returns the result of the attempt in dir, if it has one.
func Recorded(dir string) (Result, bool) { return keeper.ReadResult(dir) }

// Record stores the result of an attempt that ended without having been started.
func Record(dir string, result Result) error { return keeper.WriteResult(dir, result, false) }
