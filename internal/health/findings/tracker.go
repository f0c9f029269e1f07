package findings

import (
	"maps"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
)

// swarmName is the pseudo node name under which the state of the OnSwarm checks is kept.
const swarmName = ""

// Tracker maintains a swarm's findings. It is not safe for concurrent use.
type Tracker struct {
	// now is the time of the last review.
	now time.Time
	// nodes has an entry for each node, and one for swarmName.
	nodes map[string]*nodeState
	timeline
	silences []Silence
	// sortedLevels caches, for one review, each check's levels on all nodes. Its keys are indexes into checks.All.
	sortedLevels map[int][]float64
}

// nodeState is what the tracker knows about one node.
type nodeState struct {
	// node is nil for swarmName, and until the first review that lists the node.
	node *checks.Node
	// latest is the newest reading, and arrived is when it was received.
	latest  *counters.Reading
	arrived time.Time
	// previous is the reading that the checks will compare latest with.
	previous *counters.Reading
	// evaluatedAt is when the checks last ran on a new reading.
	evaluatedAt time.Time
	// watchedSince is when the node last came up, or zero while it is not up.
	watchedSince time.Time
	// byCheck is parallel to checks.All.
	byCheck []checkState
}

func (n *nodeState) up() bool { return n.node != nil && n.node.Up }

// New returns a Tracker that resumes from stored findings and silences. An open finding stays open until its check has
// run again.
func New(saved []Finding, silences []Silence) *Tracker {
	t := &Tracker{nodes: map[string]*nodeState{}, timeline: newTimeline(saved), silences: silences}
	for _, f := range saved {
		if f.Open() {
			t.restoreObservations(f)
		}
	}
	return t
}

func (t *Tracker) restoreObservations(f Finding) {
	i := checkIndex(f.Code)
	if i < 0 {
		return
	}
	for _, name := range namesOrSwarm(f.Nodes) {
		o := &observation{Symptom: f.Symptom, firstSeen: f.Since, confirmed: true, faultCountedAt: f.Since}
		t.stateOf(name).byCheck[i].put(topicOf(checks.All[i], f.Symptom), o)
	}
}

// namesOrSwarm returns the given node names, or swarmName if there are none.
func namesOrSwarm(nodes []string) []string {
	if len(nodes) == 0 {
		return []string{swarmName}
	}
	return nodes
}

// stateOf returns a node's state, and creates it if necessary.
func (t *Tracker) stateOf(name string) *nodeState {
	if t.nodes[name] == nil {
		t.nodes[name] = &nodeState{byCheck: make([]checkState, len(checks.All))}
	}
	return t.nodes[name]
}

// Record stores a node's latest reading for the next review.
func (t *Tracker) Record(node string, reading *counters.Reading, now time.Time) {
	n := t.stateOf(node)
	n.latest, n.arrived = reading, now
	if n.previous == nil || n.previous.Boot != reading.Boot || n.previous.Uptime > reading.Uptime {
		n.previous = reading // the counters have restarted, so the checks must wait for a second reading
	}
}

// Baselines returns a node's baseline for each check that has one.
func (t *Tracker) Baselines(node string) map[checks.Code]checks.Baseline {
	baselines := map[checks.Code]checks.Baseline{}
	for i, state := range t.stateOf(node).byCheck {
		if state.Baseline.Over > 0 {
			baselines[checks.All[i].Code] = state.Baseline
		}
	}
	return baselines
}

// SetBaselines restores what Baselines returned.
func (t *Tracker) SetBaselines(node string, baselines map[checks.Code]checks.Baseline) {
	n := t.stateOf(node)
	for i, check := range checks.All {
		n.byCheck[i].Baseline = baselines[check.Code]
	}
}

// Review runs the checks that are due and brings the findings up to date. It forgets nodes that swarm does not list.
func (t *Tracker) Review(swarm *checks.Swarm) {
	t.now = swarm.Now
	t.sortedLevels = map[int][]float64{}
	t.dropExpiredSilences()
	t.setNodes(swarm.Nodes)

	t.runChecks(swarm, t.stateOf(swarmName))
	for _, n := range swarm.Nodes {
		t.runChecks(swarm, t.nodes[n.Name])
	}
	t.apply(t.resolve(swarm))
}

func (t *Tracker) setNodes(nodes []*checks.Node) {
	listed := map[string]bool{swarmName: true}
	for _, n := range nodes {
		state := t.stateOf(n.Name)
		if state.node = n; !n.Up {
			state.watchedSince = time.Time{}
		} else if state.watchedSince.IsZero() {
			state.watchedSince = t.now
		}
		listed[n.Name] = true
	}
	maps.DeleteFunc(t.nodes, func(name string, _ *nodeState) bool { return !listed[name] })
}
