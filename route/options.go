package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/text"
	"hecate/internal/units"
)

// Executor is a way to run a job.
type Executor string

// The executors.
const (
	SSH  Executor = "ssh"
	Tmux Executor = "tmux"
)

func parseExecutor(s string) (Executor, error) { return text.OneOf("executor", s, SSH, Tmux) }

// Options are what a job asks for. A job type sets them, and flags go on top.
// A zero field was not asked for.
type Options struct {
	Name     string        `cbor:",omitempty"`
	Node     string        `cbor:",omitempty"`
	Needs    []Need        `cbor:",omitempty"`
	Prefer   []string      `cbor:",omitempty"`
	CPUs     int           `cbor:",omitempty"`
	Memory   int64         `cbor:",omitempty"` // bytes
	GPUs     int           `cbor:",omitempty"`
	VRAM     int64         `cbor:",omitempty"` // bytes, on each card
	Time     time.Duration `cbor:",omitempty"`
	Executor Executor      `cbor:",omitempty"`
	// Env holds "NAME=value", or "NAME" for the submitter's value.
	Env       []string      `cbor:",omitempty"`
	Sensitive bool          `cbor:",omitempty"`
	Priority  int           `cbor:",omitempty"`
	Account   string        `cbor:",omitempty"`
	MaxWait   time.Duration `cbor:",omitempty"`
	Retries   int           `cbor:",omitempty"`
	// After and AfterAny hold the ids of jobs that must first succeed, or just end.
	After    []int64 `cbor:",omitempty"`
	AfterAny []int64 `cbor:",omitempty"`
}

// Slots returns how many slots the job takes.
func (o Options) Slots() int { return max(o.CPUs, 1) }

// Key names an option as routing.toml does. Its flag has "-" for "_".
type Key string

// Flag returns the name of the key's flag.
func (k Key) Flag() string { return strings.ReplaceAll(string(k), "_", "-") }

// Setting is one option as a person wrote it.
type Setting struct {
	Key   Key
	Value string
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
	{"executor", "NAME", "ssh (default) or tmux", false, func(o *Options, s string) error { return put(&o.Executor)(parseExecutor(s)) }},
	{"env", "K=V", "set a variable; K alone passes on yours", true, (*Options).addEnv},
	{"sensitive", "", "run only on nodes marked sensitive", true, (*Options).addSensitive},
	{"priority", "N", "higher goes first (default 0)", false, func(o *Options, s string) error { return put(&o.Priority)(integer(s, -1e9, 1e9)) }},
	{"account", "NAME", "who is charged, for fair share", false, func(o *Options, s string) error { return put(&o.Account)(label(s)) }},
	{"max_wait", "DURATION", "give up unless it starts within this time", false, func(o *Options, s string) error { return put(&o.MaxWait)(units.ParseDuration(s)) }},
	{"retries", "N", "run again this many times after a failure", false, func(o *Options, s string) error { return put(&o.Retries)(integer(s, 0, 1000)) }},
	{"after", "ID", "start once this job has succeeded", true, func(o *Options, s string) error { return add(&o.After, s, jobID) }},
	{"after_any", "ID", "start once this job has ended", true, func(o *Options, s string) error { return add(&o.AfterAny, s, jobID) }},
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

func put[T any](field *T) func(T, error) error {
	return func(value T, err error) error {
		*field = value
		return err
	}
}

// add appends the comma-separated items of s, without writing to a slice that others share.
func add[T any](list *[]T, s string, parse func(string) (T, error)) error {
	for item := range strings.SplitSeq(s, ",") {
		value, err := parse(item)
		if err != nil {
			return err
		}
		*list = append(slices.Clip(*list), value)
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (o *Options) addEnv(s string) error {
	if name, _, _ := strings.Cut(s, "="); !variableName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a variable", name)
	} else if strings.Contains(s, "\x00") {
		return fmt.Errorf("the value of %s holds a NUL byte", name)
	}
	o.Env = append(slices.Clip(o.Env), s)
	return nil
}

// addSensitive never clears the mark: no flag overrides a type.
func (o *Options) addSensitive(s string) error {
	on, err := boolean(s)
	o.Sensitive = o.Sensitive || on
	return err
}

// ParseName reads the name of a node or a job type. Names are kept in lower case.
func ParseName(s string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if !text.IsWord(name, ".-", 63) {
		return "", fmt.Errorf("%q is not a name: use up to 63 letters, digits, '-', '_' and '.'", s)
	}
	return name, nil
}

func label(s string) (string, error) {
	if s = strings.TrimSpace(s); s == "" || len(s) > 256 {
		return "", errors.New("give between 1 and 256 characters")
	}
	return s, nil
}

func integer(s string, low, high int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, low, high)
	}
	return n, nil
}

func number(s string, high float64) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || !(x >= 0 && x <= high) {
		return 0, fmt.Errorf("%q is not a number from 0 to %g", s, high)
	}
	return x, nil
}

func boolean(s string) (bool, error) {
	on, err := strconv.ParseBool(strings.TrimSpace(s))
	if err != nil {
		return false, fmt.Errorf("%q is not true or false", s)
	}
	return on, nil
}

func jobID(s string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not a job id", s)
	}
	return id, nil
}
