package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
	"hecate/route"
)

// MaxSize is the largest script, in bytes.
const MaxSize = 4 << 20

// Script is what a script asks for.
type Script struct {
	// Batch is set if it is meant for Slurm. Otherwise it is a plain script.
	Batch bool
	// Interpreter is the command that runs it.
	Interpreter []string
	// Text is the script as it is to be run, with no BOM or CRLF.
	Text []byte
	// Settings are its directives, as hecate's flags.
	Settings []route.Setting
	Slurm    Slurm
	Chdir    string
	// Impossible says what it asks for that no node can give, or is empty.
	Impossible string
	Notices    []string

	propagate string
	given     map[string]Directive // the last of each name
}

// Is reports whether a file that begins so is a script.
func Is(head []byte) bool {
	decoded, _ := text.Decode(head)
	return strings.HasPrefix(string(decoded), "#!") || strings.Contains("\n"+string(decoded), "\n#SBATCH")
}

// overrides are the variables by which Slurm lets a submitter beat a directive.
var overrides = map[string]string{
	"SBATCH_JOB_NAME": "job-name", "SBATCH_ACCOUNT": "account", "SBATCH_ARRAY_INX": "array", "SBATCH_CONSTRAINT": "constraint",
	"SBATCH_TIMELIMIT": "time", "SBATCH_MEM_PER_NODE": "mem", "SBATCH_GRES": "gres", "SBATCH_GPUS": "gpus",
	"SBATCH_EXPORT": "export", "SBATCH_OUTPUT": "output", "SBATCH_ERROR": "error",
}

// Parse reads a script. env beats its directives, and flags beat both.
func Parse(data []byte, env environ.Env, flags []Directive) (*Script, error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	s := &Script{Text: decoded, Interpreter: interpreter(string(decoded)), given: map[string]Directive{}}
	words, err := s.words(string(decoded))
	if err != nil {
		return nil, err
	}
	all, err := directives(words)
	if err != nil {
		return nil, err
	}
	if s.Batch = s.Batch || len(flags) > 0; !s.Batch {
		return s, nil
	}
	for _, variable := range slices.Sorted(maps.Keys(overrides)) {
		if value, set := env.Lookup(variable); set {
			all = append(all, Directive{Name: overrides[variable], Value: value})
		}
	}
	for _, d := range append(all, flags...) {
		s.given[d.Name] = d
	}
	return s, s.translate()
}

func interpreter(script string) []string {
	first, _, _ := strings.Cut(strings.TrimLeft(script, "\n"), "\n")
	line, named := strings.CutPrefix(first, "#!")
	words := strings.Fields(line)
	switch {
	case !named || len(words) == 0:
		return []string{"bash"}
	case len(words) == 1:
		return words
	}
	return []string{words[0], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), words[0]))} // one argument, as on Linux
}

func (s *Script) notice(line int, format string, args ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
}

// take handles a directive, if it was given.
func (s *Script) take(name string, handle func(value string) error) error {
	d, ok := s.given[name]
	if !ok {
		return nil
	}
	delete(s.given, name)
	err := handle(d.Value)
	if err != nil && d.Line > 0 {
		return fmt.Errorf("line %d: --%s: %w", d.Line, name, err)
	} else if err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	return nil
}

// set adds a flag, checking it at once so that an error has the directive's line.
func (s *Script) set(key route.Key, value string) error {
	setting := route.Setting{Key: key, Value: value}
	s.Settings = append(s.Settings, setting)
	_, err := route.Options{}.With(setting)
	return errors.Unwrap(err)
}

func (s *Script) as(key route.Key) func(string) error {
	return func(value string) error {
		if value == "" {
			return nil
		}
		return s.set(key, value)
	}
}

