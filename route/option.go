package route

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// Key is the name of an option in routing.toml. The option's flag has the same name, with "-" in place of "_".
type Key string

// Flag returns the name of the key's flag.
func (k Key) Flag() string { return strings.ReplaceAll(string(k), "_", "-") }

// Setting is one option with its unparsed value, as the user wrote it.
type Setting struct {
	Key   Key    `cbor:"Key"`
	Value string `cbor:"Value"`
}

// Option is a row of the option table. The flags, the keys of routing.toml, the help, `hecate show`, `hecate retry`
// and the options for sbatch are all derived from that table.
type Option struct {
	Key Key
	// Value is the placeholder for the argument in the help. It is empty for a boolean flag.
	Value string
	Help  string
	// Adds is set if repeating the option adds to the earlier values instead of replacing them.
	Adds   bool
	Retry  RetryScope
	Sbatch Sbatch

	field field
	// show formats an option that is set, for Describe. It is nil if Describe leaves the option out.
	show func(Options) string
	// unrouted is set if neither the router nor the queue's order depends on the option.
	unrouted bool
}

// RetryScope says for which kinds of retry `hecate retry` may change an option.
type RetryScope int

// The scopes.
const (
	AnyRetry   RetryScope = iota // for a job, a whole array or one task
	WholeRetry                   // only for a job or a whole array, not for one task
	NoRetry                      // never: the option is fixed at submission
)

// Sbatch maps an option to its equivalent in sbatch. It is zero if sbatch has none.
type Sbatch struct {
	// Name is the long name of the sbatch option, without dashes.
	Name string
	// Verbatim is set if the value of an #SBATCH directive is valid for the hecate option as it is.
	Verbatim bool
	// Format returns the value to pass to sbatch, or "" to pass nothing. It is nil if the option is never passed.
	Format func(Options) string
	// Replaces lists the #SBATCH directives that are dropped from a script when a flag sets this option.
	Replaces []string
}

// AllOptions lists every option, in the order of the help.
func AllOptions() []Option { return slices.Clone(options) }

// Option returns the row of the option table that has this key.
func (k Key) Option() (Option, error) {
	var keys []string
	for _, option := range options {
		if option.Key == k {
			return option, nil
		}
		keys = append(keys, string(option.Key))
	}
	return Option{}, text.Unknown("key", string(k), keys)
}

// With returns a copy of o with the settings applied in order. An error names the flag.
func (o Options) With(settings ...Setting) (Options, error) {
	for _, s := range settings {
		if err := o.apply(s); err != nil {
			return Options{}, fmt.Errorf("--%s: %w", s.Key.Flag(), err)
		}
	}
	return o, nil
}

func (o *Options) apply(s Setting) error {
	option, err := s.Key.Option()
	if err != nil {
		return err
	}
	return option.field.set(o, s.Value)
}

// Describe returns the options in one line, as in "4 cpus, 8 GB of memory, needs cuda".
func (o Options) Describe() string {
	o.CPUs = o.Slots()
	if o.Workdir == Scratch {
		o.Workdir = ""
	}
	var parts []string
	for _, option := range options {
		if option.show != nil && option.field.isSet(&o) {
			parts = append(parts, option.show(o))
		}
	}
	return strings.Join(parts, ", ")
}

// ForRouting returns a copy of the job without the options that routing and queue order ignore. Two jobs with equal
// copies get the same decision.
func (j Job) ForRouting() Job {
	j.CPUs = j.Slots()
	for i := range options {
		if options[i].unrouted {
			options[i].field.clear(&j.Options)
		}
	}
	return j
}
