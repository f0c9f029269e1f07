package state

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
)

// Dial says how to reach a node.
type Dial struct {
	Local, Cluster bool
	Target         ssh.Target
	// Hint is the address at which mDNS now sees the node, if that differs from Target's.
	Hint netip.Addr
}

// Dials returns how to reach every node, by name. The result changes only when News.Overview is set.
func (ns *Nodes) Dials() map[string]Dial {
	dials := map[string]Dial{}
	for name, n := range ns.byName {
		dials[name] = Dial{Local: n.Local, Cluster: n.isCluster(), Target: n.Target, Hint: ns.hint(n)}
	}
	return dials
}

// Dialled reports whether there is still a node with this name, kind and destination. A link may report events
// only while there is.
func (ns *Nodes) Dialled(name string, dial Dial) bool {
	n := ns.get(name)
	return n != nil && n.Target.Dest == dial.Target.Dest && n.isCluster() == dial.Cluster
}

// Connecting reports that a node is being dialled, and the step that this has reached.
func (ns *Nodes) Connecting(name, step string) {
	n := ns.get(name)
	if n.failure != nil {
		n.dialledSince = ns.now
	}
	n.failure, n.step = nil, step
	ns.effects.showNode(n)
}

// Starting reports whether a node is on its first try and may be up in a moment. Commands wait for that, so that
// the first one after a start gets a real answer.
func (ns *Nodes) Starting() bool {
	return slices.ContainsFunc(ns.all(), func(n *node) bool {
		patience := 3 * time.Second
		if n.Local || n.connected || n.step != "" { // it has answered
			patience = 20 * time.Second
		}
		return n.link() == route.Connecting && ns.now.Sub(n.dialledSince) < patience
	})
}

// Arrival returns the step that a node which is being added has reached, or why it will not become ready.
func (ns *Nodes) Arrival(name string) (step string, ready bool, err error) {
	n := ns.get(name)
	switch {
	case n == nil:
		return "", false, fmt.Errorf("%s was removed", name)
	case n.link() == route.Down:
		return "", false, &ssh.Failure{
			Problem: n.failure.Problem, Said: n.failure.Said, Advice: n.advice(), MissingBuild: n.failure.MissingBuild,
		}
	}
	return cmp.Or(n.step, "logging in"), n.link() == route.Up, nil
}

// checkIdentity returns an error if the agent with this id is already another node's.
func (ns *Nodes) checkIdentity(n *node, id string) error {
	switch twin := ns.withID(id); {
	case id == "":
		return errors.New("its agent did not say who it is")
	case twin == nil || twin == n:
		return nil
	case twin.leaving:
		said := "it takes over from " + twin.Name + " once that has finished its jobs"
		return &ssh.Failure{Problem: ssh.Unreachable, Said: said}
	default:
		return &ssh.Failure{
			Problem: ssh.Duplicate, Said: "it is the same machine as " + twin.Name,
			Advice: "if it is a clone, stop hecate there and delete its state directory",
		}
	}
}

func (ns *Nodes) connected(n *node, target ssh.Target) {
	n.silentFrom = n.LastHeard
	n.Target.Address, n.NoAgent, n.LastHeard = target.Address, false, ns.now
	n.connected, n.wasUp, n.failure = true, true, nil
	n.load, n.trips, n.guard = nil, nil, profile.Guard{}
	n.sites = nil // its mounts may have changed
	n.step = "profiling"
	if n.isCluster() {
		n.step = "asking sinfo"
	}
	ns.effects.saveNode(n)
	ns.membershipChanged()
}

func (ns *Nodes) disconnected(n *node, failure *ssh.Failure, nextTry time.Time) {
	if n.failure == nil && n.wasUp && failure != nil {
		n.drops++
		n.wasUp = false
	}
	n.connected, n.failure, n.step, n.capabilities = false, failure, "", nil
	n.dialledSince, n.nextTry = ns.now, nextTry
	n.load, n.others, n.trend, n.declined = nil, nil, nil, ""
	n.sharing, n.waiting, n.waitingAt = nil, agentapi.Waiting{}, time.Time{}
	n.NoAgent = n.NoAgent || failure != nil && failure.Problem == ssh.NoAgent
	ns.effects.discardOrder(n)
	ns.effects.saveNode(n)
	ns.effects.needPlan(atOnce)
}

// AnyRecentlyLost reports whether a node has lately become unreachable, and so may turn up at another address.
func (ns *Nodes) AnyRecentlyLost() bool {
	return slices.ContainsFunc(ns.all(), func(n *node) bool {
		return n.failure != nil && n.failure.Problem == ssh.Unreachable && ns.now.Sub(n.LastHeard) < 10*time.Minute
	})
}
