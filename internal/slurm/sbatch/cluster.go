package sbatch

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/route"
)

// notPassed lists the directives that are not passed to a cluster as written. Either hecate implements them itself,
// or they are rebuilt from the job's options.
var notPassed = strings.Fields(`array chdir dependency error export export-file get-user-env job-name no-requeue
	open-mode output parsable quiet requeue time verbose wait kill-on-invalid-dep begin hold`)

// saveClusterDirectives records the directives to pass to a cluster. It must run before any directive is taken.
func (s *Script) saveClusterDirectives() {
	for _, name := range slices.Sorted(maps.Keys(s.pending)) {
		if !slices.Contains(notPassed, name) {
			s.Slurm.Directives = append(s.Slurm.Directives, Directive{Name: name, Value: s.pending[name].Value})
		}
	}
}

// Spans reports whether Slurm may spread the script's tasks over several nodes.
func (s *Slurm) Spans() bool { return s != nil && (s.Nodes > 1 || s.Tasks > 1 && s.Nodes == 0) }

// Partition is the name by which Slurm's commands know the swarm, both as a cluster and as its only partition.
const Partition = "hecate"

// Partition returns the partition of a cluster that the script asks for, or "".
func (s *Slurm) Partition() string {
	if name := s.Value("partition"); name != Partition {
		return name
	}
	return ""
}

// Value returns the value of one of Directives, or "". s may be nil.
func (s *Slurm) Value(name string) string {
	if s == nil {
		return ""
	}
	if i := slices.IndexFunc(s.Directives, func(d Directive) bool { return d.Name == name }); i >= 0 {
		return s.Directives[i].Value
	}
	return ""
}

// Options returns the sbatch options that submit a job to a cluster. sbatch uses the last value of an option, so they
// come in rising order of precedence: the table's entry for the cluster, the script's directives, then the job's flags.
//
// script is nil for a job that is not a batch script. isOwn reports whether a name is that of a hecate node; such names
// are removed from node lists, because the cluster does not know them.
func Options(name string, o route.Options, script *Slurm, site route.SlurmEntry, isOwn func(string) bool) []string {
	options := []string{formatOption("job-name", name)}
	addIfSet := func(option, value string) {
		if value != "" {
			options = append(options, formatOption(option, value))
		}
	}
	addIfSet("partition", site.Partition)
	addIfSet("account", cmp.Or(site.Account, o.Account))
	addIfSet("qos", site.QOS)
	options = append(options, site.Options...)
	var shape []string
	switch {
	case script != nil && o.Nodes > 0 && o.Nodes != script.Nodes:
		shape = []string{formatOption("nodes", strconv.Itoa(o.Nodes))}
	case script == nil && o.IsGang():
		shape = gangOptions(o)
	}
	script = cmp.Or(script, &Slurm{})
	changed := script.changedBy(o)
	for _, d := range script.Directives {
		if value, pass := clusterValue(d, o, changed, isOwn); pass {
			options = append(options, formatOption(d.Name, value))
		}
	}
	for _, option := range changed {
		addIfSet(option.Name, option.Format(o))
	}
	if o.Exclusive && !slices.ContainsFunc(script.Directives, func(d Directive) bool { return d.Name == "exclusive" }) {
		options = append(options, "--exclusive")
	}
	return append(options, shape...)
}

// gangOptions asks for a task on each node or, with MPI, for each cpu.
func gangOptions(o route.Options) []string {
	nodes := formatOption("nodes", strconv.Itoa(max(1, o.Nodes)))
	if o.MPI {
		return []string{nodes, formatOption("ntasks-per-node", strconv.Itoa(o.Slots())), "--cpus-per-task=1"}
	}
	return []string{nodes, "--ntasks-per-node=1"}
}

// formatOption returns "--name=value", or "--name" if value is empty.
func formatOption(name, value string) string { return strings.TrimSuffix("--"+name+"="+value, "=") }

// clusterValue returns the value of a directive as the cluster should get it, and whether to pass the directive at all.
func clusterValue(d Directive, o route.Options, changed []route.Sbatch, isOwn func(string) bool) (string, bool) {
	switch d.Name {
	case "nodelist", "exclude":
		names, _ := text.Expand(d.Value)
		value := strings.Join(slices.DeleteFunc(names, isOwn), ",")
		return value, value != ""
	case "partition":
		return d.Value, d.Value != Partition
	case "exclusive":
		return d.Value, o.Exclusive
	case "signal": // the keeper sends it, if it knows the time limit
		return d.Value, o.Time == 0
	case "tres-per-task":
		value := withoutReplaced(d.Value, changed)
		return value, value != ""
	case "account":
		if strings.EqualFold(d.Value, o.Account) { // keep the script's letter case
			return d.Value, true
		}
		return cmp.Or(o.Account, d.Value), true
	}
	return d.Value, !replaces(changed, d.Name)
}

// changedBy returns the sbatch options whose value in o differs from what the saved directives already request.
func (s *Slurm) changedBy(o route.Options) (changed []route.Sbatch) {
	requested := route.Options{CPUs: s.CPUs, Memory: s.Memory, GPUs: s.GPUs}
	for _, option := range route.AllOptions() {
		if format := option.Sbatch.Format; format != nil && format(o) != format(requested) {
			changed = append(changed, option.Sbatch)
		}
	}
	return changed
}

// replaces reports whether one of the changed options supersedes a directive.
func replaces(changed []route.Sbatch, directive string) bool {
	return slices.ContainsFunc(changed, func(o route.Sbatch) bool { return slices.Contains(o.Replaces, directive) })
}

// withoutReplaced removes from a --tres-per-task list the resources that a flag has replaced.
func withoutReplaced(list string, changed []route.Sbatch) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(resource string) bool {
		name := tresName(resource)
		return name == "cpu" && replaces(changed, "cpus-per-task") || name == "gpu" && replaces(changed, "gpus-per-task")
	}), ",")
}
