package route

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Executor is a way to run a job.
type Executor string

// The executors.
const (
	SSH   Executor = "ssh"
	Tmux  Executor = "tmux"
	Slurm Executor = "slurm"
)

func parseExecutor(s string) (Executor, error) { return text.OneOf("executor", s, SSH, Tmux, Slurm) }

// Options are what a job asks for. A job type sets them, and flags go on top.
// A zero field was not asked for.
type Options struct {
	Name     string        `cbor:"Name,omitempty"`
	Node     string        `cbor:"Node,omitempty"`
	Needs    []Need        `cbor:"Needs,omitempty"`
	Prefer   []string      `cbor:"Prefer,omitempty"`
	CPUs     int           `cbor:"CPUs,omitempty"`
	Memory   int64         `cbor:"Memory,omitempty"` // bytes
	GPUs     int           `cbor:"GPUs,omitempty"`
	VRAM     int64         `cbor:"VRAM,omitempty"` // bytes, on each card
	Time     time.Duration `cbor:"Time,omitempty"`
	Executor Executor      `cbor:"Executor,omitempty"`
	// Env holds "NAME=value", or "NAME" for the submitter's value.
	Env       []string      `cbor:"Env,omitempty"`
	Sensitive bool          `cbor:"Sensitive,omitempty"`
	Priority  int           `cbor:"Priority,omitempty"`
	Account   string        `cbor:"Account,omitempty"`
	MaxWait   time.Duration `cbor:"MaxWait,omitempty"`
	Retries   int           `cbor:"Retries,omitempty"`
	// After and AfterAny hold the ids of jobs that must first succeed, or just end.
	After    []int64 `cbor:"After,omitempty"`
	AfterAny []int64 `cbor:"AfterAny,omitempty"`
	// AfterFail holds jobs that must fail, and AfterEach arrays whose like tasks must succeed.
	AfterFail []int64  `cbor:"AfterFail,omitempty"`
	AfterEach []int64  `cbor:"AfterEach,omitempty"`
	Exclude   []string `cbor:"Exclude,omitempty"`

	Workdir Workdir `cbor:"Workdir,omitempty"`
	// Dir is a directory that exists on the node, to run in instead.
	Dir   string   `cbor:"Dir,omitempty"`
	In    []string `cbor:"In,omitempty"`
	Out   []string `cbor:"Out,omitempty"`
	Keep  []string `cbor:"Keep,omitempty"`
	Setup string   `cbor:"Setup,omitempty"`
	// Git sends a repository with the tree, for a job that asks git about its commit.
	Git bool `cbor:"Git,omitempty"`
	// MaxTree bounds the files that travel with the job, in bytes.
	MaxTree int64 `cbor:"MaxTree,omitempty"`

	// Array is in Slurm's grammar. Each names a file with a line for each task, or for every Batch lines.
	Array string `cbor:"Array,omitempty"`
	Each  string `cbor:"Each,omitempty"`
	Batch int    `cbor:"Batch,omitempty"`
}

// Workdir says what files a job starts among.
type Workdir string

// The kinds of working directory.
const (
	// Copy is a snapshot, laid out on the node's own disk.
	Copy Workdir = "copy"
	// Shared is the submit directory itself.
	Shared Workdir = "shared"
	// Scratch is an empty directory.
	Scratch Workdir = "none"
)

// Parents lists every job that this one comes after.
func (o Options) Parents() []int64 {
	return slices.Concat(o.After, o.AfterAny, o.AfterFail, o.AfterEach)
}

// Slots returns how many slots the job takes.
func (o Options) Slots() int { return max(o.CPUs, 1) }

// Key names an option as routing.toml does. Its flag has "-" for "_".
type Key string

// Flag returns the name of the key's flag.
func (k Key) Flag() string { return strings.ReplaceAll(string(k), "_", "-") }

// Setting is one option as a person wrote it.
type Setting struct {
	Key   Key    `cbor:"Key"`
	Value string `cbor:"Value"`
}

// Option describes one of the Options.
type Option struct {
	Key Key
	// Value stands for its argument in help. It is empty for a switch.
	Value string
	Help  string
	// Adds is set if a further value adds to the earlier ones instead of replacing them.
	Adds bool
	set  func(*Options, string) error
}

// AllOptions lists every option, in the order of the help.
func AllOptions() []Option { return slices.Clone(options) }

