package state

import (
	"fmt"
	"maps"
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/route"
)

// CheckTable returns warnings about a table that is not in force yet, given the nodes that are known.
func (v *Views) CheckTable(path string, table *route.Table) []string {
	swarm, warnings := v.swarmUnder(table), []string{}
	var names []string
	for _, n := range swarm.Nodes {
		names = append(names, n.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(table.Nodes)) {
		if !slices.Contains(names, name) {
			warnings = append(warnings, fmt.Sprintf(
				"%s:%d: [node.%s] names no machine; give it ssh = \"user@host\", or run `hecate add %[3]s`",
				path, table.Nodes[name].Line, name))
		}
	}
	for _, name := range table.TypeNames() {
		for _, problem := range v.typeProblems(swarm, names, name) {
			warnings = append(warnings, fmt.Sprintf("%s:%d: [job.%s] %s", path, table.Types[name].Line, name, problem))
		}
	}
	return warnings
}

func (v *Views) typeProblems(swarm route.Swarm, nodes []string, name string) (problems []string) {
	jobType := swarm.Table.Types[name]
	for _, preferred := range jobType.Prefer {
		if !slices.Contains(nodes, preferred) {
			problems = append(problems, "prefer matches no node: "+text.Unknown("node", preferred, nodes).Error())
		}
	}
	d := route.Decide(swarm, route.Job{Type: name, Options: jobType.Options})
	if d.Action == route.Reject && jobType.Line > 0 {
		if jobType.Node == "" || slices.Contains(nodes, jobType.Node) {
			d.Why = "no known node can run it"
		}
		problems = append(problems, d.Explanation())
	}
	for _, id := range jobType.Parents() {
		if v.jobs.get(job.ID(id)) == nil {
			problems = append(problems, fmt.Sprintf("comes after job %d, which does not exist", id))
		}
	}
	return problems
}

// swarmUnder returns the swarm as it would be under another table.
func (v *Views) swarmUnder(table *route.Table) route.Swarm {
	swarm := route.Swarm{Table: table}
	for _, n := range v.nodes.all() {
		changed := *n
		changed.section, changed.strengthCache = sectionOf(table, n.Name), nil
		if n.Local || n.Added || inTable(changed.section) {
			swarm.Nodes = append(swarm.Nodes, changed.routable(v.shared))
		}
	}
	for name, section := range table.Nodes {
		if v.nodes.get(name) == nil && inTable(section) {
			added := node{Node: store.Node{Name: name}, section: section}
			swarm.Nodes = append(swarm.Nodes, added.routable(v.shared))
		}
	}
	return swarm
}
