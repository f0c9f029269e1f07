package slurmcli

import (
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
)

// selection is what a list of job ids names.
type selection struct {
	refs []job.Ref
	// tasks limits some of the arrays to these tasks.
	tasks map[job.ID]array.Set
	// steps holds the step that an id has named after a dot, as in 7.batch.
	steps map[job.Ref]string
}

// parseIDs reads ids such as 7, 7_3, 7_[1-4] and 7.batch. It returns the first that it cannot read as bad.
func parseIDs(ids []string) (s selection, bad string) {
	s = selection{tasks: map[job.ID]array.Set{}, steps: map[job.Ref]string{}}
	for _, id := range ids {
		name, step, _ := strings.Cut(strings.TrimSuffix(id, "_*"), ".")
		name, tasks, isGroup := strings.Cut(name, "_[")
		ref, err := sbatch.ParseID(name)
		if err == nil && isGroup {
			var set array.Set
			set, _, err = array.Parse(strings.TrimSuffix(tasks, "]"))
			s.tasks[ref.Job] = s.tasks[ref.Job].Union(set)
		}
		if err != nil {
			return s, id
		}
		if s.refs = append(s.refs, ref); step != "" {
			s.steps[ref] = step
		}
	}
	return s, ""
}

// narrow drops from records the tasks that the selection leaves out.
func (s selection) narrow(records []*record) []*record {
	return slices.DeleteFunc(records, func(r *record) bool {
		wanted, limited := s.tasks[r.Ref.Job]
		if limited && len(r.Unplaced) > 0 {
			r.Unplaced, _ = r.Unplaced.Split(wanted.Has)
			return len(r.Unplaced) == 0
		}
		return limited && !wanted.Has(int64(r.Ref.Task)) && !slices.Contains(s.refs, r.Ref)
	})
}

// parseStates reads names or codes of states, in any letter case. It returns the first that it cannot read as bad.
func parseStates(words []string) (states []state, bad string) {
	for _, word := range words {
		i := slices.IndexFunc(allStates, func(s state) bool {
			return strings.EqualFold(word, s.name) || strings.EqualFold(word, s.code)
		})
		switch {
		case strings.EqualFold(word, "all"):
			states = append(states, allStates...)
		case i < 0:
			return nil, word
		default:
			states = append(states, allStates[i])
		}
	}
	return states, ""
}

// filter drops the records that the options user, account, partition, qos, nodelist, wckey and reservation rule out.
func (c *command) filter(f flags, records []*record) ([]*record, error) {
	nodes, err := expandHosts(f.list("nodelist"))
	if err != nil {
		return nil, c.errorf("Invalid node name %s", f.last("nodelist"))
	}
	users := f.list("user")
	if slices.Contains(users, self().uid) || slices.Contains(users, self().name) { // the queue has only this user's jobs
		users = nil
	}
	excludes := func(wanted []string, value string) bool {
		return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(word string) bool { return strings.EqualFold(word, value) })
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		elsewhere := excludes(nodes, r.Node) &&
			!slices.ContainsFunc(r.Gang.Nodes, func(n string) bool { return !excludes(nodes, n) })
		return excludes(users, r.user()) || excludes(f.list("account"), r.Account) || elsewhere ||
			excludes(f.list("partition"), r.partition()) || excludes(f.list("qos"), r.qos()) ||
			excludes(f.list("wckey"), r.script().Value("wckey")) ||
			excludes(f.list("reservation"), r.script().Value("reservation"))
	}), nil
}

func expandHosts(patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		more, err := text.Expand(pattern)
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return names, nil
}
