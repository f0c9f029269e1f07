// Package sbatch reads a batch script as Slurm does, and says what it asks of hecate. It is pure.
package sbatch

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// word is one word of a directive.
type word struct {
	text string
	line int
}

var lookalike = text.NewPattern(`(?i)^\s*#\s*SBATCH\s+-`)

// words returns the words of the directives that count, and warns of lines that Slurm would silently pass over.
func (s *Script) words(script string) (all []word, err error) {
	number, commandAt := 0, 0
	for line := range strings.Lines(script) {
		number++
		rest, isDirective := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#SBATCH")
		switch trimmed := strings.TrimSpace(line); {
		case isDirective && commandAt > 0:
			s.notice(number, "this directive is ignored, as Slurm would ignore it: it comes after the command on line %d", commandAt)
		case isDirective:
			s.Batch = true
			split, err := splitWords(rest)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			for _, w := range split {
				all = append(all, word{w, number})
			}
		case lookalike().MatchString(line) && !strings.HasPrefix(trimmed, "# "): // "# SBATCH" is how one is turned off
			s.Batch = true
			s.notice(number, "this line is ignored, as Slurm would ignore it: a directive begins with #SBATCH, in capitals and unindented")
		case commandAt == 0 && (strings.HasPrefix(line, "#PBS ") || strings.HasPrefix(line, "#BSUB ")):
			s.notice(number, "this line is ignored: hecate reads only #SBATCH directives")
		case commandAt == 0 && trimmed != "" && trimmed[0] != '#':
			commandAt = number
		}
	}
	return all, nil
}

// splitWords follows sbatch, not a shell: nothing is expanded, # starts a comment
// even within a word, and a backslash does not protect a space.
func splitWords(line string) (words []string, err error) {
	var current []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			if line[i+1] != ' ' || quote != 0 {
				i++
				current, inWord = append(current, line[i]), true
			}
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case c == quote:
			quote = 0
		case quote != 0 || c != ' ' && c != '\t':
			current, inWord = append(current, c), true
		case inWord:
			words, current, inWord = append(words, string(current)), nil, false
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed", quote)
	}
	if inWord {
		words = append(words, string(current))
	}
	return words, nil
}

// Directive is one option, by its long name.
type Directive struct {
	Name  string `cbor:"Name"`
	Value string `cbor:"Value"`
	// Line is zero for one that is not from the script.
	Line int `cbor:"Line"`
}

var (
	shortNames = map[byte]string{
		'A': "account", 'a': "array", 'b': "begin", 'B': "extra-node-info", 'c': "cpus-per-task", 'C': "constraint", 'd': "dependency",
		'D': "chdir", 'e': "error", 'F': "nodefile", 'G': "gpus", 'H': "hold", 'i': "input", 'J': "job-name", 'k': "no-kill", 'L': "licenses",
		'm': "distribution", 'M': "clusters", 'n': "ntasks", 'N': "nodes", 'o': "output", 'O': "overcommit", 'p': "partition", 'q': "qos",
		'Q': "quiet", 's': "oversubscribe", 'S': "core-spec", 't': "time", 'v': "verbose", 'w': "nodelist", 'W': "wait", 'x': "exclude",
	}
	// switches take no value, unless it follows "=".
	switches = strings.Fields(`contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue overcommit oversubscribe parsable
		propagate quiet reboot requeue spread-job test-only use-min-nodes verbose wait`)
	valued = strings.Fields(`account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters comment constraint container core-spec
		cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution error exclude export export-file
		extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input job-name
		kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes
		ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output partition power prefer priority profile qos
		reservation signal sockets-per-node switches tasks-per-node thread-spec threads-per-core time time-min tmp uid wait-all-nodes wckey`)
	// These came with Slurm 23 to 25.
	newerSwitches = strings.Fields(`consolidate-segments oom-kill-step resv-ports spread-segments stepmgr`)
	newerValued   = strings.Fields(`container-id container-type extra resources segment tres-bind tres-per-task`)
)

// directives reads words as getopt does. A value may be on the next line.
func directives(words []word) (all []Directive, err error) {
	for ; len(words) > 0; words = words[1:] {
		d, hasValue, err := option(words[0].text)
		d.Line = words[0].line
		if err == nil && !hasValue && !slices.Contains(switches, d.Name) && !slices.Contains(newerSwitches, d.Name) {
			if words = words[1:]; len(words) == 0 {
				return nil, fmt.Errorf("line %d: --%s needs a value", d.Line, d.Name)
			}
			d.Value = words[0].text
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", d.Line, err)
		}
		all = append(all, d)
	}
	return all, nil
}

func option(w string) (d Directive, hasValue bool, err error) {
	long, isLong := strings.CutPrefix(w, "--")
	if !isLong {
		if len(w) < 2 || w[0] != '-' || shortNames[w[1]] == "" {
			return d, false, fmt.Errorf("%q is not an option; a value with spaces goes in quotes", w)
		}
		return Directive{Name: shortNames[w[1]], Value: w[2:]}, len(w) > 2, nil
	}
	d.Name, d.Value, hasValue = strings.Cut(long, "=")
	names := slices.Concat(switches, valued, newerSwitches, newerValued)
	matches := withPrefix(slices.Concat(switches, valued), d.Name)
	if len(matches) == 0 { // so a newer option makes no abbreviation of an older one ambiguous
		matches = withPrefix(names, d.Name)
	}
	switch {
	case slices.Contains(names, d.Name):
	case len(matches) == 1:
		d.Name = matches[0]
	case len(matches) == 0:
		err = text.Unknown("option", d.Name, names)
	default:
		err = fmt.Errorf("--%s could be %s", d.Name, text.List(matches, 4))
	}
	return d, hasValue, err
}

func withPrefix(names []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}
