package state

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/health/checks"
	"hecate/internal/render/text"
	"hecate/route"
)

const (
	// faultsLast is how long a fault counts against a node.
	faultsLast = 24 * time.Hour
	faultsKept = 100
	// longestRest caps the time to the next probe, which doubles with each drain and each probe that fails.
	longestRest = 6 * time.Hour
)

func (s *State) blame(n *node, fault checks.Fault) {
	n.Watch.Faults = stats.Push(n.Watch.Faults, fault, faultsKept)
	s.saveNode(n)
}

// reviewWatch forgets a node's old faults, drains it if it has too many, and has it probed if hecate drained it.
func (s *State) reviewWatch(n *node) {
	w, limits := &n.Watch, s.table.Triage
	for len(w.Faults) > 0 && s.now.Sub(w.Faults[0].At) > faultsLast {
		w.Faults = w.Faults[1:]
		s.saveNode(n)
	}
	switch ours := !w.Drained.IsZero(); {
	case ours && !limits.AutoDrain:
		s.release(n)
	case ours && !n.probing && n.link() == route.Up && !s.now.Before(w.ProbeAt):
		n.probing, s.chores.Probe = true, append(s.chores.Probe, n.Name)
	case ours:
	case len(w.Faults) == 0:
		*w = checks.Watch{}
	case len(w.Faults) < limits.DrainAfter || n.Drained:
		w.Note = ""
	default:
		if w.Note = s.indispensable(n); w.Note != "" {
			w.Note = "it is not drained, as " + w.Note
			return
		}
		last := w.Faults[len(w.Faults)-1]
		w.Drained = s.now
		s.rest(n)
		s.tallies.forget(n.Name) // with no new work, they could never clear it
		s.setDrained(n, true, fmt.Sprintf("by hecate, after %s in a day; the last was %s: %s", text.Count(len(w.Faults), "fault"), last.Code, last.Summary))
	}
}

func (s *State) rest(n *node) {
	n.Watch.ProbeAt = s.now.Add(min(s.table.Triage.ProbeAfter<<min(n.Watch.Drains, 10), max(longestRest, s.table.Triage.ProbeAfter)))
	n.Watch.Drains++
}

// indispensable says why hecate may not drain a node, or returns "".
func (s *State) indispensable(n *node) string {
	if !s.table.Triage.AutoDrain {
		return "the table turns that off"
	}
	workers, drained := 0, 1
	rest := route.Swarm{Table: s.table}
	for _, other := range s.allNodes() {
		if slots := other.slots(); slots != nil && *slots == 0 || other.isCluster() {
			continue
		}
		if workers++; other.Drained || other.evidence != "" && other != n {
			drained++
		} else if other != n && other.link() == route.Up && other.evidence == "" && !other.leaving {
			rest.Nodes = append(rest.Nodes, s.routable(other))
		}
	}
	if 3*drained > workers {
		return "more than a third of the swarm would be"
	}
	alone, kinds := route.Swarm{Table: s.table, Nodes: []route.Node{s.routable(n)}}, s.queue.Kinds()
	for _, name := range slices.Backward(s.table.TypeNames()) {
		kinds = slices.Insert(kinds, 0, route.Job{Type: name, Options: s.table.Types[name].Options})
	}
	for _, j := range kinds {
		if route.Decide(alone, j).Action != route.Reject && route.Decide(rest, j).Action == route.Reject {
			return "it is the last node that can run a job of type " + j.Type
		}
	}
	return ""
}

// Probed answers a probe. failure says why the node's benchmarks could not run, or is empty.
func (s *State) Probed(name, failure string) {
	n := s.nodes[name]
	if n == nil {
		return
	}
	if n.probing = false; n.Watch.Drained.IsZero() { // its operator has taken over
		return
	}
	if code, faulty := s.tracker.Faulty(name); faulty && failure == "" {
		failure = "it still has " + string(code)
	} else if failure == "" && n.Facts != nil {
		failure = n.Facts.Slowdown
	}
	if failure == "" {
		s.release(n)
		return
	}
	n.Watch.Note = "its probe at " + clock(s.now, s.now) + " failed: " + failure
	s.rest(n)
	s.saveNode(n)
}

// release resumes a node that hecate drained. One more fault drains it again.
func (s *State) release(n *node) {
	faults := n.Watch.Faults
	n.Watch = checks.Watch{Faults: faults[max(0, len(faults)-s.table.Triage.DrainAfter+1):], Drains: n.Watch.Drains}
	s.setDrained(n, false, "")
}
