package state

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/ssh"
)

const (
	// longestSweep is the longest time between two sweeps of a coordinator that was awake all the while.
	longestSweep = 10 * time.Second
	// together is how close in time the losses of two nodes must be, to suggest one cause.
	together = 5 * time.Second
)

// countSilence adds the time since the last sweep to the silence of each node that does not answer. Silence starts
// again from zero if the coordinator was asleep or seems cut off, since it then says nothing about the node.
func (ns *Nodes) countSilence(sinceSweep time.Duration) {
	atFault := sinceSweep > longestSweep || ns.cutOff()
	for _, n := range ns.all() {
		switch {
		case n.connected || n.Local || atFault:
			n.silence = 0
		case n.failure != nil && n.failure.Problem == ssh.Unreachable:
			n.silence += max(0, sinceSweep)
		}
	}
}

// cutOff reports whether the coordinator seems to have lost the network. It reaches no other machine, and either one
// of its own interfaces is down, or its last two peers fell silent together.
func (ns *Nodes) cutOff() bool {
	var lastHeard []time.Time
	unplugged := false
	for _, n := range ns.all() {
		switch {
		case n.Local:
			unplugged = n.unplugged
		case n.connected && n.loadAge < staleAfter:
			return false
		case !n.LastHeard.IsZero():
			lastHeard = append(lastHeard, n.LastHeard)
		}
	}
	slices.SortFunc(lastHeard, func(a, b time.Time) int { return b.Compare(a) })
	return unplugged || len(lastHeard) > 1 && lastHeard[0].Sub(lastHeard[1]) < together
}

func (n *node) noteInterfaces(interfaces []counters.Interface) {
	n.unplugged = slices.ContainsFunc(interfaces, func(i counters.Interface) bool { return i.Down })
}
