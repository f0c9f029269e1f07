package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/route"
)

// unmeasuredSlots stands for the slots of a dormant node that has never been up, and declares none.
const unmeasuredSlots = 1 << 16

// powerEntry is zero for the queue's own machine, since one table may serve several.
func (n *node) powerEntry() route.PowerEntry {
	if n.Local {
		return route.PowerEntry{}
	}
	return n.section.Power
}

func (n *node) isPaid() bool { return n.powerEntry().CostPerHour > 0 }

// mustBeStopped reports whether the node costs money until hecate stops it.
func (n *node) mustBeStopped() bool {
	return n.isPaid() && n.powerEntry().Stop != "" && n.Power.State != "" && n.Power.State != clientapi.PowerOff
}

// inTable reports whether the table makes the node a member, with or without `hecate add`.
func inTable(section *route.NodeEntry) bool { return section.SSH != "" || section.Power.CanStart() }

func (n *node) unreachable() bool { return n.failure != nil && n.failure.Problem == ssh.Unreachable }

// hasWork reports whether anybody's job is on the node. One that only waits to be killed on a silent node does not count.
func (n *node) hasWork() bool {
	for _, a := range n.attempts {
		if n.connected || !a.Cancel {
			return true
		}
	}
	return len(n.others) > 0
}

// resting reports whether the node is off, or on its way on or off, on purpose.
func (n *node) resting() bool { return n.Power.State != "" && n.Power.State != clientapi.PowerOn }

// dormant reports whether the node is not up, and a start would bring it up or is doing so.
func (n *node) dormant() bool {
	return n.link() != route.Up && n.powerEntry().CanStart() && (n.resting() || n.unreachable() && !n.hasWork())
}

// unable says why a managed node gets no job now, or returns "".
func (n *node) unable(s *shared) string {
	switch p := n.Power; {
	case p.StartError != "" && !p.RetryAt.IsZero() && p.State != clientapi.PowerStarting:
		return "did not start (" + p.StartError + "), and is tried again at " + clock(p.RetryAt, s.now)
	case p.State == clientapi.PowerStopping:
		return "is stopping"
	case n.isPaid() && s.overBudget():
		return "costs money, and " + s.budgetSpent()
	}
	return ""
}

// routable returns a node as the router sees it. A dormant one is as it, or else another of its pool, was last seen.
func (ns *Nodes) routable(n *node) route.Node {
	entry := n.powerEntry()
	if !entry.Managed() {
		return n.routable(ns.shared)
	}
	power := &route.Power{
		Dormant: n.dormant(), Starting: n.Power.State == clientapi.PowerStarting, Usually: n.Power.Usually,
		CostPerHour: entry.CostPerHour, BurstAfter: n.section.BurstAfter, Unable: n.unable(ns.shared),
	}
	model := n
	if power.Dormant && n.Facts == nil && entry.Pool != "" {
		if i := slices.IndexFunc(ns.all(),
			func(m *node) bool { return m.section.Power.Pool == entry.Pool && m.Facts != nil }); i >= 0 {
			known := ns.all()[i]
			model = newNode(n.Node)
			model.section, model.Facts, model.Commands = n.section, known.Facts, known.Commands
			power.Usually = cmp.Or(power.Usually, known.Power.Usually)
		}
	}
	r := model.routable(ns.shared)
	if r.Power = power; power.Dormant {
		power.Unmeasured = r.Slots == nil
		r.Link, r.Busy, r.Slots, r.SlotsUsed = route.Up, "", cmp.Or(r.Slots, new(unmeasuredSlots)), 0
		r.FreeMemory = new(int64(r.RAMGB.Value * float64(units.GB)))
		for i := range r.Cards {
			r.Cards[i].Fresh, r.Cards[i].Whole, r.Cards[i].Shared = true, false, 0
		}
	}
	return r
}

// addPower says in a managed node's row whether it is on, and why.
func (v *Views) addPower(row *clientapi.Node, n *node) {
	entry := n.powerEntry()
	if !entry.Managed() {
		return
	}
	row.Power = cmp.Or(n.Power.State, clientapi.PowerOn)
	note := strings.TrimPrefix(n.unable(v.shared), "is ")
	switch {
	case row.Power == clientapi.PowerStarting:
		note = "starting" + onlyIf(n.Power.Usually > 0, ", usually "+units.Duration(n.Power.Usually.Round(time.Second)))
		if n.failure != nil && !n.unreachable() {
			note += "; " + row.Reason
		}
	case row.Power == clientapi.PowerOff:
		note = "off; " + cmp.Or(note, onlyIf(entry.CanStart(), "starts when a job needs it"), "hecate has stopped it")
	case n.Power.StopError != "":
		note = "did not stop: " + n.Power.StopError
	case n.switching.keptOn != "":
		note = "stays on: " + n.switching.keptOn
	}
	if n.resting() && (!n.connected || row.Power == clientapi.PowerStopping && !n.switching.busy) {
		*row = clientapi.Node{
			Name: row.Name, State: clientapi.Down, Power: row.Power, Paused: row.Paused, Address: row.Address,
			Tier: row.Tier, Score: row.Score, Tags: row.Tags, Executors: row.Executors, Slots: row.Slots,
			Understated: row.Understated, CardCount: row.CardCount,
		}
	}
	parts := []string{note, row.Reason, onlyIf(n.isPaid(), units.Money(entry.CostPerHour)+" an hour")}
	row.Reason = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// unguarded names the first key that a paid node lacks to be sure to stop, or returns "".
func (n *node) unguarded() string {
	entry := n.powerEntry()
	return onlyIf(n.isPaid(), cmp.Or(
		onlyIf(entry.Stop == "", "stop"), onlyIf(entry.IdleStop == 0, "idle_stop"), onlyIf(entry.OnOrphan == "", "on_orphan")))
}
