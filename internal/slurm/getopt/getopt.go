// Package getopt parses a command line as GNU's getopt_long does, which is what Slurm's commands use.
package getopt

import (
	"fmt"
	"slices"
	"strings"
)

// Argument says whether an option takes a value.
type Argument int

// An optional value must be attached, as in --nice=5.
const (
	None Argument = iota
	Required
	Optional
)

// Spec describes a command's options.
type Spec struct {
	Long  map[string]Argument
	Short map[byte]string
	// Newer lists the options that an abbreviation means only if it can mean no other.
	Newer []string
	// Aliases maps other spellings of long options to their names.
	Aliases map[string]string
	// Lenient lets a long option that takes no value be given one.
	Lenient bool
}

// NewSpec reads a list of options, each written as "name" or "name/n", followed by "=" if it needs a value or by "?" if it
// may have one. "name|other" gives a second spelling.
func NewSpec(list string) Spec {
	s := Spec{Long: map[string]Argument{}, Short: map[byte]string{}, Aliases: map[string]string{}}
	for entry := range strings.FieldsSeq(list) {
		argument := map[byte]Argument{'=': Required, '?': Optional}[entry[len(entry)-1]]
		names, short, _ := strings.Cut(strings.TrimRight(entry, "=?"), "/")
		name, _, _ := strings.Cut(names, "|")
		for spelling := range strings.SplitSeq(names, "|") {
			s.Long[spelling], s.Aliases[spelling] = argument, name
		}
		for _, letter := range []byte(short) {
			s.Short[letter] = name
		}
	}
	return s
}

// Option is one option of a command line, by its long name.
type Option struct {
	Name, Value string
	// Index is that of the argument that names it.
	Index int
}

// Error is a fault in a command line. Its message is getopt's.
type Error struct {
	message string
	// Index is that of the argument at fault, and Name is the option's long name as far as that is known.
	Index int
	Name  string
	// Candidates lists what an ambiguous abbreviation could mean. NoValue is set if the option lacks its value.
	Candidates []string
	NoValue    bool
}

func (e *Error) Error() string { return e.message }

// Parse returns the options and the other arguments. Unless permute is set, the first of those ends the options.
func (s Spec) Parse(args []string, permute bool) (options []Option, operands []string, err error) {
	for i := 0; i < len(args); i++ {
		arg, next := args[i], args[i+1:]
		var found []Option
		var usedNext bool
		var fault *Error
		switch {
		case arg == "--":
			return options, append(operands, next...), nil
		case strings.HasPrefix(arg, "--"):
			found, usedNext, fault = s.parseLong(arg, next)
		case len(arg) > 1 && arg[0] == '-':
			found, usedNext, fault = s.parseShort(arg, next)
		case permute:
			operands = append(operands, arg)
		default:
			return options, args[i:], nil
		}
		if fault != nil {
			fault.Index = i
			return nil, nil, fault
		}
		for _, option := range found {
			option.Index = i
			options = append(options, option)
		}
		if usedNext {
			i++
		}
	}
	return options, operands, nil
}

func (s Spec) parseLong(arg string, next []string) (found []Option, usedNext bool, fault *Error) {
	typed, value, attached := strings.Cut(arg[2:], "=")
	names := s.expand(typed)
	switch {
	case len(names) == 0:
		return nil, false, &Error{message: fmt.Sprintf("unrecognized option '%s'", arg), Name: typed}
	case len(names) > 1:
		message := fmt.Sprintf("option '%s' is ambiguous; possibilities: '--%s'", arg, strings.Join(names, "' '--"))
		return nil, false, &Error{message: message, Name: typed, Candidates: names}
	case attached && s.Long[names[0]] == None && !s.Lenient:
		return nil, false, &Error{message: fmt.Sprintf("option '--%s' doesn't allow an argument", names[0]), Name: names[0]}
	case attached || s.Long[names[0]] != Required:
		return []Option{{Name: names[0], Value: value}}, false, nil
	case len(next) == 0:
		return nil, false, &Error{
			message: fmt.Sprintf("option '--%s' requires an argument", names[0]), Name: names[0], NoValue: true,
		}
	}
	return []Option{{Name: names[0], Value: next[0]}}, true, nil
}

// expand lists the options that a word names or abbreviates.
func (s Spec) expand(typed string) (names []string) {
	if name, exact := s.Aliases[typed]; exact {
		return []string{name}
	}
	for spelling, name := range s.Aliases {
		if strings.HasPrefix(spelling, typed) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	isNewer := func(name string) bool { return slices.Contains(s.Newer, name) }
	if older := slices.DeleteFunc(slices.Clone(names), isNewer); len(older) > 0 {
		return older
	}
	return names
}

func (s Spec) parseShort(arg string, next []string) (found []Option, usedNext bool, fault *Error) {
	for i := 1; i < len(arg); i++ {
		name, rest := s.Short[arg[i]], arg[i+1:]
		switch {
		case name == "":
			return nil, false, &Error{message: fmt.Sprintf("invalid option -- '%c'", arg[i])}
		case s.Long[name] == None:
			found = append(found, Option{Name: name})
		case rest != "" || s.Long[name] == Optional:
			return append(found, Option{Name: name, Value: rest}), false, nil
		case len(next) == 0:
			return nil, false, &Error{
				message: fmt.Sprintf("option requires an argument -- '%c'", arg[i]), Name: name, NoValue: true,
			}
		default:
			return append(found, Option{Name: name, Value: next[0]}), true, nil
		}
	}
	return found, false, nil
}
