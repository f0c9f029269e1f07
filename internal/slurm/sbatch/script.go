// Package sbatch parses a batch script as Slurm does, and translates its directives into hecate's job options. It also
// builds the variables and file names that the script expects, and the sbatch options for a cluster. It does no I/O.
package sbatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
	"hecate/route"
)

// MaxSize is the size limit for a script, in bytes.
const MaxSize = 4 << 20

// Script is a parsed script.
type Script struct {
	// Batch is set if the script is meant for Slurm, and unset for a plain script.
	Batch bool
	// Interpreter is the command that runs the script.
	Interpreter []string
	// Text is the script to run, with any BOM removed and CRLF converted.
	Text []byte
	// Settings holds the directives, translated into hecate's job options.
	Settings []route.Setting
	Slurm    Slurm
	// Chdir is the value of --chdir.
	Chdir string
	// Impossible describes a directive that hecate cannot honour on any node, or is empty.
	Impossible string
	// Singleton is set if the job must wait for all earlier ones of the same name.
	Singleton bool
	// Conduct holds the options that tell sbatch itself what to do, such as "wait". Only ParseForSbatch fills it in.
	Conduct map[string]bool
	// Notices are warnings for the user.
	Notices []string

	// propagate is the value of --propagate.
	propagate string
	// pending holds the directives that have not been translated yet, by name. The last of each name wins.
	pending map[string]Directive
}

// Is reports whether a file that starts with head is a script.
func Is(head []byte) bool {
	decoded, _ := text.Decode(head)
	return strings.HasPrefix(string(decoded), "#!") || strings.Contains("\n"+string(decoded), "\n#SBATCH")
}

// overrides maps environment variables to the directives that they override.
var overrides = map[string]string{
	"SBATCH_JOB_NAME": "job-name", "SBATCH_ACCOUNT": "account", "SBATCH_ARRAY_INX": "array",
	"SBATCH_CONSTRAINT": "constraint", "SBATCH_TIMELIMIT": "time", "SBATCH_MEM_PER_NODE": "mem",
	"SBATCH_GRES": "gres", "SBATCH_GPUS": "gpus", "SBATCH_EXPORT": "export",
	"SBATCH_OUTPUT": "output", "SBATCH_ERROR": "error", "SBATCH_PARTITION": "partition", "SBATCH_QOS": "qos",
	"SBATCH_MEM_PER_CPU": "mem-per-cpu", "SBATCH_OPEN_MODE": "open-mode", "SBATCH_SIGNAL": "signal",
	"SBATCH_GPUS_PER_NODE": "gpus-per-node", "SBATCH_EXCLUSIVE": "exclusive", "SBATCH_WAIT": "wait",
}

// excludes lists, for some flags, the other directives that they replace.
var excludes = map[string][]string{
	"mem": {"mem-per-cpu", "mem-per-gpu"}, "mem-per-cpu": {"mem", "mem-per-gpu"}, "mem-per-gpu": {"mem", "mem-per-cpu"},
	"requeue": {"no-requeue"},
}

// Parse parses a script. SBATCH_* variables in env override its directives, and flags override both.
func Parse(data []byte, env environ.Env, flags []Directive) (*Script, error) {
	return parse(data, env, flags, false)
}

// ParseForSbatch is Parse for hecate's own sbatch, to which every script is a batch script.
func ParseForSbatch(data []byte, env environ.Env, flags []Directive) (*Script, error) {
	return parse(data, env, flags, true)
}

func parse(data []byte, env environ.Env, flags []Directive, forSbatch bool) (*Script, error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	s := &Script{Text: decoded, Interpreter: interpreter(string(decoded)), pending: map[string]Directive{}}
	words, err := s.scan(string(decoded))
	if err != nil {
		return nil, err
	}
	all, err := parseDirectives(words)
	if err != nil {
		return nil, err
	}
	s.Batch = s.Batch || len(flags) > 0 || forSbatch
	if !s.Batch {
		return s, nil
	}
	for _, variable := range slices.Sorted(maps.Keys(overrides)) {
		if value, set := env.Lookup(variable); set {
			all = append(all, Directive{Name: overrides[variable], Value: value})
		}
	}
	for _, d := range append(all, flags...) {
		s.pending[d.Name] = d
		for _, other := range excludes[d.Name] {
			if d.Line == 0 && s.pending[other].Line > 0 {
				delete(s.pending, other)
			}
		}
	}
	if s.Slurm.FromSbatch = forSbatch; forSbatch {
		s.Conduct = map[string]bool{}
		for _, name := range []string{"parsable", "quiet", "test-only", "verbose", "wait"} {
			_, s.Conduct[name] = s.take(name)
		}
	}
	return s, s.translate()
}

// interpreter returns the command in the script's #! line, or bash if there is none.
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
	// As on Linux, everything after the program is a single argument.
	argument := strings.TrimPrefix(strings.TrimSpace(line), words[0])
	return []string{words[0], strings.TrimSpace(argument)}
}

// Propagates reports whether the script inherits a resource limit, such as STACK, from its submitter.
func (s *Script) Propagates(limit string) bool {
	names := strings.Split(strings.ToUpper(cmp.Or(s.propagate, "ALL")), ",")
	return slices.Contains(names, "ALL") || slices.Contains(names, limit)
}
