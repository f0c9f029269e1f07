package state

import (
	"time"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
)

// Identify takes the id and the capabilities of the agent that a node's link has reached. After an error, the
// connection must not be used.
func (s *State) Identify(name, id string, capabilities []wire.Capability) error {
	n := s.Nodes.get(name)
	if err := s.Nodes.checkIdentity(n, id); err != nil {
		return err
	}
	if n.ID != id {
		s.Dispatcher.abandon(n, "its node's state was wiped or another machine took its place")
		n.ID, n.Facts, n.Commands, n.Boot = id, nil, nil, ""
	}
	n.capabilities = text.Strings(capabilities)
	return nil
}

// Welcome takes the first report of an agent that has been identified, and that was reached at target.
func (s *State) Welcome(name string, target ssh.Target, welcome agentapi.Welcome) {
	n := s.Nodes.get(name)
	s.Nodes.connected(n, target)
	s.Dispatcher.tellIfPrivate(n)
	n.switching.orphan = nil
	s.Power.tellOfOrphaning(n)
	n.doubtful = welcome.Doubtful // first, since reconciling may start a collection
	s.Dispatcher.reconcile(n, welcome.Attempts)
	for _, owner := range welcome.Owed {
		s.Files.Settle(name, owner)
	}
}

// Disconnected reports that a node's connection ended or could not be made. A nil failure means that it is being
// made again at once. nextTry is zero if dialling has stopped.
func (s *State) Disconnected(name string, failure *ssh.Failure, nextTry time.Time) {
	n := s.Nodes.get(name)
	s.Nodes.disconnected(n, failure, nextTry)
	s.Dispatcher.disconnected(n)
}

// Report takes a report from an agent that has been welcomed.
func (s *State) Report(name string, r agentapi.Report) {
	n := s.Nodes.get(name)
	before := n.link()
	n.LastHeard = s.now
	if r.Facts != nil && r.Facts.Profile != nil {
		s.Nodes.setFacts(n, r.Facts)
	}
	for _, status := range r.Statuses {
		s.Dispatcher.progress(n, status)
	}
	if r.Sharing != nil {
		s.Nodes.setSharing(n, r.Sharing)
	}
	if r.Others != nil {
		s.Nodes.setOthers(n, *r.Others)
	}
	if r.Load != nil {
		s.Nodes.setLoad(n, r.Load)
		s.Dispatcher.reclaim(n)
	}
	if r.Vitals != nil {
		s.Health.record(n, r.Vitals)
		n.noteInterfaces(r.Vitals.Interfaces)
	}
	if n.link() != before {
		s.Power.review(n)
		for _, a := range n.attempts {
			s.Effects.showJob(a.Job)
		}
		s.Effects.showNode(n)
		s.Effects.needPlan(atOnce)
	}
	s.Effects.showLoad(n)
}

// beat sends a node an order, if its agent needs one as a sign of life.
func (s *State) beat(n *node) {
	needed := n.powerEntry().OnOrphan != ""
	for _, a := range n.attempts {
		needed = needed || a.Gang > 0 && !a.Phase.Begun()
	}
	if needed && s.now.Sub(n.beatAt) >= agentapi.Heartbeat-time.Second { // the next sweep is in a second
		n.beatAt = s.now
		s.Effects.order(n)
	}
}
