package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/route"
)

// handler translates the value of one directive.
type handler struct {
	name   string
	handle func(value string) error
}

// translate turns the pending directives into job options.
func (s *Script) translate() error {
	s.Slurm.Inherit = true
	s.saveClusterDirectives()
	if err := s.apply(s.handlers()); err != nil {
		return err
	}
	if err := s.translateResources(); err != nil {
		return err
	}
	s.reportUntranslated()
	return nil
}

// handlers lists the handlers of all directives but those for cpus, GPUs and memory.
func (s *Script) handlers() (all []handler) {
	for _, option := range route.AllOptions() {
		if option.Sbatch.Verbatim {
			all = append(all, handler{option.Sbatch.Name, s.asOption(option.Key)})
		}
	}
	return append(all, []handler{
		{"output", storeString(&s.Slurm.Output)},
		{"error", storeString(&s.Slurm.Error)},
		{"chdir", storeString(&s.Chdir)},
		{"open-mode", s.openMode},
		{"propagate", storeString(&s.propagate)},
		{"time", s.time},
		{"export", s.export},
		{"dependency", s.dependency},
		{"constraint", s.constraint},
		{"nodes", s.nodes},
		{"nodelist", s.nodelist},
		{"exclude", s.exclude},
		{"hold", func(string) error { return s.set("hold", "true") }},
		{"begin", s.begin},
		{"exclusive", func(string) error { return s.set("exclusive", "true") }},
		{"no-requeue", func(string) error { s.Slurm.NoRequeue = true; return nil }},
	}...)
}

// apply runs, in order, the handlers whose directives are pending. It stops at the first error.
func (s *Script) apply(handlers []handler) error {
	for _, h := range handlers {
		d, ok := s.take(h.name)
		if !ok {
			continue
		}
		if err := h.handle(d.Value); err != nil {
			return &Error{Line: d.Line, Directive: d, cause: err}
		}
	}
	return nil
}

// take removes a directive from those pending, and reports whether it was there.
func (s *Script) take(name string) (Directive, bool) {
	d, ok := s.pending[name]
	delete(s.pending, name)
	return d, ok
}

// reportUntranslated deals with the directives that have no handler. Those that change what the job does reject it.
// The rest get a notice.
func (s *Script) reportUntranslated() {
	for _, name := range []string{"input", "container", "container-id", "nodefile", "test-only", "clusters"} {
		if _, ok := s.take(name); ok {
			s.reject("asks for --%s, which hecate cannot honour", name)
		}
	}

	for _, name := range []string{"parsable", "comment", "requeue"} { // these ask for what hecate does anyway
		delete(s.pending, name)
	}
	if s.pending["partition"].Value == Partition {
		delete(s.pending, "partition")
	}
	if names := slices.Sorted(maps.Keys(s.pending)); len(names) > 0 {
		s.Notices = append(s.Notices, "ignored, unless it goes to a Slurm cluster: --"+strings.Join(names, ", --"))
	}
}

// linePrefix returns "line N: ", or "" for a directive that is not from the script.
func linePrefix(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf("line %d: ", line)
}

func (s *Script) notice(line int, format string, args ...any) {
	s.Notices = append(s.Notices, linePrefix(line)+fmt.Sprintf(format, args...))
}

// reject records why no node can run the script. Only the first reason is kept.
func (s *Script) reject(format string, args ...any) {
	s.Impossible = cmp.Or(s.Impossible, "the script "+fmt.Sprintf(format, args...))
}

// requireCluster records why only a Slurm cluster can run the script. Only the first reason is kept.
func (s *Script) requireCluster(format string, args ...any) {
	s.Slurm.NeedsCluster = cmp.Or(s.Slurm.NeedsCluster, "the script "+fmt.Sprintf(format, args...))
}

