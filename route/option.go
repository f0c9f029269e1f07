package route

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// Key names an option as routing.toml does. Its flag has "-" for "_".
type Key string

// Flag returns the name of the key's flag.
func (k Key) Flag() string { return strings.ReplaceAll(string(k), "_", "-") }

// Setting is one option as a person wrote it.
type Setting struct {
	Key   Key    `cbor:"Key"`
	Value string `cbor:"Value"`
}

// Option is a row of the option table. The flags, the keys of routing.toml, the help, `hecate show`,
// `hecate retry` and the options for sbatch are all made from that table.
type Option struct {
	Key Key
	// Value stands for its argument in help. It is empty for a switch.
	Value string
	Help  string
	// Adds is set if a further value adds to the earlier ones instead of replacing them.
	Adds   bool
	Retry  RetryScope
	Sbatch Sbatch

	field field
	// show words the option for `hecate show`, if it is set. It is nil for an option that is shown elsewhere.
	show func(Options) string
	// unrouted is set if neither the router nor the queue's order depends on the option.
	unrouted bool
}

// RetryScope says where `hecate retry` may change an option.
type RetryScope int

// The scopes.
const (
	AnyRetry   RetryScope = iota
	WholeRetry            // for a job or a whole array, but not for one task
	NoRetry               // the option was fixed when the job was submitted
)

// Sbatch relates an option to sbatch. It is zero for an option that sbatch does not have.
type Sbatch struct {
	// Name is that of sbatch's option.
	Name string
	// Verbatim is set if a directive's value can be used as the option's value.
	Verbatim bool
	// Format returns the value to give a cluster, or "" for none. It is nil if the option is not passed on.
	Format func(Options) string
	// Replaces lists the directives of a script that are dropped when a flag changes the option.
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

// With returns o with settings applied in order. An error names the flag.
func (o Options) With(settings ...Setting) (Options, error) {
	for _, s := range settings {
		option, err := s.Key.Option()
		if err == nil {
			err = option.field.set(&o, s.Value)
		}
		if err != nil {
			return Options{}, fmt.Errorf("--%s: %w", s.Key.Flag(), err)
		}
	}
	return o, nil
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

// ForRouting returns the job without the options that routing does not depend on. Jobs whose results are
// equal are routed alike.
func (j Job) ForRouting() Job {
	j.CPUs = j.Slots()
	for i := range options {
		if options[i].unrouted {
			options[i].field.clear(&j.Options)
		}
	}
	return j
}

// field reads and writes one field of Options.
type field struct {
	set   func(*Options, string) error
	isSet func(*Options) bool
	clear func(*Options)
}

// single is a field with one value, which a later setting replaces.
func single[T comparable](of func(*Options) *T, parse func(string) (T, error)) field {
	var zero T
	return field{
		set: func(o *Options, s string) (err error) {
			*of(o), err = parse(s)
			return err
		},
		isSet: func(o *Options) bool { return *of(o) != zero },
		clear: func(o *Options) { *of(o) = zero },
	}
}

// repeated is a field to which each setting adds one value.
func repeated[T any](of func(*Options) *[]T, parse func(string) (T, error)) field {
	return field{
		set: func(o *Options, s string) error {
			value, err := parse(s)
			*of(o) = append(slices.Clip(*of(o)), value) // copies of o share the slice
			return err
		},
		isSet: func(o *Options) bool { return len(*of(o)) > 0 },
		clear: func(o *Options) { *of(o) = nil },
	}
}

// commaList is a field to which each setting adds a list of values with commas between them.
func commaList[T any](of func(*Options) *[]T, parse func(string) (T, error)) field {
	f := repeated(of, parse)
	f.set = func(o *Options, s string) error { return add(of(o), s, parse) }
	return f
}
