package state

import (
	"cmp"
	"fmt"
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
	// maxProbePause caps the time to the next probe, which doubles with each drain and each failed probe.
	maxProbePause = 6 * time.Hour
)

func (h *Health) addFault(n *node, fault checks.Fault) {
	n.Watch.Faults = stats.Push(n.Watch.Faults, fault, faultsKept)
	h.effects.saveNode(n)
}

// reviewWatch forgets a node's old faults, drains it if it has too many, and has it probed if hecate drained it.
func (h *Health) reviewWatch(n *node) {
	w := &n.Watch
	for len(w.Faults) > 0 && h.now.Sub(w.Faults[0].At) > faultsLast {
		w.Faults = w.Faults[1:]
		h.effects.saveNode(n)
	}
	switch {
	case !w.Drained.IsZero():
		h.reviewAutoDrained(n)
	case len(w.Faults) == 0:
		*w = checks.Watch{}
	case len(w.Faults) < h.table.Triage.DrainAfter || n.Drained:
		w.Note = ""
	default:
		h.autoDrain(n)
	}
}

func (h *Health) reviewAutoDrained(n *node) {
	if !h.table.Triage.AutoDrain {
		h.autoResume(n)
	} else if !n.probing && n.link() == route.Up && !h.now.Before(n.Watch.ProbeAt) {
		n.probing = true
		h.effects.chores.Probe = append(h.effects.chores.Probe, n.Name)
	}
}

func (h *Health) autoDrain(n *node) {
	w := &n.Watch
	if why := h.whyIndispensable(n); why != "" {
		w.Note = "it is not drained, as " + why
		return
	}
	w.Note, w.Drained = "", h.now
	h.scheduleProbe(n)
	h.tallies.forget(n.Name) // with no new work, they would never clear
	last := w.Faults[len(w.Faults)-1]
	h.drainer.setDrained(n, true, fmt.Sprintf("by hecate, after %s in a day; the last was %s: %s",
		text.Count(len(w.Faults), "fault"), last.Code, last.Summary))
}

// autoResume resumes a node that hecate drained. One more fault drains it again.
func (h *Health) autoResume(n *node) {
	faults := n.Watch.Faults
	n.Watch = checks.Watch{Faults: faults[max(0, len(faults)-h.table.Triage.DrainAfter+1):], Drains: n.Watch.Drains}
	h.drainer.setDrained(n, false, "")
}

func (h *Health) scheduleProbe(n *node) {
	first := h.table.Triage.ProbeAfter
	n.Watch.ProbeAt = h.now.Add(min(first<<min(n.Watch.Drains, 10), max(maxProbePause, first)))
	n.Watch.Drains++
}

// whyIndispensable says why hecate may not drain a node, or returns "".
func (h *Health) whyIndispensable(n *node) string {
	if !h.table.Triage.AutoDrain {
		return "the table turns that off"
	}
	workers, drained := 0, 1
	rest := route.Swarm{Table: h.table}
	for _, other := range h.nodes.all() {
		if slots := other.slots(); slots != nil && *slots == 0 || other.isCluster() {
			continue
		}
		workers++
		switch {
		case other == n:
		case other.Drained || other.streak.setAside != "":
			drained++
		case other.link() == route.Up && !other.leaving:
			rest.Nodes = append(rest.Nodes, other.routable(h.shared))
		}
	}
	if 3*drained > workers {
		return "more than a third of the swarm would be"
	}
	alone := route.Swarm{Table: h.table, Nodes: []route.Node{n.routable(h.shared)}}
	for _, j := range h.kindsOfJob() {
		if route.Decide(alone, j).Action != route.Reject && route.Decide(rest, j).Action == route.Reject {
			return "it is the last node that can run a job of type " + j.Type
		}
	}
	return ""
}

// kindsOfJob returns a job of each type in the table, and then one of each kind that waits.
func (h *Health) kindsOfJob() (kinds []route.Job) {
	for _, name := range h.table.TypeNames() {
		kinds = append(kinds, route.Job{Type: name, Options: h.table.Types[name].Options})
	}
	return append(kinds, h.demand.Kinds()...)
}

// Probed answers a probe. failure says why the node's benchmarks could not run, or is empty.
func (h *Health) Probed(name, failure string) {
	n := h.nodes.get(name)
	if n == nil {
		return
	}
	n.probing = false
	if n.Watch.Drained.IsZero() { // its operator has taken over
		return
	}
	failure = cmp.Or(failure, h.remainingFault(n))
	if failure == "" {
		h.autoResume(n)
		return
	}
	n.Watch.Note = "its probe at " + clock(h.now, h.now) + " failed: " + failure
	h.scheduleProbe(n)
	h.effects.saveNode(n)
}

func (h *Health) remainingFault(n *node) string {
	if code, faulty := h.tracker.Faulty(n.Name); faulty {
		return "it still has " + string(code)
	}
	if n.Facts != nil {
		return n.Facts.Slowdown
	}
	return ""
}