// set adds a job option. It validates the value now, so that an error can name the directive's line.
func (s *Script) set(key route.Key, value string) error {
	setting := route.Setting{Key: key, Value: value}
	s.Settings = append(s.Settings, setting)
	_, err := route.Options{}.With(setting)
	return errors.Unwrap(err) // drop the name of hecate's option; apply adds the directive's
}

// asOption returns a function that sets a job option to a directive's value, unless the value is empty.
func (s *Script) asOption(key route.Key) func(string) error {
	return func(value string) error {
		if value == "" {
			return nil
		}
		return s.set(key, value)
	}
}

func storeString(into *string) func(string) error {
	return func(value string) error {
		*into = value
		return nil
	}
}

func (s *Script) openMode(value string) error {
	mode, err := text.OneOf("mode", value, "append", "truncate")
	s.Slurm.Append = mode == "append"
	return err
}

func (s *Script) nodes(value string) error {
	minimum, _, _ := strings.Cut(value, "-")
	n, err := parseCount(minimum)
	if err != nil {
		return err
	}
	s.Slurm.Nodes = n
	if n > 1 {
		return s.set("nodes", minimum)
	}
	return nil
}

func (s *Script) nodelist(value string) error {
	names, err := text.Expand(value)
	if err != nil {
		return err
	}
	if len(names) > 1 { // Slurm runs the job on all of these nodes, not on any one of them
		s.Slurm.Nodes = max(s.Slurm.Nodes, len(names))
		s.requireCluster("asks for all of %s", text.List(names, 4))
		return nil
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
		s.requireCluster("asks for the constraint %s, which is not just tags joined by &", value)
		return nil
	}
	return s.asOption("needs")(strings.ReplaceAll(value, "&", ","))
}

// begin leaves the forms of a date that hecate does not read to a cluster.
func (s *Script) begin(value string) error {
	if _, unread := route.ParseBegin(value); unread == nil {
		return s.set("begin", value)
	}
	s.Slurm.Directives = append(s.Slurm.Directives, Directive{Name: "begin", Value: value})
	s.requireCluster("asks for --begin=%s, which only Slurm reads", value)
	return nil
}

var assignedValue = text.NewPattern(`=[^,]*`)

func (s *Script) export(value string) error {
	var variables []string
	s.Slurm.Inherit, variables = ParseExport(value)
	s.Slurm.Export = assignedValue().ReplaceAllString(value, "") // values stay out of a record that clients are shown
	for _, variable := range variables {
		if err := s.set("env", variable); err != nil {
			return err
		}
	}
	return nil
}

// ParseExport parses the value of --export. It returns whether ALL is listed, and the NAME or NAME=VALUE items.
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

// dependencyOptions maps Slurm's dependency types to hecate's options.
var dependencyOptions = map[string]route.Key{
	"afterok": "after", "afterany": "after_any", "afternotok": "after_fail", "aftercorr": "after_each",
}

func (s *Script) dependency(value string) error {
	s.Slurm.Dependency = value
	for part := range strings.SplitSeq(value, ",") {
		kind, ids, _ := strings.Cut(part, ":")
		if _, err := strconv.Atoi(part); err == nil { // a bare job id
			kind, ids = "afterany", part
		}
		key := dependencyOptions[strings.ToLower(kind)]
		switch {
		case part == "":
		case part == "singleton":
			s.Singleton = true
		case strings.Contains(part, "?") || kind == "after":
			s.reject("asks for the dependency %s, and hecate takes only afterok, afterany, afternotok, aftercorr and singleton",
				value)
			return nil
		case key == "":
			return text.Unknown("dependency", kind, slices.Collect(maps.Keys(dependencyOptions)))
		case slices.ContainsFunc(strings.Split(ids, ":"), isTaskID):
			return fmt.Errorf("%s names a task, but a job can come after only a whole array; use $SLURM_ARRAY_JOB_ID", part)
		default:
			if err := s.set(key, strings.ReplaceAll(ids, ":", ",")); err != nil {
				return err
			}
		}
	}
	return nil
}
