package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// maxLookups bounds the programs, and the directories, that are remembered as looked for.
const maxLookups = 256

// Lookup is what a node is to be asked about.
type Lookup struct {
	Commands []string
	Sites    []route.Site
}

// Empty reports whether there is nothing to ask.
func (l Lookup) Empty() bool { return len(l.Commands)+len(l.Sites) == 0 }

func (l *Lookup) add(j route.Job) {
	for _, need := range j.Needs {
		if name := need.Command(); name != "" && !slices.Contains(l.Commands, name) {
			l.Commands = append(l.Commands, name)
		}
	}
	if j.Site.Path != "" && !slices.Contains(l.Sites, j.Site) {
		l.Sites = append(l.Sites, j.Site)
	}
}

// Routine returns what the table and the waiting jobs ask about a node: all their
// programs, since one may have been installed, and the directories that it has not been asked about.
func (s *State) Routine(name string) (l Lookup) {
	for _, jobType := range s.table.Types {
		l.add(route.Job{Options: jobType.Options})
	}
	for _, j := range s.queue.Kinds() {
		l.add(j)
	}
	l.Sites = slices.DeleteFunc(l.Sites, func(site route.Site) bool {
		_, asked := s.nodes[name].sites[site]
		return asked
	})
	return l
}

// Doubts returns what a job asks about, and the nodes that are up and might answer otherwise than they did.
func (s *State) Doubts(sub clientapi.Submission) (l Lookup, nodes []string) {
	options, _ := s.table.Resolve(cmp.Or(strings.ToLower(sub.Type), route.DefaultType), sub.Flags)
	l.add(route.Job{Options: options, Site: sub.Files.Site})
	for _, n := range s.allNodes() {
		if n.connected && (len(l.Sites) > 0 || slices.ContainsFunc(l.Commands, func(name string) bool { return !n.Commands[name] })) {
			nodes = append(nodes, n.Name)
		}
	}
	return l, nodes
}

// Subject returns a job as it would be after an amendment, for Doubts.
func (s *State) Subject(a clientapi.Amendment) clientapi.Submission {
	if e := s.jobs[a.Ref.Job]; e != nil {
		return clientapi.Submission{Type: cmp.Or(a.Type, e.Request.Type), Flags: slices.Concat(e.Request.Flags, a.Flags), Payload: e.Request.Payload}
	}
	return clientapi.Submission{}
}

// Found takes a node's answers.
func (s *State) Found(name string, commands map[string]bool, sites map[route.Site]bool) {
	n := s.nodes[name]
	if merged := merge(n.Commands, commands); !maps.Equal(merged, n.Commands) {
		n.Commands = merged
		s.saveNode(n)
	}
	if len(sites) > 0 {
		n.sites = merge(n.sites, sites)
		s.needPlan(soon)
	}
}

func merge[K comparable](old, found map[K]bool) map[K]bool {
	merged := map[K]bool{}
	if len(old) < maxLookups {
		maps.Copy(merged, old)
	}
	maps.Copy(merged, found)
	return merged
}
