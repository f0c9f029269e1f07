package route

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// This file routes among nodes that must be started, or that cost money.

// Power describes a node whose power hecate manages.
type Power struct {
	// Dormant is set if the node is off or is starting. The rest of its Node then says how it will be once it is up.
	Dormant, Starting bool
	// Unmeasured is set if a dormant node's slots are not known.
	Unmeasured bool
	// Usually is how long a start takes, or zero if that is not known.
	Usually     time.Duration
	CostPerHour float64
	BurstAfter  time.Duration
	// Unable says, after the node's name, why it takes no job at present, or is empty.
	Unable string
}

func (n *Node) dormant() bool { return n.Power != nil && n.Power.Dormant }

// expense orders nodes by what it takes to use them: free before paid, and then up, starting and off.
func (n *Node) expense() []float64 {
	p := cmp.Or(n.Power, &Power{})
	rank := func(b bool) float64 { return map[bool]float64{true: 1}[b] }
	return []float64{rank(p.CostPerHour > 0), rank(p.Dormant), rank(p.Dormant && !p.Starting), p.CostPerHour}
}

func compareExpense(a, b candidate) int {
	if a.Power == nil && b.Power == nil {
		return 0
	}
	return slices.Compare(a.expense(), b.expense())
}

// checkPower completes the hard filters for a managed node. failure is their first temporary one. What can be learnt only
// by starting a node is no reason not to start it.
func checkPower(n *Node, r *request, failure result) result {
	switch {
	case n.Power.Unable != "":
		return result{PowerHeld, n.Power.Unable}
	case !n.dormant():
		return cmp.Or(checkInService(n), failure)
	case n.Drained:
		return result{IsDrained, withReason("is drained", n.DrainReason)}
	case !n.Probed && r.cards > 0 && !n.VRAMGB.Known && !slices.ContainsFunc(n.DeclaredTags, isAPI):
		return result{NotProbed, "is off, and the table declares no GPU for it"}
	case failure.code == NotProbed:
		return result{}
	}
	return failure
}

// deferBursts moves to waiting the nodes whose burst_after the job has not waited for, unless only such nodes can run it.
func (r *request) deferBursts(fitting, waiting []candidate) (newFitting, newWaiting []candidate) {
	bursts := func(c candidate) bool { return c.Power != nil && c.Power.BurstAfter > 0 }
	if !slices.ContainsFunc(fitting, bursts) {
		return fitting, waiting
	}
	others := slices.DeleteFunc(slices.Concat(fitting, waiting),
		func(c candidate) bool { return bursts(c) || c.Cluster != nil })
	for _, c := range fitting {
		if !bursts(c) || len(others) < max(1, r.Nodes) || c.Name == r.Node || slices.Contains(r.Overdue, c.Name) {
			newFitting = append(newFitting, c)
			continue
		}
		c.setVerdict(LiveState, NotYet, "takes it after "+units.Duration(c.Power.BurstAfter)+" of waiting")
		waiting = append(waiting, c)
	}
	return newFitting, waiting
}

// cheapest keeps the nodes that it takes the least to use.
func cheapest(fitting []candidate) []candidate {
	best := slices.MinFunc(fitting, compareExpense)
	return slices.DeleteFunc(fitting, func(c candidate) bool {
		switch {
		case compareExpense(c, best) == 0:
			return false
		case c.Power.CostPerHour > best.expense()[3]:
			c.setVerdict(Preference, Outranked, "fits, but costs "+units.Money(c.Power.CostPerHour)+" an hour")
		default:
			c.setVerdict(Preference, Outranked, "fits, but is not up")
		}
		return true
	})
}

// awaitStart turns a decision to run into a wait, if any of its nodes is dormant.
func (d *Decision) awaitStart(s Swarm) {
	var usually time.Duration
	var cost float64
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.dormant() && slices.ContainsFunc(d.AllParts(), func(p Part) bool { return p.Node == n.Name }) {
			d.Starts, usually, cost = append(d.Starts, n.Name), max(usually, n.Power.Usually), cost+n.Power.CostPerHour
		}
	}
	if d.Starts == nil {
		return
	}
	d.Action, d.Cause = Queue, "starting "+text.List(d.Starts, maxGroups)
	if usually > 0 {
		d.Cause += fmt.Sprintf(", usually %.0f s", max(1, usually.Seconds()))
	}
	if cost > 0 {
		d.Cause += ", " + units.Money(cost) + " an hour"
	}
	d.Why, d.Sentence = d.Cause, ""
}
