package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
	"hecate/route"
)

// TableFile is the table's content, or the error that reading it gave.
type TableFile struct {
	Data []byte
	Err  error
	// Aliases are its sensitive paths with ~ and symlinks resolved.
	Aliases []string
}

// SetTable takes the table as it is on disk. A broken one leaves the last good one in force.
func (s *State) SetTable(file TableFile) {
	var table *route.Table
	data, err := file.Data, file.Err
	if err == nil {
		table, err = route.ParseTable(s.tablePath, data)
	}
	if err == nil {
		err = s.checkLocal(table)
	}
	s.tableError, s.news.Overview = "", true
	if err != nil {
		s.tableError = err.Error()
		return
	}
	if bytes.Equal(data, s.meta.Table) && slices.Equal(file.Aliases, s.meta.Aliases) {
		return
	}
	table.SensitivePaths, s.meta.Aliases = append(table.SensitivePaths, file.Aliases...), file.Aliases
	if table.Tiers != s.table.Tiers {
		s.forgetTiers()
	}
	s.table, s.meta.Table, s.pending.meta = table, data, true
	s.applyTable()
}

func (s *State) checkLocal(table *route.Table) error {
	if entry := table.Nodes[s.localName]; entry != nil && entry.SSH != "" {
		if dest, _ := sshdest.Parse(entry.SSH); dest.Name() != s.localName { // one table may serve every machine
			return fmt.Errorf("%s:%d: %s is this machine's name; call the node at %s something else", s.tablePath, entry.Line, s.localName, entry.SSH)
		}
	}
	return nil
}

// applyTable brings nodes and waiting jobs into line with the table.
func (s *State) applyTable() {
	s.clusters = slices.DeleteFunc(slices.Sorted(maps.Keys(s.table.Nodes)), func(name string) bool { return !slices.Contains(s.table.Nodes[name].Executors, route.Slurm) })
	for name, entry := range s.table.Nodes {
		if entry.SSH != "" && s.nodes[name] == nil {
			s.addNode(store.Node{Name: name})
		}
	}
	for _, n := range s.allNodes() {
		s.applyEntry(n)
	}
	for _, id := range slices.Sorted(maps.Keys(s.active)) {
		if e := s.active[id]; e != nil && e.mayStart() {
			s.reresolve(e)
		}
	}
	s.membershipChanged()
}

func (s *State) applyEntry(n *node) {
	wasCluster := n.isCluster()
	if n.entry = s.table.Nodes[n.Name]; n.entry == nil {
		n.entry = &route.NodeEntry{}
	}
	if n.isCluster() != wasCluster && n.connected { // its agent is told which at the start of a connection
		s.Disconnected(n.Name, nil, s.now)
	}
	if dest, err := sshdest.Parse(n.entry.SSH); err == nil && !n.Local && dest != n.Target.Dest {
		s.retarget(n, ssh.Target{Dest: dest})
	}
	n.leaving = !n.Local && !n.Added && n.entry.SSH == ""
	if s.saveNode(n); n.leaving && len(n.attempts) == 0 {
		s.dropNode(n)
	}
}

// retarget points a node somewhere else. Its link is replaced.
func (s *State) retarget(n *node, target ssh.Target) {
	n.Target, n.NoAgent = target, false
	s.Disconnected(n.Name, nil, s.now)
	s.membershipChanged()
}

// reresolve applies the table to a job that has yet to start. A job whose type has
// gone keeps what it had, and one that has been sensitive stays so.
func (s *State) reresolve(e *entry) {
	request := *e.Request
	if options, err := s.table.Resolve(request.Type, request.Flags); err == nil {

		request.Options = options
	}
	request.Options.Sensitive = request.Options.Sensitive || e.Request.Options.Sensitive || s.protects(&request)
	s.setRequest(e, &request)
	for _, a := range slices.Collect(maps.Values(e.attempts)) {
		if u, _ := s.unitOf(a); u.request().Options.Sensitive && !a.node.sensitive() {
			s.recall(a)
		}
	}
	s.review(e)
}

func (s *State) protects(r *jobspec.Request) bool {
	return r.Files.Sensitive || s.inheritsSensitive(r) ||
		slices.ContainsFunc(append([]string{r.Dir, r.RealDir, r.Files.Site.Path}, r.Files.Sources...), s.table.Protects)
}

// Check returns what is doubtful in a table, given the nodes that are known.
func (s *State) Check(path string, table *route.Table) []string {
	swarm, warnings := s.swarmUnder(table), []string{}
	var names []string
	for _, n := range swarm.Nodes {
		names = append(names, n.Name)
	}
	warn := func(line int, format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("%s:%d: ", path, line)+fmt.Sprintf(format, args...))
	}
	for _, name := range slices.Sorted(maps.Keys(table.Nodes)) {
		if !slices.Contains(names, name) {
			warn(table.Nodes[name].Line, "[node.%s] names no machine; give it ssh = \"user@host\", or run `hecate add %[1]s`", name)
		}
	}
	for _, name := range table.TypeNames() {
		jobType := table.Types[name]
		for _, preferred := range jobType.Prefer {
			if !slices.Contains(names, preferred) {
				warn(jobType.Line, "[job.%s] prefer matches no node: %v", name, text.Unknown("node", preferred, names))
			}
		}
		if d := route.Decide(swarm, route.Job{Type: name, Options: jobType.Options}); d.Action == route.Reject && jobType.Line > 0 {
			warn(jobType.Line, "[job.%s] %s", name, strings.Replace(d.Explanation(), "no node", "no known node", 1))
		}
		for _, id := range jobType.Parents() {
			if s.jobs[job.ID(id)] == nil {
				warn(jobType.Line, "[job.%s] comes after job %d, which does not exist", name, id)
			}
		}
	}
	return warnings
}

// swarmUnder returns the swarm as it would be under another table.
func (s *State) swarmUnder(table *route.Table) route.Swarm {
	swarm := route.Swarm{Table: table}
	for _, n := range s.allNodes() {
		trial := *n
		trial.known = nil
		if trial.entry = cmp.Or(table.Nodes[n.Name], &route.NodeEntry{}); n.Local || n.Added || trial.entry.SSH != "" {
			swarm.Nodes = append(swarm.Nodes, s.routable(&trial))
		}
	}
	for name, entry := range table.Nodes {
		if s.nodes[name] == nil && entry.SSH != "" {
			swarm.Nodes = append(swarm.Nodes, s.routable(&node{Node: store.Node{Name: name}, entry: entry}))
		}
	}
	return swarm
}
