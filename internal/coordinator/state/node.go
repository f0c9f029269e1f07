package state

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/share"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
)

// staleAfter is the number of sweeps, a second apart, for which a sample stays fresh. Counting sweeps instead of
// time keeps a coordinator whose own machine has slept from blaming its peers.
const staleAfter = 10

// node is a machine that the coordinator dials. The maps and slices in its record are replaced, never written to.
type node struct {
	store.Node
	// section is the node's section of the table, or an empty one.
	section *route.NodeEntry
	// leaving is set once the node has been removed. It stays until its attempts have ended.
	leaving bool

	connection
	readings
	switching switching

	attempts  map[job.Key]*attempt
	pipelines map[job.Pipeline]*pipeline
	// lag is the recent time from a placement until the node confirmed it.
	lag time.Duration
	// declined is why the node last turned a job down. It gets no other job until it reports a change.
	declined string
	shortage shortage

	streak failureStreak
	// probing is set while the watch list has the node benchmarked.
	probing bool

	// tierScore is the score that its tier was last worked out from.
	tierScore     float64
	strengthCache *strength
}

// connection is the state of the link to a node.
type connection struct {
	connected bool
	// failure is why the node is down. It is nil while the node is up or on its first try.
	failure *ssh.Failure
	// step says how far connecting has come.
	step string
	// dialledSince is when the last connection or dial failed, or when the first dial began.
	dialledSince    time.Time
	nextTry, beatAt time.Time
	// drops counts the times that the node went from up to down.
	drops uint64
	wasUp bool
	// silence is how long the node has not answered, while the coordinator was able to hear it.
	silence time.Duration
	// silentFrom is when the node was last heard before this connection.
	silentFrom time.Time

	// capabilities lists what its agent supports. It is nil while there is no connection.
	capabilities []string
	// sites says which directories the node was found to have during this connection.
	sites map[route.Site]bool
	// doubtful names the owners whose results may be incomplete, because the node restarted before syncing them.
	doubtful []string
}

// readings is what a node has recently reported.
type readings struct {
	load *agentapi.Load
	// loadAge counts the sweeps since loadAt.
	loadAge int
	loadAt  time.Time
	trend   []clientapi.Point
	guard   profile.Guard
	// unplugged is set if a network interface that it has used has no link.
	unplugged bool
	// trips holds recent round trips, in milliseconds.
	trips []float64
	// others is what other coordinators and other users held on the node at othersAt.
	others   []agentapi.Hold
	othersAt time.Time
	// sharing is nil until the node has described its other users, and if the table has turned sharing off.
	sharing *share.View
	// waiting is what the node was told at waitingAt.
	waiting   agentapi.Waiting
	waitingAt time.Time
}

func newNode(record store.Node) *node {
	return &node{
		Node: record, section: &route.NodeEntry{},
		attempts: map[job.Key]*attempt{}, pipelines: map[job.Pipeline]*pipeline{},
	}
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

// sample returns the node's load, or nil if that is not fresh.
func (n *node) sample() *agentapi.Load {
	if !n.connected || n.loadAge >= staleAfter {
		return nil
	}
	return n.load
}

// slots returns nil if the number is not known.
func (n *node) slots() *int {
	switch {
	case n.section.Slots != nil:
		return n.section.Slots
	case n.isCluster() && n.cluster().Nodes > 0:
		return new(n.cluster().Cores)
	case n.isCluster() || n.Facts == nil:
		return nil
	}
	return new(max(0, n.Facts.Host.Cores))
}

func (n *node) slotsUsed() (used int) {
	for _, a := range n.attempts {
		if !a.waitsItsTurn() && (a.Executor != route.Slurm || a.Phase.Begun()) {
			used += a.Slots
		}
	}
	for _, hold := range n.others {
		used += hold.Slots
	}
	return used
}

func (n *node) portsUsed() (ports []int) {
	for _, a := range n.attempts {
		ports = append(ports, a.Ports...)
	}
	for _, hold := range n.others {
		ports = append(ports, hold.Ports...)
	}
	return ports
}

// sensitive is by default true only for this machine, and not if it is a login host, whose jobs run elsewhere.
func (n *node) sensitive() bool {
	if n.section.Sensitive != nil {
		return *n.section.Sensitive
	}
	return n.Local && !n.isCluster()
}

// shares reports whether the node is known to see a submitter's directory.
func (n *node) shares(site route.Site) bool {
	return site.KnownTo(n.Name, n.Local) || n.sites[site]
}

// executors returns those that the table allows and the agent has, or nil if they are not known.
func (n *node) executors() []route.Executor {
	allowed := n.section.Executors
	switch {
	case n.NoAgent:
		return []route.Executor{}
	case n.Facts == nil || n.isCluster():
		return allowed
	case allowed == nil:
		return n.Facts.Executors
	}
	lacks := func(e route.Executor) bool { return !slices.Contains(n.Facts.Executors, e) }
	return slices.DeleteFunc(slices.Clone(allowed), lacks)
}

func (n *node) sortedAttempts() []*attempt { return sortedAttempts(maps.Values(n.attempts)) }

// hasAttemptOf reports whether an attempt may still be writing to an owner's area.
func (n *node) hasAttemptOf(owner string) bool {
	for _, a := range n.attempts {
		if a.Owner == owner {
			return true
		}
	}
	return false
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
