package state

import (
	"cmp"
	"fmt"
	"strings"

	"hecate/internal/coordinator/store"
	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
	"hecate/route"
)

// Locate returns how a node is dialled.
func (s *State) Locate(name string) (clientapi.Candidate, error) {
	n, err := s.find(name)
	switch {
	case err != nil:
		return clientapi.Candidate{}, err
	case n.Local:
		return clientapi.Candidate{}, wire.Invalid.Errorf("%s is this machine, which is always in the swarm and needs no login", n.Name)
	}
	return clientapi.Candidate{Name: n.Name, Target: n.Target, Key: ssh.HostKey{Known: true}}, nil
}

// Admissible reports why a candidate could not be added, or returns nil.
func (s *State) Admissible(c clientapi.Candidate) error {
	switch n := s.nodes[c.Name]; {
	case n == nil:
	case n.Local:
		return wire.Invalid.Errorf("%s is this machine, which is always in the swarm; for another of that name, use --name", c.Name)
	case n.Target.Dest == c.Target.Dest:
	case n.entry.SSH != "":
		return wire.Invalid.Errorf("%s is %s in %s:%d; edit that, or use --name", c.Name, n.entry.SSH, s.tablePath, n.entry.Line)
	case n.ID != "" && n.link() != route.Down:
		return wire.Invalid.Errorf("%s is already a node, at %s; for another machine, use --name", c.Name, n.Target)
	}
	return nil
}

// Add makes a candidate a node, or corrects how one that is down is dialled. It
// reports whether the node is new.
func (s *State) Add(c clientapi.Candidate) (bool, error) {
	if err := s.Admissible(c); err != nil {
		return false, err
	}
	n := s.nodes[c.Name]
	isNew := n == nil
	if isNew {
		n = s.addNode(store.Node{Name: c.Name, Target: c.Target})
	} else if n.Target.Dest != c.Target.Dest {
		s.retarget(n, c.Target)
	}
	n.Added = n.Added || isNew || n.leaving
	s.applyEntry(n)
	if !n.connected {
		s.Connecting(n.Name, "")
	}
	return isNew, nil
}

// Remove forgets a node, and returns how it was dialled and the jobs that this ended.
// Those of a node that is away are lost, and are not retried.
func (s *State) Remove(r clientapi.RemoveRequest) (ssh.Target, []job.Ref, error) {
	n, err := s.find(r.Node)
	switch {
	case err != nil:
		return ssh.Target{}, nil, err
	case n.Local:
		return ssh.Target{}, nil, wire.Invalid.Errorf("%s is this machine; to keep jobs off it, drain it or set slots = 0", n.Name)
	case n.entry.SSH != "":
		return ssh.Target{}, nil, wire.Invalid.Errorf("%s is named in %s:%d, which hecate never rewrites; delete it there first", n.Name, s.tablePath, n.entry.Line)
	case n.connected && len(n.attempts) > 0 && !r.Force:
		return ssh.Target{}, nil, fmt.Errorf("%s is running %s; drain it and wait, or use --force to cancel them", n.Name, text.Count(len(n.attempts), "job"))
	}
	var refs []job.Ref
	for _, a := range n.sortedAttempts() {
		// An attempt that is still being killed has no job to end: that was cancelled, or has been retried elsewhere.
		if u, ok := s.unitOf(a); ok && !u.State.Ended() && (a.sent || n.connected) {
			refs = append(refs, a.Ref)
		}
	}
	if n.connected && len(n.attempts) > 0 {
		for _, a := range n.sortedAttempts() {
			if u, ok := s.unitOf(a); ok && !u.State.Ended() {
				s.stop(u, job.Cancelled, "its node was removed")
			}
		}
		n.Added, n.leaving = false, true
		s.saveNode(n)
		return n.Target, refs, nil
	}
	s.abandon(n, "its node was removed")
	s.dropNode(n)
	return n.Target, refs, nil
}

// Winding reports whether a node that was removed is still connected, for its jobs to be killed.
func (s *State) Winding(name string) bool {
	n := s.nodes[strings.ToLower(name)]
	return n != nil && n.leaving && n.connected
}

// Drain stops or resumes new placements on nodes: all of them or, after an error, none.
func (s *State) Drain(r clientapi.DrainRequest) ([]clientapi.Node, error) {
	var nodes []*node
	for _, name := range r.Nodes {
		n, err := s.find(name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	var views []clientapi.Node
	for _, n := range nodes {
		// Either way the node is now its operator's: hecate does not resume it, nor drain it again for what is past.
		if n.suspicion, n.Watch = (suspicion{}), (checks.Watch{Faults: n.Watch.Faults}); r.Resume {
			n.Watch.Faults = nil
			s.tallies.forget(n.Name)
		}
		s.setDrained(n, !r.Resume, r.Reason)
		views = append(views, s.viewNode(n))
	}
	return views, nil
}

func (s *State) setDrained(n *node, drained bool, reason string) {
	n.Drained, n.DrainReason = drained, reason
	for _, a := range n.sortedAttempts() {
		if drained {
			s.recall(a)
		}
	}
	s.saveNode(n)
	s.needPlan(atOnce)
}

// Arrival says how far a node that is being added has come. It returns its last
// step, or why it will not become ready.
func (s *State) Arrival(name string) (step string, ready bool, err error) {
	n := s.nodes[name]
	switch {
	case n == nil:
		return "", false, fmt.Errorf("%s was removed", name)
	case n.link() == route.Down:
		return "", false, &ssh.Failure{Problem: n.failure.Problem, Said: n.failure.Said, Advice: n.advice()}
	}
	return cmp.Or(n.step, "logging in"), n.link() == route.Up, nil
}

// advice says what to try about a node that is down.
func (n *node) advice() string {
	switch n.failure.Problem {
	case ssh.NeedsLogin:
		return n.failure.Advice + ", or run `hecate login " + n.Name + "` to answer its prompts"
	case ssh.AccountRefused:
		return n.failure.Advice + "; then `hecate login " + n.Name + "` dials it again"
	case ssh.UnknownKey:
		return "`hecate add " + n.Name + "` shows it and asks"
	default:
		return n.failure.Advice
	}
}