var options = []Option{
	{"name", "NAME", "a name to show in lists", false, func(o *Options, s string) error { return put(&o.Name)(label(s)) }},
	{"node", "NODE", "run on this node or not at all", false, func(o *Options, s string) error { return put(&o.Node)(ParseName(s)) }},
	{"needs", "NEEDS", "what the node must have, as in cuda,ram>=8,cmd:go", true, func(o *Options, s string) error { return add(&o.Needs, s, ParseNeed) }},
	{"prefer", "NODES", "nodes to try first, in order", true, func(o *Options, s string) error { return add(&o.Prefer, s, ParseName) }},
	{"cpus", "N", "slots to take (default 1)", false, func(o *Options, s string) error { return put(&o.CPUs)(integer(s, 1, 1e6)) }},
	{"mem", "SIZE", "memory to reserve and enforce, as in 4G", false, func(o *Options, s string) error { return put(&o.Memory)(units.ParseBytes(s)) }},
	{"gpus", "N", "whole cards to take", false, func(o *Options, s string) error { return put(&o.GPUs)(integer(s, 0, 1024)) }},
	{"vram", "SIZE", "memory to reserve on a shared card, as in 10G", false, func(o *Options, s string) error { return put(&o.VRAM)(units.ParseBytes(s)) }},
	{"time", "DURATION", "time limit, as in 90s or 2h", false, func(o *Options, s string) error { return put(&o.Time)(units.ParseDuration(s)) }},
	{"executor", "NAME", "ssh (default), tmux or slurm", false, func(o *Options, s string) error { return put(&o.Executor)(parseExecutor(s)) }},
	{"env", "K=V", "set a variable; K alone passes on yours", true, (*Options).addEnv},
	{"sensitive", "", "run only on nodes marked sensitive", true, (*Options).addSensitive},
	{"priority", "N", "higher goes first (default 0)", false, func(o *Options, s string) error { return put(&o.Priority)(integer(s, -1e9, 1e9)) }},
	{"account", "NAME", "who is charged, for fair share", false, func(o *Options, s string) error { return put(&o.Account)(label(s)) }},
	{"max_wait", "DURATION", "give up unless it starts within this time", false, func(o *Options, s string) error { return put(&o.MaxWait)(units.ParseDuration(s)) }},
	{"retries", "N", "run again this many times after a failure", false, func(o *Options, s string) error { return put(&o.Retries)(integer(s, 0, 1000)) }},
	{"after", "ID", "start once this job has succeeded", true, func(o *Options, s string) error { return add(&o.After, s, jobID) }},
	{"after_any", "ID", "start once this job has ended", true, func(o *Options, s string) error { return add(&o.AfterAny, s, jobID) }},
	{"after_fail", "ID", "start once this job has failed", true, func(o *Options, s string) error { return add(&o.AfterFail, s, jobID) }},
	{"after_each", "ID", "once this array has ended, run the tasks that succeeded in it", true, func(o *Options, s string) error { return add(&o.AfterEach, s, jobID) }},
	{"exclude", "NODES", "nodes not to run on", true, func(o *Options, s string) error { return add(&o.Exclude, s, ParseName) }},
	{"workdir", "MODE", "copy (default in a git work tree), shared or none", false, func(o *Options, s string) error { return put(&o.Workdir)(parseWorkdir(s)) }},
	{"dir", "PATH", "run in this directory of the node instead", false, func(o *Options, s string) error { return put(&o.Dir)(filled(s)) }},
	{"in", "PATH", "also send this file or directory", true, func(o *Options, s string) error { return addOne(&o.In, s) }},
	{"out", "GLOB", "fetch these results when it ends", true, (*Options).addOut},
	{"keep", "DIR", "leave this directory in the workspace for the next job that keeps it", true, func(o *Options, s string) error { return addOne(&o.Keep, s) }},
	{"git", "", "also send a .git, so that git rev-parse and git describe work", false, func(o *Options, s string) error { return put(&o.Git)(boolean(s)) }},
	{"setup", "LINE", "run this first, in the same shell", false, func(o *Options, s string) error { return put(&o.Setup)(filled(s)) }},
	{"max_tree", "SIZE", "the most that may be sent (default 1G)", false, func(o *Options, s string) error { return put(&o.MaxTree)(units.ParseBytes(s)) }},
	{"array", "TASKS", "run as an array, as in 1-100%4", false, (*Options).setArray},
	{"each", "FILE", "a task for each line of FILE (or -), which {} stands for", false, func(o *Options, s string) error { return put(&o.Each)(filled(s)) }},
	{"batch", "N", "with --each, lines for each task", false, func(o *Options, s string) error { return put(&o.Batch)(integer(s, 1, 1e5)) }},
}

func findOption(key Key) (Option, error) {
	var keys []string
	for _, option := range options {
		if option.Key == key {
			return option, nil
		}
		keys = append(keys, string(option.Key))
	}
	return Option{}, text.Unknown("key", string(key), keys)
}

// With returns o with settings applied in order. An error names the flag.
func (o Options) With(settings ...Setting) (Options, error) {
	for _, s := range settings {
		option, err := findOption(s.Key)
		if err == nil {
			err = option.set(&o, s.Value)
		}
		if err != nil {
			return Options{}, fmt.Errorf("--%s: %w", s.Key.Flag(), err)
		}
	}
	return o, nil
}
