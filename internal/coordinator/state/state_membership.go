package state

import (
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
)

// restoreNodes also renames this machine's node after a change of hostname, unless a peer has the new name.
func (s *State) restoreNodes(records []store.Node) {
	local := store.Node{Name: s.localName, Local: true}
	for _, record := range records {
		if record.Local {
			local = record
		} else {
			s.addNode(record)
		}
	}
	if s.Nodes.get(s.localName) != nil {
		s.localName = local.Name
	}
	s.Effects.deleteNode(local.Name)
	local.Name = s.localName
	s.Effects.saveNode(s.addNode(local))
}

func (s *State) addNode(record store.Node) *node {
	n := s.Nodes.add(record)
	s.Health.nodeAdded(n)
	return n
}

func (s *State) dropNode(n *node) {
	s.Nodes.remove(n)
	s.Stats.forgetNode(n.Name)
	s.Health.tallies.forget(n.Name)
	s.Files.collectAll()
}

// dropIfLeft drops a node that is leaving, once its last attempt has ended and it costs nothing.
func (s *State) dropIfLeft(n *node) {
	if n.leaving && len(n.attempts) == 0 && !n.mustBeStopped() {
		s.dropNode(n)
	}
}

// retarget changes where a node is dialled, which replaces its link.
func (s *State) retarget(n *node, target ssh.Target) {
	n.Target, n.NoAgent = target, false
	s.Disconnected(n.Name, nil, s.now)
	s.Nodes.membershipChanged()
}

// Add makes a candidate a node, or corrects the address of a node that is down. It reports whether the node is new.
func (s *State) Add(c clientapi.Candidate) (bool, error) {
	if err := s.Nodes.CheckCandidate(c); err != nil {
		return false, err
	}
	n := s.Nodes.get(c.Name)
	isNew := n == nil
	if isNew {
		n = s.addNode(store.Node{Name: c.Name, Target: c.Target})
	} else if n.Target.Dest != c.Target.Dest {
		s.retarget(n, c.Target)
	}
	n.Added = n.Added || isNew || n.leaving
	s.applySection(n)
	if !n.connected {
		s.Nodes.Connecting(n.Name, "")
	}
	return isNew, nil
}

// Remove forgets a node. It returns how the node was dialled, and the jobs that this ended. Those of a node that
// is not connected are lost, and are not retried.
func (s *State) Remove(r clientapi.RemoveRequest) (ssh.Target, []job.Ref, error) {
	n, err := s.Nodes.removable(r)
	if err != nil {
		return ssh.Target{}, nil, err
	}
	const why = "its node was removed"
	var ended []job.Ref
	for _, a := range n.sortedAttempts() {
		if u, ok := a.unit(); ok && !u.ended() && (a.sent || n.connected) {
			ended = append(ended, a.Ref)
		}
	}
	if !n.connected || len(n.attempts) == 0 {
		s.Dispatcher.abandon(n, why)
		s.dropNode(n)
		return n.Target, ended, nil
	}
	for _, a := range n.sortedAttempts() {
		if u, ok := a.unit(); ok && !u.ended() {
			s.Queue.stop(u, job.Cancelled, why)
		}
	}
	n.Added, n.leaving = false, true // it stays until its attempts have been killed
	s.Effects.saveNode(n)
	return n.Target, ended, nil
}

// Drain stops or resumes new placements on nodes. After an error it has changed none.
func (s *State) Drain(r clientapi.DrainRequest) (rows []clientapi.Node, err error) {
	nodes, err := s.Nodes.findAll(r.Nodes)
	for _, n := range nodes {
		s.Health.operatorTookOver(n, r.Resume)
		s.Dispatcher.setDrained(n, !r.Resume, r.Reason)
		rows = append(rows, s.Views.nodeRow(n))
	}
	return rows, err
}
