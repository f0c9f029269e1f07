// Package keeper is the parent process of a running job. It owns the job's process tree, enforces its limits and
// records its result, whatever happens to the agent.
package keeper

import (
	"cmp"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
	"hecate/internal/software/container"
)

// Spec says what to run.
type Spec struct {
	// Dir identifies the attempt and holds its log. It is created at the first output, and its parent must exist.
	Dir     string   `cbor:"Dir"`
	Argv    []string `cbor:"Argv"`
	Env     []string `cbor:"Env"`
	WorkDir string   `cbor:"WorkDir"`
	// Traits are the command's umask, limits and niceness. If nil, the command inherits the keeper's.
	Traits *environ.Traits `cbor:"Traits,omitempty"`
	Limits job.Limits      `cbor:"Limits,omitzero"`
	// TimeLimit and MemoryLimit are an older way to set Limits.Time and Limits.Memory.
	TimeLimit   time.Duration `cbor:"TimeLimit"`
	MemoryLimit int64         `cbor:"MemoryLimit"`
	// Stdout and Stderr, unless empty, name files that get a copy of each stream.
	// They may be the same, and are relative to WorkDir.
	Stdout string `cbor:"Stdout"`
	Stderr string `cbor:"Stderr"`
	Append bool   `cbor:"Append"`
	// Grace is the time from SIGTERM to SIGKILL, unless Limits gives one.
	Grace time.Duration `cbor:"Grace"`
	// Presence, unless it is zero, is locked for as long as the command's processes live.
	Presence Presence `cbor:"Presence,omitzero"`
	// NoteUnfinished has the keeper record which files a process is writing when it kills that process.
	NoteUnfinished bool `cbor:"NoteUnfinished,omitempty"`
	// Input gives the command a pipe that a channel feeds, in place of /dev/null.
	Input bool `cbor:"Input,omitempty"`
	// PickPort has the keeper find a free port, and name it in the command's environment.
	PickPort bool `cbor:"PickPort,omitempty"`
	// Shell says that the command is an interactive shell, which ignores SIGTERM and is ended with SIGHUP.
	Shell bool `cbor:"Shell,omitempty"`
	// Steps says that a process named srun is hecate's own, which passes on the signals that it gets.
	Steps bool `cbor:"Steps,omitempty"`
	// Container, unless it is nil, is where the command and its guests run.
	Container *container.Spec `cbor:"Container,omitempty"`
	// GuestPrefix goes before the arguments of each guest.
	GuestPrefix []string `cbor:"GuestPrefix,omitempty"`
	// Batch is used only by the slurm executor.
	Batch *Batch `cbor:"Batch,omitempty"`
	// Epitaph ends the error output as Slurm would, if the keeper stops the command.
	Epitaph bool `cbor:"Epitaph,omitempty"`
}

// Presence is a byte of a file. Others can ask the kernel whether it is locked, which no crash can falsify.
type Presence struct {
	Path string `cbor:"Path,omitempty"`
	Byte int64  `cbor:"Byte,omitempty"`
}

// lock takes a write lock on the byte, if it can. The agent has a lock of its own, so a failure matters only if that dies.
func (p Presence) lock() (unlock func()) {
	file, err := os.OpenFile(p.Path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err == nil {
		_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: p.Byte, Len: 1})
	}
	return func() { _ = file.Close() }
}

// limits merges Limits with the older fields.
func (s Spec) limits() job.Limits {
	limits := s.Limits
	limits.Time = cmp.Or(limits.Time, s.TimeLimit)
	limits.Memory = cmp.Or(limits.Memory, s.MemoryLimit)
	limits.Grace = cmp.Or(limits.Grace, s.Grace)
	return limits
}

// Mark returns an entry that is in the environment of every process of the attempt. It identifies those processes
// if their keeper dies.
func (s Spec) Mark() string { return "HECATE_ATTEMPT_DIR=" + s.Dir }

// Ending is why an attempt ended.
type Ending string

