package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/share"
	"hecate/internal/ssh"
	"hecate/route"
)

// Nodes is the membership of the swarm, with each node's link and readings.
type Nodes struct {
	*shared
	effects *Effects

	byName map[string]*node
	// sorted is by name. It is nil when it must be built again.
	sorted []*node
	seen   seen
	tiers  tiers
	// anyShared is set once any node has had another user.
	anyShared bool
	// troubleAt is the last sweep that found the coordinator just started, just woken or cut off.
	troubleAt time.Time
}

// get returns nil if there is no such node.
func (ns *Nodes) get(name string) *node { return ns.byName[name] }

// all returns the nodes in order of name. Adding or removing a node leaves the returned slice as it was.
func (ns *Nodes) all() []*node {
	if ns.sorted == nil {
		byName := func(a, b *node) int { return strings.Compare(a.Name, b.Name) }
		ns.sorted = slices.SortedFunc(maps.Values(ns.byName), byName)
	}
	return ns.sorted
}

// withID returns the node whose agent has this id, or nil.
func (ns *Nodes) withID(id string) *node {
	for _, n := range ns.all() {
		if n.ID == id && id != "" {
			return n
		}
	}
	return nil
}

// find returns the node that a user has named, or an error that suggests the nearest name.
func (ns *Nodes) find(name string) (*node, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if n := ns.get(name); n != nil {
		return n, nil
	}
	if _, seen := ns.Stranger(name); seen {
		return nil, wire.Invalid.Errorf("%s has only been seen on the LAN; `hecate add %[1]s` adds it", name)
	}
	unknown := text.Unknown("node", name, slices.Collect(maps.Keys(ns.byName)))
	return nil, &wire.Error{Kind: wire.Invalid, Message: unknown.Error(), UnknownNode: name}
}

func (ns *Nodes) findAll(names []string) (nodes []*node, err error) {
	for _, name := range names {
		n, err := ns.find(name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// canonical returns the names that a user gave as the nodes spell them.
func (ns *Nodes) canonical(given []string) (names []string, err error) {
	nodes, err := ns.findAll(given)
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names, err
}

// Members returns the names of the given nodes, sorted and each once. With none given, it returns all.
func (ns *Nodes) Members(given []string) ([]string, error) {
	if len(given) == 0 {
		return slices.Sorted(maps.Keys(ns.byName)), nil
	}
	names, err := ns.canonical(given)
	slices.Sort(names)
	return slices.Compact(names), err
}

func (ns *Nodes) add(record store.Node) *node {
	n := newNode(record)
	n.dialledSince = ns.now
	ns.byName[n.Name] = n
	ns.sorted = nil
	ns.membershipChanged()
	return n
}

func (ns *Nodes) remove(n *node) {
	delete(ns.byName, n.Name)
	ns.sorted = nil
	n.connected = false
	ns.effects.discardOrder(n)
	ns.effects.deleteNode(n.Name)
	ns.effects.showNode(n)
	ns.membershipChanged()
}

func (ns *Nodes) membershipChanged() {
	ns.seen.stale, ns.tiers.stale = true, true
	ns.effects.showOverview()
	ns.effects.needPlan(atOnce)
}

// Locate returns how a node is dialled.
func (ns *Nodes) Locate(name string) (clientapi.Candidate, error) {
	n, err := ns.find(name)
	if err != nil {
		return clientapi.Candidate{}, err
	}
	if n.Local {
		const format = "%s holds the queue, so it is always in the swarm and needs no login"
		return clientapi.Candidate{}, wire.Invalid.Errorf(format, n.Name)
	}
	return clientapi.Candidate{Name: n.Name, Target: n.Target, Key: ssh.HostKey{Known: true}}, nil
}

// CheckCandidate returns an error if the candidate's name belongs to another machine.
func (ns *Nodes) CheckCandidate(c clientapi.Candidate) error {
	switch n := ns.get(c.Name); {
	case n == nil:
		return nil
	case n.Local:
		return wire.Invalid.Errorf(
			"%s holds the queue, so it is always in the swarm; for another of that name, use --name", c.Name)
	case n.Target.Dest == c.Target.Dest:
		return nil
	case n.section.SSH != "":
		return wire.Invalid.Errorf(
			"%s has ssh = %q in %s:%d; change that with `hecate edit`, or give this machine another --name",
			c.Name, n.section.SSH, ns.tableName(), n.section.Line)
	case n.ID != "" && n.link() != route.Down:
		return wire.Invalid.Errorf("%s is already a node, at %s; for another machine, use --name", c.Name, n.Target)
	}
	return nil
}

// removable returns the node that a request names, or an error if it may not be removed.
func (ns *Nodes) removable(r clientapi.RemoveRequest) (*node, error) {
	n, err := ns.find(r.Node)
	switch {
	case err != nil:
		return nil, err
	case n.Local:
		return nil, wire.Invalid.Errorf("%s holds the queue; to keep jobs off it, drain it or set slots = 0", n.Name)
	case inTable(n.section):
		return nil, wire.Invalid.Errorf(
			"%s is named in %s:%d, which hecate never rewrites; delete it there first", n.Name, ns.tableName(), n.section.Line)
	case n.connected && len(n.attempts) > 0 && !r.Force:
		return nil, fmt.Errorf(
			"%s is running %s; drain it and wait, or use --force to cancel them", n.Name, text.Count(len(n.attempts), "job"))
	}
	return n, nil
}

// ErrCluster completes a sentence about a node that has no ledger.
var ErrCluster = errors.New("is a cluster, which Slurm shares")

// Shares returns the table's time for a booking to lapse, or an error if the table has turned sharing off on a node.
func (ns *Nodes) Shares(name string) (lapse time.Duration, err error) {
	n, err := ns.find(name)
	switch {
	case err != nil:
		return 0, err
	case n.isCluster():
		return 0, fmt.Errorf("%s %w", n.Name, ErrCluster)
	case n.isPrivate(ns.table):
		return 0, fmt.Errorf("%s has sharing = false in %s", n.Name, ns.tableName())
	}
	return ns.table.BookingLapse, nil
}

// DrainedByMe reports whether this user has drained a node for all users.
func (ns *Nodes) DrainedByMe(name string) bool {
	n, err := ns.find(name)
	return err == nil && n.sharing != nil &&
		slices.ContainsFunc(n.sharing.Drains, func(d share.Drain) bool { return d.User == n.sharing.Me })
}

// Leaving reports whether a node that was removed is still connected, so that its jobs can be killed.
func (ns *Nodes) Leaving(name string) bool {
	n := ns.get(strings.ToLower(name))
	return n != nil && n.leaving && n.connected
}
