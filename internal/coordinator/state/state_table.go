package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
	"hecate/route"
)

// TableFile is the content of routing.toml, or the error that reading it gave.
type TableFile struct {
	Data []byte
	Err  error
	// Aliases are its sensitive paths with ~ and symlinks resolved.
	Aliases []string
}

func lastGoodTable(path string, meta store.Meta) *route.Table {
	table, err := route.ParseStoredTable(path, meta.Table)
	if err != nil {
		return route.DefaultTable()
	}
	table.SensitivePaths = append(table.SensitivePaths, meta.Aliases...)
	return table
}

// tableName is the table's path for messages. A server's clients have a table of their own, perhaps at the same path.
func (s *shared) tableName() string { return onlyIf(s.serving, s.localName+":") + s.tablePath }

// SetTable takes the table as it is on disk. A broken one leaves the last good one in force.
func (s *State) SetTable(file TableFile) {
	s.Effects.showOverview()
	table, err := s.parseTable(file)
	if err != nil {
		s.tableError = err.Error()
		return
	}
	s.tableError = ""
	if saved := s.Effects.meta; bytes.Equal(file.Data, saved.Table) && slices.Equal(file.Aliases, saved.Aliases) {
		return
	}
	if table.Tiers != s.table.Tiers {
		s.Nodes.forgetTiers()
	}
	table.SensitivePaths = append(table.SensitivePaths, file.Aliases...)
	s.table = table
	meta := s.Effects.editMeta()
	meta.Table, meta.Aliases = file.Data, file.Aliases
	s.applyTable()
}

func (s *State) parseTable(file TableFile) (*route.Table, error) {
	if file.Err != nil {
		return nil, file.Err
	}
	table, err := route.ParseTable(s.tableName(), file.Data)
	if err != nil {
		return nil, err
	}
	// One table may serve every machine, so this machine's section may have an ssh line that leads to itself.
	if own := table.Nodes[s.localName]; own != nil && own.SSH != "" {
		if dest, _ := sshdest.Parse(own.SSH); dest.Name() != s.localName {
			return nil, fmt.Errorf("%s:%d: %s is the name of the queue's machine; call the node at %s something else",
				s.tableName(), own.Line, s.localName, own.SSH)
		}
	}
	return table, nil
}

// applyTable brings the nodes and the waiting jobs into line with the table.
func (s *State) applyTable() {
	s.bursts = nil
	for _, name := range slices.Sorted(maps.Keys(s.table.Nodes)) {
		section := s.table.Nodes[name]
		if slices.Contains(section.Executors, route.Slurm) || section.BurstAfter > 0 {
			s.bursts = append(s.bursts, name)
		}
		if inTable(section) && s.Nodes.get(name) == nil {
			s.addNode(store.Node{Name: name})
		}
	}
	for _, n := range s.Nodes.all() {
		s.applySection(n)
	}
	s.Queue.reresolveAll()
	s.Nodes.membershipChanged()
}

// applySection gives a node its section of the table.
func (s *State) applySection(n *node) {
	wasCluster := n.isCluster()
	section := sectionOf(s.table, n.Name)
	n.leaving = !n.Local && !n.Added && !inTable(section)
	if !n.leaving || !n.mustBeStopped() { // otherwise it keeps the commands that stop it
		n.section = section
	}
	if n.isCluster() != wasCluster && n.connected { // an agent learns which it is only when a connection starts
		s.Disconnected(n.Name, nil, s.now)
	}
	unnamed := n.Target.Dest == sshdest.Dest{} && inTable(n.section)
	if dest, err := sshdest.Parse(cmp.Or(n.section.SSH, onlyIf(unnamed, n.Name))); err == nil &&
		!n.Local && dest != n.Target.Dest {
		s.retarget(n, ssh.Target{Dest: dest})
	}
	s.Dispatcher.tellIfPrivate(n)
	s.Effects.saveNode(n)
	s.dropIfLeft(n)
}

func sectionOf(table *route.Table, name string) *route.NodeEntry {
	return cmp.Or(table.Nodes[name], &route.NodeEntry{})
}
