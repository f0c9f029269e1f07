package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
)

// staleAfter is how many sweeps, a second apart, a sample stays fresh for. Counting
// them spares the peers of a coordinator whose own machine has slept.
const staleAfter = 10

// node is a machine that is dialled. Maps and slices in its record are replaced, never written to.
type node struct {
	store.Node
	// entry is its section of the table; one that has none gets an empty one.
	entry *route.NodeEntry
	// leaving is set once nothing names it any more. It stays until its attempts have ended.
	leaving bool

	connected bool
	// failure is why it is down. It is nil while the node is up, or on its first try.
	failure      *ssh.Failure
	step         string // of connecting
	dialledSince time.Time
	nextTry      time.Time

	load      *agentapi.Load
	loadAge   int
	loadAt    time.Time
	trend     []clientapi.Point
	guard     profile.Guard
	trips     []float64 // recent round trips, in milliseconds
	clusterBy float64
	known     *strength // nil when it must be worked out again

	sites     map[route.Site]bool // as of this connection
	attempts  map[job.Key]*attempt
	pipelines map[job.Pipeline]*pipeline
	// lag is how long it has lately taken from a placement until the node was heard to have it.
	lag      time.Duration
	others   []agentapi.Hold
	othersAt time.Time
	// declined is why it last turned a job down. It gets no other until it reports a change.
	declined string
	shortage shortage
	// doubtful is as in its Welcome.
	doubtful []string
	suspicion
	// drops counts the times that it went from up to down. probing is set while the watch list has it measured.
	drops          uint64
	wasUp, probing bool
}

func newNode(record store.Node) *node {
	return &node{Node: record, entry: &route.NodeEntry{}, attempts: map[job.Key]*attempt{}, pipelines: map[job.Pipeline]*pipeline{}}
}

func (s *State) addNode(record store.Node) *node {
	n := newNode(record)
	n.dialledSince = s.now
	s.nodes[n.Name], s.sorted = n, nil
	s.tracker.SetUsual(n.Name, n.Usual)
	s.membershipChanged()
	return n
}

func (s *State) dropNode(n *node) {
	delete(s.nodes, n.Name)
	delete(s.outbox, n.Name)
	n.connected, s.sorted = false, nil
	s.history.forget(n.Name)
	s.tallies.forget(n.Name)
	s.collectAll()
	s.saveNode(n)
	s.membershipChanged()
}

func (s *State) membershipChanged() {
	s.seen.stale, s.tiersAt.stale, s.news.Overview = true, true, true
	s.needPlan(atOnce)
}

// restoreNodes also follows this machine to a new hostname.
func (s *State) restoreNodes(records []store.Node) {
	local := store.Node{Name: s.localName, Local: true}
	for _, record := range records {
		if record.Local {
			local = record
		} else {
			s.addNode(record)
		}
	}
	if s.nodes[s.localName] != nil && local.Name != s.localName {
		s.localName = local.Name
	}
	s.pending.nodes[local.Name] = true
	local.Name = s.localName
	s.saveNode(s.addNode(local))
}

func (s *State) allNodes() []*node {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.nodes), func(a, b *node) int { return strings.Compare(a.Name, b.Name) })
	}
	return s.sorted
}

func (s *State) nodeByID(id string) *node {
	for _, n := range s.allNodes() {
		if n.ID == id && id != "" {
			return n
		}
	}
	return nil
}

// find returns the node of that name, or an error that suggests the nearest.
func (s *State) find(name string) (*node, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if n := s.nodes[name]; n != nil {
		return n, nil
	}
	if _, seen := s.strangers()[name]; seen {
		return nil, wire.Invalid.Errorf("%s has only been seen on the LAN; `hecate add %[1]s` adds it", name)
	}
	unknown := text.Unknown("node", name, slices.Collect(maps.Keys(s.nodes)))
	return nil, &wire.Error{Kind: wire.Invalid, Message: unknown.Error(), UnknownNode: name}
}

