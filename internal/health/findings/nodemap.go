package findings

import (
	"maps"
	"slices"

	"hecate/internal/health/checks"
)

// Map compares the nodes with each other.
type Map struct {
	// Nodes is in order of name. It leaves out clusters, whose machines hecate does not monitor.
	Nodes []MapNode `cbor:"Nodes"`
	// PeerTrends holds, for each open finding that has a trend, the median trend of the nodes that do not have it.
	PeerTrends map[checks.Code][]float32 `cbor:"PeerTrends,omitempty"`
}

// MapNode has a cell for each of checks.Aspects.
type MapNode struct {
	Name  string                    `cbor:"Name"`
	Cells [len(checks.Aspects)]Cell `cbor:"Cells"`
}

// Condition is how a node stands in one aspect. A higher value deserves more attention.
type Condition int

// The conditions.
const (
	Unmeasured Condition = iota
	Usual
	// Unusual means that it has no finding to attend to, but stands out from its peers.
	Unusual
	HasWarning
	HasCritical
)

// Cell is one aspect of one node.
type Cell struct {
	Condition Condition `cbor:"C,omitempty"`
	// Finding is the worst one, or zero.
	Finding ID `cbor:"F,omitempty"`
	// Gauge is an index of the aspect's gauges, or -1. Level is the node's level there, and Peers the others' median.
	Gauge int     `cbor:"G,omitempty"`
	Level float32 `cbor:"L,omitempty"`
	Peers float32 `cbor:"P,omitempty"`
	// Shown is the node's level by the aspect's first gauge, or nil.
	Shown *float32 `cbor:"S,omitempty"`
}

func (t *Tracker) nodeMap() *Map {
	m := &Map{PeerTrends: t.peerTrends()}
	position := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(t.nodes)) {
		n := t.nodes[name]
		if n.node == nil || n.node.Cluster {
			continue
		}
		row := MapNode{Name: name}
		for i, aspect := range checks.Aspects {
			row.Cells[i] = t.compare(n, aspect)
		}
		position[name] = len(m.Nodes)
		m.Nodes = append(m.Nodes, row)
	}
	for _, f := range t.query(Query{PerNode: true}) { // the worst first
		aspect := slices.IndexFunc(checks.Aspects[:], func(a checks.Aspect) bool { return slices.Contains(a.Codes, f.Code) })
		for _, name := range f.Nodes {
			if i, listed := position[name]; listed && aspect >= 0 {
				m.Nodes[i].Cells[aspect].note(f)
			}
		}
	}
	return m
}

// note records a finding, unless the cell has a worse one. One that is silenced or only for information counts as unusual.
func (c *Cell) note(f Finding) {
	condition := Unusual
	if f.Active() {
		condition += Condition(f.Severity)
	}
	if c.Finding == 0 || condition > c.Condition {
		c.Condition, c.Finding = condition, f.ID
	}
}

// compare returns the cell of the first gauge by which a node stands out, or else that of the aspect's first gauge.
func (t *Tracker) compare(n *nodeState, aspect checks.Aspect) Cell {
	cell := Cell{Gauge: -1}
	for i, gauge := range aspect.Gauges {
		index := checkIndex(gauge.Code)
		level, measured := n.level(index)
		if !measured || !n.checked(t.now) {
			continue
		}
		peers, hasPeers := t.peerLevel(index, n)
		here := Cell{Condition: Usual, Gauge: i, Level: float32(level), Peers: float32(peers), Shown: cell.Shown}
		if i == 0 {
			here.Shown = new(here.Level)
		}
		if hasPeers && gauge.StandsOut(level, peers) {
			here.Condition = Unusual
		}
		if here.Condition > cell.Condition && (i == 0 || here.Condition == Unusual) {
			cell = here
		}
	}
	return cell
}

// checkIndex returns a code's index in checks.All, or -1.
func checkIndex(code checks.Code) int {
	return slices.IndexFunc(checks.All, func(c *checks.Check) bool { return c.Code == code })
}

func (t *Tracker) peerTrends() map[checks.Code][]float32 {
	trends := map[checks.Code][]float32{}
	for _, entry := range t.open {
		if f := entry.current; len(f.Trend) > 0 && trends[f.Code] == nil && checkIndex(f.Code) >= 0 {
			trends[f.Code] = t.medianTrend(checkIndex(f.Code))
		}
	}
	return trends
}

// medianTrend takes the median, point by point from the newest, of the nodes that have no symptom of a check.
func (t *Tracker) medianTrend(index int) (trend []float32) {
	for back := 1; ; back++ {
		var levels []float32
		for _, n := range t.nodes {
			if state := &n.byCheck[index]; n.up() && len(state.observations) == 0 && len(state.Trend) >= back {
				levels = append(levels, state.Trend[len(state.Trend)-back])
			}
		}
		if len(levels) == 0 {
			slices.Reverse(trend)
			return trend
		}
		slices.Sort(levels)
		trend = append(trend, levels[(len(levels)-1)/2])
	}
}
