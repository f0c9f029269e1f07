package sbatch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

var placeholder = text.NewPattern(`%(\d*)([%AaJjNnstux])`)

// clusterVariables maps the placeholders whose values only the cluster knows to the variables that hold them.
var clusterVariables = map[byte]string{
	'A': "SLURM_ARRAY_JOB_ID", 'j': "SLURM_JOB_ID", 'J': "SLURM_JOB_ID", 'N': "SLURMD_NODENAME",
}

// Files returns the names of a run's output and error files.
func (s Slurm) Files(r Run) (output, errors string) {
	output, errors = s.patterns(len(r.Array) > 0)
	return r.Expand(output), r.Expand(errors)
}

// Globs returns patterns that match the output and error files of every run.
func (s Slurm) Globs(array bool) []string {
	output, errors := s.patterns(array)
	return []string{placeholder().ReplaceAllString(output, "*"), placeholder().ReplaceAllString(errors, "*")}
}

// patterns returns the filename patterns for output and errors, with Slurm's defaults applied.
func (s Slurm) patterns(array bool) (output, errors string) {
	fallback := "slurm-%j.out"
	if array {
		fallback = "slurm-%A_%a.out"
	}
	output = cmp.Or(s.Output, fallback)
	return output, cmp.Or(s.Error, output)
}

// Expand replaces the placeholders in a filename pattern.
func (r Run) Expand(pattern string) string {
	if strings.Contains(pattern, `\`) { // in Slurm, a backslash turns all placeholders off
		return strings.ReplaceAll(pattern, `\`, "")
	}
	numbers := map[byte]int64{'A': r.Job, 'a': r.Task, 'J': r.id(), 'j': r.id(), 'n': int64(r.NodeRank), 't': int64(r.Rank)}
	if len(r.Array) == 0 {
		numbers['a'] = 4294967294 // Slurm's NO_VAL
	}
	names := map[byte]string{'%': "%", 'N': r.Node, 's': cmp.Or(r.Step, "batch"), 'u': r.User, 'x': r.Name}
	return placeholder().ReplaceAllStringFunc(pattern, func(found string) string {
		letter := found[len(found)-1]
		if variable, ok := clusterVariables[letter]; ok && r.OnCluster {
			return "${" + variable + "}"
		}
		if n, ok := numbers[letter]; ok {
			width, _ := strconv.Atoi(found[1 : len(found)-1])
			if letter == 'J' && r.Step != "" {
				return fmt.Sprintf("%0*d.%s", min(width, 10), n, r.Step)
			}
			return fmt.Sprintf("%0*d", min(width, 10), n)
		}
		return names[letter]
	})
}
