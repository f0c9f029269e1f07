package route

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/internal/job/array"
	"hecate/internal/render/text"
	"hecate/internal/software/container"
	"hecate/internal/software/python"
)

// appendList parses the comma-separated items of s and appends them to list. It never writes to the old backing
// array, which copies of the list may share.
func appendList[T any](list *[]T, s string, parse func(string) (T, error)) error {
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

// parseVariable accepts "NAME=value" or "NAME".
func parseVariable(s string) (string, error) {
	name, _, _ := strings.Cut(s, "=")
	switch {
	case !variableName().MatchString(name):
		return "", fmt.Errorf("%q is not the name of a variable", name)
	case strings.Contains(s, "\x00"):
		return "", fmt.Errorf("the value of %s holds a NUL byte", name)
	}
	return s, nil
}

// addSensitive can set Sensitive but never clears it, so that no flag overrides a sensitive job type.
func (o *Options) addSensitive(s string) error {
	on, err := parseBool(s)
	o.Sensitive = o.Sensitive || on
	return err
}

// ParseName validates the name of a node or a job type, and returns it in lower case.
func ParseName(s string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if !text.IsWord(name, ".-", 63) {
		return "", fmt.Errorf("%q is not a name: use up to 63 letters, digits, '-', '_' and '.'", s)
	}
	return name, nil
}

func parseLabel(s string) (string, error) {
	s = strings.TrimSpace(s)
	if s == "" || len(s) > 256 {
		return "", errors.New("give between 1 and 256 characters")
	}
	return s, nil
}

// intBetween returns a parser of integers from low to high, inclusive.
func intBetween(low, high int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(s))
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, low, high)
		}
		return n, nil
	}
}

// numberUpTo returns a parser of numbers from 0 to high, inclusive.
func numberUpTo(high float64) func(string) (float64, error) {
	return func(s string) (float64, error) {
		x, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
		if err != nil || !(x >= 0 && x <= high) { // written this way to refuse NaN
			return 0, fmt.Errorf("%q is not a number from 0 to %g", s, high)
		}
		return x, nil
	}
}

// oneOf returns a parser that accepts the given words in any letter case. kind names them in an error.
func oneOf[T ~string](kind string, valid ...T) func(string) (T, error) {
	return func(s string) (T, error) { return text.OneOf(kind, s, valid...) }
}

func parseBool(s string) (bool, error) {
	on, err := strconv.ParseBool(strings.TrimSpace(s))
	if err != nil {
		return false, fmt.Errorf("%q is not true or false", s)
	}
	return on, nil
}

func parseJobID(s string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	if array, _, isTask := strings.Cut(s, "_"); isTask {
		return 0, fmt.Errorf("%q names a task, but a job can come after only a whole array, such as %q", s, array)
	}
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not a job id", s)
	}
	return id, nil
}

func parseExecutor(s string) (Executor, error) { return text.OneOf("executor", s, SSH, Tmux, Slurm) }

func parseWorkdir(s string) (Workdir, error) { return text.OneOf("workdir", s, Copy, Shared, Scratch) }

func parseNonEmpty(s string) (string, error) {
	if s == "" || strings.Contains(s, "\x00") {
		return "", errors.New("it is empty, or holds a NUL byte")
	}
	return s, nil
}

func parseGlob(s string) (string, error) {
	if !doublestar.ValidatePattern(s) {
		return "", fmt.Errorf("%q is not a valid pattern", s)
	}
	return parseNonEmpty(s)
}

func parseTaskList(s string) (string, error) {
	_, _, err := array.Parse(s)
	return s, err
}

func parseToggle(s string) (Toggle, error) {
	on, err := parseBool(s)
	if on {
		return On, err
	}
	return Off, err
}

func parseSubdirectory(s string) (string, error) {
	if dir := filepath.Clean(s); filepath.IsLocal(dir) && dir != "." {
		return parseNonEmpty(dir)
	}
	return "", fmt.Errorf("%q is not a directory below the one in which the job starts; give one such as ckpt", s)
}

// parsePython takes a boolean, or the name of a file.
func parsePython(s string) (string, error) {
	switch on, err := parseBool(s); {
	case err != nil:
		return s, python.File(s).Check()
	case on:
		return FindPython, nil
	}
	return "", nil
}

var registryName = text.NewPattern(`^[A-Za-z0-9][\w.:/@-]*$`)

// parseImage takes a path, a name in a registry, or "none" to undo a job type's.
func parseImage(s string) (string, error) {
	switch scheme, name, isURL := strings.Cut(s, "://"); {
	case strings.EqualFold(s, "none"):
		return "", nil
	case !isURL:
		return parseNonEmpty(s)
	case !strings.EqualFold(scheme, "docker") || !registryName().MatchString(name):
		return "", fmt.Errorf("%q is not an image; give a .sif file, a directory, or a name such as docker://debian:12", s)
	default:
		return container.RegistryPrefix + name, nil
	}
}
