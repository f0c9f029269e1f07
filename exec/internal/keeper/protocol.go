// Package keeper is the process that is the parent of a running job. It owns the
// job's process tree, enforces its limits and records its result, whatever
// happens to the agent.
//
// In an attempt's directory, the symlink "claim" names the socket of the one
// keeper that may start it, and the file "result" says how it ended.
package keeper

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/home"
	"hecate/internal/wire"
)

// Spec says what to run.
type Spec struct {
	// Dir is the attempt's own directory, which must exist. It names the attempt.
	Dir     string
	Argv    []string
	Env     []string
	WorkDir string
	// TimeLimit and MemoryLimit (bytes, for the whole tree) are off when zero.
	TimeLimit   time.Duration
	MemoryLimit int64
	// Stdout and Stderr, unless empty, name files that get a copy of each stream.
	// They may be the same, and are relative to WorkDir.
	Stdout, Stderr string
	Append         bool
	// Grace is the time from SIGTERM to SIGKILL.
	Grace time.Duration
	// Batch is for the slurm executor alone.
	Batch *Batch `cbor:",omitempty"`
}

// Mark is an entry in the environment of every process of the attempt. It finds
// them when their keeper has died.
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
)

// Result is how an attempt ended and what it used.
type Result struct {
	Ending Ending
	// Code is the command's exit status, or 128+N for signal N.
	Code   int
	Signal string `cbor:",omitempty"`
	// Note is anything else that its owner should know.
	Note string `cbor:",omitempty"`
	Work time.Duration
	Usage
}

// Usage is what an attempt's whole process tree has used.
type Usage struct {
	CPU time.Duration
	// Memory is in bytes: the peak in a Result, the present use otherwise. Zero
	// means that the attempt was too brief to measure.
	Memory int64
	// Read and Written are the bytes that reached storage, and Blocked is the time spent
	// waiting for it, as sampled. They are known only in a Result.
	Read, Written int64         `cbor:",omitempty"`
	Blocked       time.Duration `cbor:",omitempty"`
	// Partial is set if it started steps with Slurm's srun, which run outside its tree and are left out.
	Partial bool `cbor:",omitempty"`
}

// Order is a message from the agent.
type Order struct {
	// Run starts the attempt or, if this keeper has it already, follows it.
	Run    *Spec `cbor:",omitempty"`
	Cancel bool  `cbor:",omitempty"`
}

// Event is a message from the keeper.
type Event struct {
	Started *Started `cbor:",omitempty"`
	Ended   *Result  `cbor:",omitempty"`
	// Spent, with Ended, says that the keeper takes no further attempt.
	Spent bool `cbor:",omitempty"`
	// Refused answers a Run that the keeper neither started nor has.
	Refused string `cbor:",omitempty"`
}

// Started says where the attempt's processes are.
type Started struct {
	Keeper int
	// Before is the CPU time of the keeper's earlier attempts.
	Before time.Duration
}

// Claimant returns the socket of the keeper that claimed the attempt in dir, or "".
func Claimant(dir string) string {
	socket, _ := os.Readlink(filepath.Join(dir, "claim"))
	return socket
}

// nobody is the claimant of an attempt that must never start.
const nobody = "nobody"

// ClaimedAt returns when the attempt in dir was claimed, if it was.
func ClaimedAt(dir string) (time.Time, bool) {
	info, err := os.Lstat(filepath.Join(dir, "claim"))
	if err != nil || Claimant(dir) == nobody {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// claim succeeds for one caller only, which is why an attempt starts at most once.
func claim(dir, socket string) error { return os.Symlink(socket, filepath.Join(dir, "claim")) }

// ReadResult returns the result in dir, if a whole one is there.
func ReadResult(dir string) (Result, bool) {
	data, err := os.ReadFile(filepath.Join(dir, "result"))
	if err != nil {
		return Result{}, false
	}
	result, err := wire.Unmarshal[Result](data)
	return result, err == nil && result.Ending != ""
}

// WriteResult records result in dir. Without sync, a power cut may lose it.
func WriteResult(dir string, result Result, sync bool) error {
	data, err := wire.Marshal(result)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "result")
	if sync {
		return errors.Join(home.WriteFile(path, data), home.Sync(filepath.Dir(dir)))
	}
	return os.WriteFile(path, data, 0o600) // a torn one does not decode
}