// age is called once a sweep.
func (s *State) age(n *node) {
	if n.loadAge++; n.loadAge == staleAfter && n.connected {
		s.showNode(n)
	}
	s.reviewRoom(n)
	s.reviewSuspicion(n)
	s.reviewWatch(n)
	if n.leaving && len(n.attempts) == 0 {
		s.dropNode(n)
	}
}

// sample returns the node's load, or nil if that is not fresh.
func (n *node) sample() *agentapi.Load {
	if !n.connected || n.loadAge >= staleAfter {
		return nil
	}
	return n.load
}

func (n *node) link() route.Link {
	switch {
	case n.connected && n.load != nil && n.Facts != nil && (!n.isCluster() || n.Facts.Cluster != nil):
		return route.Up
	case n.failure != nil:
		return route.Down
	}
	return route.Connecting
}

func (n *node) slots() *int {
	if n.entry.Slots == nil && n.isCluster() {
		return map[bool]*int{true: new(n.cluster().Cores)}[n.cluster().Nodes > 0]
	} else if n.entry.Slots == nil && n.Facts != nil {
		return new(max(0, n.Facts.Host.Cores))
	}
	return n.entry.Slots
}

func (n *node) slotsUsed() (used int) {
	for _, a := range n.attempts {
		if !a.rides() && (a.Executor != route.Slurm || a.Phase.Begun()) {
			used += a.Slots
		}
	}
	for _, hold := range n.others {
		used += hold.Slots
	}
	return used
}

// sensitive is by default this machine alone. A cluster's jobs run on others, even if this is its login host.
func (n *node) sensitive() bool { return *cmp.Or(n.entry.Sensitive, new(n.Local && !n.isCluster())) }

// executors returns those that both the table allows and the agent has, or nil if that is not known.
func (n *node) executors() []route.Executor {
	switch allowed := n.entry.Executors; {
	case n.NoAgent:
		return []route.Executor{}
	case n.Facts == nil || n.isCluster():
		return allowed
	case allowed == nil:
		return n.Facts.Executors
	default:
		return slices.DeleteFunc(slices.Clone(allowed), func(e route.Executor) bool { return !slices.Contains(n.Facts.Executors, e) })
	}
}

// profile returns the agent's baseline, with the link as measured from here and
// the table's figures where nothing was detected. It is nil if there is neither.
func (n *node) profile() *profile.Profile {
	switch {
	case n.isCluster():
		return n.clusterProfile()
	case n.Facts != nil && n.Facts.Profile != nil:
		return new(n.complete(*n.Facts.Profile))
	case n.entry.RAMGB+n.entry.VRAMGB+n.entry.NPUTOPS > 0:
		return new(n.complete(profile.Profile{}))
	}
	return nil
}

// AsSeenFromHere completes a profile that a node has just taken, as its baseline is.
func (s *State) AsSeenFromHere(name string, p profile.Profile) profile.Profile {
	if n := s.nodes[name]; n != nil {
		return n.complete(p)
	}
	return p
}

func (n *node) complete(p profile.Profile) profile.Profile {
	declare(&p.RAMGB, n.entry.RAMGB)
	declare(&p.VRAMGB, n.entry.VRAMGB)
	declare(&p.NPUTOPS, n.entry.NPUTOPS)
	if n.Latency.Value > p.LatencyMS.Value { // loopback is the floor
		p.LatencyMS = n.Latency
	}
	if !n.Local {
		p.NetworkMBps = n.Bandwidth
	}
	return p
}

func declare(figure *profile.Figure, value float64) {
	if !figure.Known() && value > 0 {
		*figure = profile.Figure{Value: value, Source: profile.Declared, Note: "from the table"}
	}
}

// score returns nil for a node that has never been measured.
func (n *node) score() *float64 {
	if n.Facts == nil || n.Facts.Profile == nil || n.isCluster() {
		return nil
	}
	return new(n.strength().score)
}

// busy says why the guard keeps jobs off the node, or returns "".
func (s *State) busy(n *node) string {
	if !s.table.Guard.Enabled {
		return ""
	}
	return n.guard.Busy()
}
