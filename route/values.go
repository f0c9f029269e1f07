package route

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/internal/job/array"
	"hecate/internal/render/text"
)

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

var variableName = text.NewPattern(`^[A-Za-z_][A-Za-z0-9_]*$`)

// variable checks "NAME=value" or "NAME".
func variable(s string) (string, error) {
	name, _, _ := strings.Cut(s, "=")
	switch {
	case !variableName().MatchString(name):
		return "", fmt.Errorf("%q is not the name of a variable", name)
	case strings.Contains(s, "\x00"):
		return "", fmt.Errorf("the value of %s holds a NUL byte", name)
	}
	return s, nil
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

func between(low, high int) func(string) (int, error) {
	return func(s string) (int, error) { return integer(s, low, high) }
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

func parseWorkdir(s string) (Workdir, error) { return text.OneOf("workdir", s, Copy, Shared, Scratch) }

func filled(s string) (string, error) {
	if s == "" || strings.Contains(s, "\x00") {
		return "", errors.New("it is empty, or holds a NUL byte")
	}
	return s, nil
}

func glob(s string) (string, error) {
	if !doublestar.ValidatePattern(s) {
		return "", fmt.Errorf("%q is not a valid pattern", s)
	}
	return filled(s)
}

func taskList(s string) (string, error) {
	_, _, err := array.Parse(s)
	return s, err
}
