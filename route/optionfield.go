package route

import (
	"slices"
	"strings"
)

// field reads and writes one field of Options.
type field struct {
	set   func(*Options, string) error
	isSet func(*Options) bool
	clear func(*Options)
}

// scalarField returns a field with one value. A later setting replaces an earlier one.
func scalarField[T comparable](get func(*Options) *T, parse func(string) (T, error)) field {
	var zero T
	return field{
		set: func(o *Options, s string) (err error) {
			*get(o), err = parse(s)
			return err
		},
		isSet: func(o *Options) bool { return *get(o) != zero },
		clear: func(o *Options) { *get(o) = zero },
	}
}

// repeatedField returns a list field. Each setting appends one value.
func repeatedField[T any](get func(*Options) *[]T, parse func(string) (T, error)) field {
	return field{
		set: func(o *Options, s string) error {
			value, err := parse(s)
			*get(o) = append(slices.Clip(*get(o)), value) // Clip, because copies of o share the backing array
			return err
		},
		isSet: func(o *Options) bool { return len(*get(o)) > 0 },
		clear: func(o *Options) { *get(o) = nil },
	}
}

// commaListField returns a list field. Each setting appends a comma-separated list of values.
func commaListField[T any](get func(*Options) *[]T, parse func(string) (T, error)) field {
	f := repeatedField(get, parse)
	f.set = func(o *Options, s string) error { return appendList(get(o), s, parse) }
	return f
}

// undoable makes "none" empty a list, so that a flag can undo what a job type has added.
func undoable(f field) field {
	set := f.set
	f.set = func(o *Options, s string) error {
		if strings.EqualFold(s, "none") {
			f.clear(o)
			return nil
		}
		return set(o, s)
	}
	return f
}
