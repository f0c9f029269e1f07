package state

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// Lookup lists the programs and directories to look for on a node.
type Lookup struct {
	Commands []string
	Sites    []route.Site
}

// Empty reports whether there is nothing to look for.
func (l Lookup) Empty() bool { return len(l.Commands)+len(l.Sites) == 0 }

func (l *Lookup) add(j route.Job) {
	for _, need := range j.Needs {
		if name := need.Command(); name != "" && !slices.Contains(l.Commands, name) {
			l.Commands = append(l.Commands, name)
		}
	}
	for _, name := range j.Toolset.Programs {
		if name = route.ToolPrefix + name; !slices.Contains(l.Commands, name) {
			l.Commands = append(l.Commands, name)
		}
	}
	if j.Site.Path != "" && !j.Site.Remote && !slices.Contains(l.Sites, j.Site) {
		l.Sites = append(l.Sites, j.Site)
	}
}

// Lookup returns what the table and the waiting jobs need to know of a node. That is all their programs, since one
// may have been installed, and the directories that the node has not been asked about.
func (q *Queue) Lookup(node string) (l Lookup) {
	for _, jobType := range q.table.Types {
		l.add(route.Job{Options: jobType.Options})
	}
	for _, j := range q.ready.Kinds() {
		l.add(j)
	}
	l.Sites = slices.DeleteFunc(l.Sites, func(site route.Site) bool {
		_, asked := q.nodes.get(node).sites[site]
		return asked
	})
	return l
}

// Lookup returns what a submission needs to know of nodes, and the connected nodes whose answers may be stale.
func (ad *Admission) Lookup(sub clientapi.Submission) (l Lookup, nodes []string) {
	options, _ := ad.table.Resolve(cmp.Or(strings.ToLower(sub.Type), route.DefaultType), sub.Flags)
	l.add(route.Job{Options: options, Site: sub.Files.Site, Toolset: sub.Files.Toolset()})
	for _, n := range ad.nodes.all() {
		lacksProgram := slices.ContainsFunc(l.Commands, func(name string) bool { return !n.Commands[name] })
		if n.connected && (len(l.Sites) > 0 || lacksProgram) {
			nodes = append(nodes, n.Name)
		}
	}
	return l, nodes
}
