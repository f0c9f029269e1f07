package sbatch

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// Directive is one sbatch option.
type Directive struct {
	// Name is the option's long name, without dashes.
	Name  string `cbor:"Name"`
	Value string `cbor:"Value"`
	// Line is the line in the script, or zero for an option from a flag or a variable.
	Line int `cbor:"Line"`
}

var (
	shortNames = map[byte]string{
		'A': "account", 'a': "array", 'b': "begin", 'B': "extra-node-info", 'c': "cpus-per-task", 'C': "constraint",
		'd': "dependency", 'D': "chdir", 'e': "error", 'F': "nodefile", 'G': "gpus", 'H': "hold", 'i': "input",
		'J': "job-name", 'k': "no-kill", 'L': "licenses", 'm': "distribution", 'M': "clusters", 'n': "ntasks",
		'N': "nodes", 'o': "output", 'O': "overcommit", 'p': "partition", 'q': "qos", 'Q': "quiet",
		's': "oversubscribe", 'S': "core-spec", 't': "time", 'v': "verbose", 'w': "nodelist", 'W': "wait",
		'x': "exclude",
	}
	// switches take no value, except after "=".
	switches = strings.Fields(`
		contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue overcommit oversubscribe
		parsable propagate quiet reboot requeue spread-job test-only use-min-nodes verbose wait`)
	// valued options need a value.
	valued = strings.Fields(`
		account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters comment constraint
		container core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot
		dependency distribution error exclude export export-file extra-node-info gid gpu-bind gpu-freq gpus
		gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input job-name kill-on-invalid-dep
		licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network nodefile
		nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode
		output partition power prefer priority profile qos reservation signal sockets-per-node switches
		tasks-per-node thread-spec threads-per-core time time-min tmp uid wait-all-nodes wckey`)
	// The newer options were added in Slurm 23 to 25.
	newerSwitches = strings.Fields(`consolidate-segments oom-kill-step resv-ports spread-segments stepmgr`)
	newerValued   = strings.Fields(`container-id container-type extra resources segment tres-bind tres-per-task`)
)

// parseDirectives parses words as getopt_long does. An option's value may be on the next line.
func parseDirectives(words []word) ([]Directive, error) {
	var all []Directive
	for ; len(words) > 0; words = words[1:] {
		d, hasValue, err := parseOption(words[0].text)
		d.Line = words[0].line
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", d.Line, err)
		}
		if !hasValue && !slices.Contains(switches, d.Name) && !slices.Contains(newerSwitches, d.Name) {
			words = words[1:]
			if len(words) == 0 {
				return nil, fmt.Errorf("line %d: --%s needs a value", d.Line, d.Name)
			}
			d.Value = words[0].text
		}
		all = append(all, d)
	}
	return all, nil
}

// parseOption parses one word, such as "-c4", "--time" or "--time=5". hasValue is set if the word includes a value.
// For an unknown long option, d and hasValue are still filled in.
func parseOption(arg string) (d Directive, hasValue bool, err error) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		d.Name, d.Value, hasValue = strings.Cut(long, "=")
		d.Name, err = expandName(d.Name)
		return d, hasValue, err
	}
	if len(arg) < 2 || arg[0] != '-' || shortNames[arg[1]] == "" {
		return d, false, fmt.Errorf("%q is not an option; a value with spaces goes in quotes", arg)
	}
	return Directive{Name: shortNames[arg[1]], Value: arg[2:]}, len(arg) > 2, nil
}

// expandName returns the long option that name equals or abbreviates. With an error, it returns name unchanged.
func expandName(name string) (string, error) {
	older := slices.Concat(switches, valued)
	all := slices.Concat(older, newerSwitches, newerValued)
	if slices.Contains(all, name) {
		return name, nil
	}
	// Older options are tried first, so that an abbreviation that worked in an older Slurm stays unambiguous.
	matches := withPrefix(older, name)
	if len(matches) == 0 {
		matches = withPrefix(all, name)
	}
	switch len(matches) {
	case 0:
		return name, text.Unknown("option", name, all)
	case 1:
		return matches[0], nil
	}
	return name, fmt.Errorf("--%s could be %s", name, text.List(matches, 4))
}

func withPrefix(names []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}
