package sbatch

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// notPassed are the directives that hecate carries out itself, also on a cluster, or that the request already stands for.
var notPassed = strings.Fields(`array chdir dependency error export export-file get-user-env job-name no-requeue open-mode output
	parsable quiet requeue time verbose wait kill-on-invalid-dep`)

// families are the directives that one of hecate's flags takes the place of.
var families = map[route.Key][]string{
	"cpus": strings.Fields("cpus-per-task cpus-per-gpu ntasks ntasks-per-node tasks-per-node"),
	"mem":  strings.Fields("mem mem-per-cpu mem-per-gpu"),
	"gpus": strings.Fields("gres gpus gpus-per-node gpus-per-task"),
}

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
	cards := route.Job{Options: o}.Resources().Cards
	replaced := map[route.Key]bool{"cpus": o.CPUs != script.CPUs, "mem": o.Memory != script.Memory, "gpus": cards != script.GPUs}
	for _, d := range script.Directives {
		if d.Name == "nodelist" || d.Name == "exclude" {
			names, _ := text.Expand(d.Value)
			d.Value = strings.Join(slices.DeleteFunc(names, isOwn), ",")
			add(d.Value != "", d.Name, d.Value)
			continue
		} else if d.Name == "tres-per-task" {
			if d.Value = withoutReplaced(d.Value, replaced); d.Value == "" {
				continue
			}
		} else if d.Name == "account" && !strings.EqualFold(d.Value, o.Account) {
			d.Value = cmp.Or(o.Account, d.Value)
		}
		add(!slices.ContainsFunc(slices.Collect(maps.Keys(families)), func(key route.Key) bool { return replaced[key] && slices.Contains(families[key], d.Name) }), d.Name, d.Value)
	}
	add(replaced["cpus"], "cpus-per-task", strconv.Itoa(o.Slots()))
	add(replaced["mem"] && o.Memory > 0, "mem", strconv.FormatInt((o.Memory+units.MB-1)/units.MB, 10)+"M")
	add(replaced["gpus"] && cards > 0, "gres", "gpu:"+strconv.Itoa(cards))
	add(o.Time > 0, "time", strconv.Itoa(int((o.Time+time.Minute-1)/time.Minute)))
	return options
}

// withoutReplaced drops from a list of trackable resources those that a flag has replaced.
func withoutReplaced(list string, replaced map[route.Key]bool) string {
	return strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(resource string) bool {
		name := tresName(resource)
		return name == "cpu" && replaced["cpus"] || name == "gpu" && replaced["gpus"]
	}), ",")
}