// The endings.
const (
	Exited      Ending = "exited"
	TimedOut    Ending = "timeout"
	Cancelled   Ending = "cancelled"
	OutOfMemory Ending = "memory"
	Lost        Ending = "lost"
	Preempted   Ending = "preempted"
	Idle        Ending = "idle"
	// InputLost ends a command whose input was cut short, before it can take a part for the whole.
	InputLost Ending = "input"
)

// Result is how an attempt ended and what it used.
type Result struct {
	Ending Ending `cbor:"Ending"`
	// Code is the command's exit status, or 128+N for signal N.
	Code   int    `cbor:"Code"`
	Signal string `cbor:"Signal,omitempty"`
	// Note is a message for the job's owner, or empty.
	Note string        `cbor:"Note,omitempty"`
	Work time.Duration `cbor:"Work"`
	Usage
	// Log is the log's final length. It is set only under Slurm, where the log is read on another machine.
	Log joblog.Extent `cbor:"Log,omitzero"`
}

// Usage is what an attempt's whole process tree has used.
type Usage struct {
	CPU time.Duration `cbor:"CPU"`
	// Memory is in bytes: the peak in a Result, and the current use otherwise. Zero means that the attempt was too
	// brief to measure.
	Memory int64 `cbor:"Memory"`
	// Method is empty in the results of version 1.0.
	Method MemoryMethod `cbor:"Method,omitempty"`
	// Read and Written are bytes of storage I/O, and Blocked is the sampled time spent waiting for it. They are set
	// only in a Result.
	Read    int64         `cbor:"Read,omitempty"`
	Written int64         `cbor:"Written,omitempty"`
	Blocked time.Duration `cbor:"Blocked,omitempty"`
	// Partial is set if the attempt started steps with Slurm's srun. Those run outside its tree and are not counted.
	Partial bool `cbor:"Partial,omitempty"`
}

// Order is a message from the agent.
type Order struct {
	// Run starts the attempt. If this keeper already has the attempt, Run subscribes to its events.
	Run    *Spec `cbor:"Run,omitempty"`
	Cancel bool  `cbor:"Cancel,omitempty"`
	// Preempt warns the attempt, and then ends it.
	Preempt bool `cbor:"Preempt,omitempty"`
	// TimeLimit, unless zero, replaces the attempt's.
	TimeLimit time.Duration `cbor:"TimeLimit,omitempty"`
	// Notice is shown in the attempt's output, once.
	Notice string `cbor:"Notice,omitempty"`
	// Signal, unless it is zero, is the only order in its message.
	Signal job.Signal `cbor:"Signal,omitzero"`
	// EndIdle ends the attempt as Cancel does, with the ending Idle.
	EndIdle bool `cbor:"EndIdle,omitempty"`
	// Open is the only order on its connection. After an Event that refuses nothing, that is a link of the channel.
	Open *Opening `cbor:"Open,omitempty"`
}

// Opening asks for a channel to the attempt in Dir.
type Opening struct {
	Dir string `cbor:"Dir"`
	channel.Request
}

// Event is a message from the keeper. For a brief attempt, Ended is the only one.
type Event struct {
	Started *Started `cbor:"Started,omitempty"`
	// Memory is what the attempt uses now, in bytes.
	Memory int64   `cbor:"Memory,omitempty"`
	Ended  *Result `cbor:"Ended,omitempty"`
	// Spent, with Ended, says that the keeper must not be given another attempt.
	Spent bool `cbor:"Spent,omitempty"`
	// Refused says why the keeper did not take a Run.
	Refused string `cbor:"Refused,omitempty"`
	// Unopened says why it did not open a channel.
	Unopened *wire.Error `cbor:"Unopened,omitempty"`
}

// Started says where the attempt's processes are.
type Started struct {
	// Keeper is the keeper's process id.
	Keeper int `cbor:"Keeper"`
	// Before is the CPU time of the keeper's earlier attempts.
	Before time.Duration `cbor:"Before"`
	// WorkDir is empty if the keeper is too old to open channels. Port is the one that it picked, or zero.
	WorkDir string `cbor:"WorkDir,omitempty"`
	Port    int    `cbor:"Port,omitempty"`
	// Escaped is an entry in the environment of those of its processes that may not descend from the keeper, or is empty.
	Escaped string `cbor:"Escaped,omitempty"`
}
