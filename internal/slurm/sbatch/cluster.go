package sbatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hecate/internal/render/text"
	"hecate/route"
)

// notPassed are the directives that hecate carries out itself, also on a cluster, or that the request already stands for.
var notPassed = strings.Fields(`array chdir dependency error export export-file get-user-env job-name no-requeue open-mode output
	parsable quiet requeue time verbose wait kill-on-invalid-dep`)

// keep notes what a cluster is to be given as it stands.
func (s *Script) keep() {
	for _, name := range slices.Sorted(maps.Keys(s.given)) {
		if !slices.Contains(notPassed, name) {
			s.Slurm.Directives = append(s.Slurm.Directives, Directive{Name: name, Value: s.given[name].Value})
		}
	}
}

// Spans reports whether Slurm may spread the script's tasks over several nodes.
func (s *Slurm) Spans() bool { return s != nil && (s.Nodes > 1 || s.Tasks > 1 && s.Nodes == 0) }

// Partition returns the one that the script asks for, or "".
func (s *Slurm) Partition() string {
	if i := slices.IndexFunc(s.Directives, func(d Directive) bool { return d.Name == "partition" }); i >= 0 {
		return s.Directives[i].Value
	}
	return ""
}

// Options returns sbatch's for a job, whose script may be nil. The table's come first, so that a
// script's own directives beat them; those give way to the flags that the job was given besides.
// isOwn tells the names of hecate's nodes, which mean nothing to a cluster.
func Options(name string, o route.Options, script *Slurm, site route.SlurmEntry, isOwn func(string) bool) (options []string) {
	add := func(wanted bool, option, value string) {
		if wanted {
			options = append(options, strings.TrimSuffix("--"+option+"="+value, "="))
		}
	}
	add(true, "job-name", name)
	add(site.Partition != "", "partition", site.Partition)
	add(site.Account+o.Account != "", "account", cmp.Or(site.Account, o.Account))
	add(site.QOS != "", "qos", site.QOS)
	options = append(options, site.Options...)
	if script == nil {
		script = &Slurm{}
	}
	changed := script.changedBy(o)
	for _, d := range script.Directives {
		switch d.Name {
		case "nodelist", "exclude":
			names, _ := text.Expand(d.Value)
			d.Value = strings.Join(slices.DeleteFunc(names, isOwn), ",")
			add(d.Value != "", d.Name, d.Value)
		case "tres-per-task":
			d.Value = withoutReplaced(d.Value, changed)
			add(d.Value != "", d.Name, d.Value)
		case "account":
			if !strings.EqualFold(d.Value, o.Account) {
				d.Value = cmp.Or(o.Account, d.Value)
			}
			add(true, d.Name, d.Value)
		default:
			add(!replaces(changed, d.Name), d.Name, d.Value)
		}
	}
	for _, option := range changed {
		value := option.Format(o)
		add(value != "", option.Name, value)
	}
	return options
}

// changedBy returns the options in which a job differs from what its script's directives already ask of a cluster.
func (s *Slurm) changedBy(o route.Options) (changed []route.Sbatch) {
	own := route.Options{CPUs: s.CPUs, Memory: s.Memory, GPUs: s.GPUs}
	for _, option := range route.AllOptions() {
		if format := option.Sbatch.Format; format != nil && format(o) != format(own) {
			changed = append(changed, option.Sbatch)
		}
	}
	return changed
}

func replaces(changed []route.Sbatch, directive string) bool {
	return slices.ContainsFunc(changed, func(o route.Sbatch) bool { return slices.Contains(o.Replaces, directive) })
}

// withoutReplaced drops from a list of trackable resources those that a flag has replaced.
func withoutReplaced(list string, changed []route.Sbatch) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(resource string) bool {
		name := tresName(resource)
		return name == "cpu" && replaces(changed, "cpus-per-task") || name == "gpu" && replaces(changed, "gpus-per-task")
	}), ",")
}