func store(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func (s *Script) refuse(format string, args ...any) error {
	s.Impossible = cmp.Or(s.Impossible, "the script "+fmt.Sprintf(format, args...))
	return nil
}

// needCluster is refuse for what Slurm itself can do.
func (s *Script) needCluster(format string, args ...any) error {
	s.Slurm.NeedsCluster = cmp.Or(s.Slurm.NeedsCluster, "the script "+fmt.Sprintf(format, args...))
	return nil
}

func (s *Script) translate() error {
	s.Slurm.Inherit = true
	s.keep()
	err := cmp.Or(
		s.takeVerbatim(),
		s.take("output", store(&s.Slurm.Output)), s.take("error", store(&s.Slurm.Error)), s.take("chdir", store(&s.Chdir)),
		s.take("open-mode", func(mode string) (err error) {
			mode, err = text.OneOf("mode", mode, "append", "truncate")
			s.Slurm.Append = mode == "append"
			return err
		}),
		s.take("propagate", store(&s.propagate)),
		s.take("time", s.time), s.take("export", s.export), s.take("dependency", s.dependency), s.take("constraint", s.constraint),
		s.take("nodes", s.nodes), s.take("nodelist", s.nodelist), s.take("exclude", s.exclude), s.resources(),
	)
	// Ignoring these would change what happens.
	for _, name := range []string{"input", "container", "container-id", "nodefile", "test-only", "clusters"} {
		_ = s.take(name, func(string) error { return s.refuse("asks for --%s, which hecate cannot honour", name) })
	}
	for _, name := range []string{"begin", "hold"} {
		_ = s.take(name, func(string) error { return s.needCluster("asks for --%s", name) })
	}
	delete(s.given, "parsable")
	if left := slices.Sorted(maps.Keys(s.given)); len(left) > 0 {
		s.Notices = append(s.Notices, "ignored, unless it goes to a Slurm cluster: --"+strings.Join(left, ", --"))
	}
	return err
}

// takeVerbatim handles the directives whose values are those of a job option.
func (s *Script) takeVerbatim() error {
	for _, option := range route.AllOptions() {
		if !option.Sbatch.Verbatim {
			continue
		}
		if err := s.take(option.Sbatch.Name, s.as(option.Key)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Script) nodes(value string) error {
	least, _, _ := strings.Cut(value, "-")
	n, err := count(least)
	if s.Slurm.Nodes = n; n > 1 {
		return s.needCluster("asks for %d nodes", n)
	}
	return err
}

func (s *Script) nodelist(value string) error {
	names, err := text.Expand(value)
	if err != nil {
		return err
	} else if len(names) > 1 { // to Slurm that is all of them, not any
		s.Slurm.Nodes = max(s.Slurm.Nodes, len(names))
		return s.needCluster("asks for all of %s", text.List(names, 4))
	}
	return s.set("node", names[0])
}

func (s *Script) exclude(value string) error {
	names, err := text.Expand(value)
	if err != nil {
		return err
	}
	return s.set("exclude", strings.Join(names, ","))
}

func (s *Script) constraint(value string) error {
	if strings.ContainsAny(value, "|*[(") {
		return s.needCluster("asks for the constraint %s, which is not just tags joined by &", value)
	}
	return s.as("needs")(strings.ReplaceAll(value, "&", ","))
}

func (s *Script) export(value string) error {
	var variables []string
	s.Slurm.Inherit, variables = ParseExport(value)
	for _, variable := range variables {
		if err := s.set("env", variable); err != nil {
			return err
		}
	}
	return nil
}

// ParseExport reads the value of --export: whether it has ALL, and the variables that it lists, as NAME or NAME=VALUE.
func ParseExport(value string) (all bool, variables []string) {
	for item := range strings.SplitSeq(value, ",") {
		switch strings.ToUpper(item) {
		case "ALL":
			all = true
		case "NONE", "NIL", "":
		default:
			variables = append(variables, item)
		}
	}
	return all, variables
}

// Propagates reports whether the script takes a resource limit, such as STACK, from its submitter.
func (s *Script) Propagates(limit string) bool {
	names := strings.Split(strings.ToUpper(cmp.Or(s.propagate, "ALL")), ",")
	return slices.Contains(names, "ALL") || slices.Contains(names, limit)
}

func (s *Script) dependency(value string) error {
	kinds := map[string]route.Key{"afterok": "after", "afterany": "after_any", "afternotok": "after_fail", "aftercorr": "after_each"}
	for part := range strings.SplitSeq(value, ",") {
		kind, ids, _ := strings.Cut(part, ":")
		if _, err := strconv.Atoi(part); err == nil {
			kind, ids = "afterany", part
		}
		switch key := kinds[strings.ToLower(kind)]; {
		case part == "":
		case strings.Contains(part, "?") || kind == "after" || kind == "singleton":
			return s.refuse("asks for the dependency %s, and hecate takes only afterok, afterany, afternotok and aftercorr", value)
		case key == "":
			return text.Unknown("dependency", kind, slices.Collect(maps.Keys(kinds)))
		default:
			if err := s.set(key, strings.ReplaceAll(ids, ":", ",")); err != nil {
				return err
			}
		}
	}
	return nil
}
