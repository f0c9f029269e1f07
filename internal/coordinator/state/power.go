package state

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/route"
)

const (
	defaultStartWithin = 10 * time.Minute
	// stopWithin is how long a node may still answer after its stop command.
	stopWithin = 5 * time.Minute
	// redialEvery is how often a starting node that refuses the login is tried. It may not have been given its keys yet.
	redialEvery = 10 * time.Second
	// startAgainEvery is how often the start of a silent node with jobs is repeated. It may have been on until just now.
	startAgainEvery = time.Minute
	// The pause after a failure doubles from firstPowerPause up to maxPowerPause.
	firstPowerPause, maxPowerPause = 30 * time.Second, 30 * time.Minute
)

// Power starts nodes for the waiting work, stops those that are idle, and counts what they cost.
type Power struct {
	*shared
	effects *Effects
	nodes   *Nodes
	files   *Files
	// savedAt is when the spending was last saved.
	savedAt time.Time
}

// Switch asks for a node to be started or stopped. It is answered by Power.Switched.
type Switch struct {
	Node   string
	On     bool
	Entry  route.PowerEntry
	Target ssh.Target
}

// Switched is the outcome of a Switch.
type Switched struct {
	Error string
	// InUse says why the node was not stopped after all, or is empty.
	InUse string
	// Address is where the node has been found, if it is valid. NewKey is as in store.Power.
	Address netip.Addr
	NewKey  string
}

// switching is the part of a node's power that is not stored.
type switching struct {
	// asked is set once this coordinator has asked for the Switch that the state calls for, and busy until that is answered.
	asked, busy bool
	// usedAt is when the node was last known to be needed, and keptOn says why, unless that was for its jobs.
	usedAt, dialledAt time.Time
	keptOn            string
	// orphan is what its agent has been told, or nil.
	orphan *agentapi.Orphan
}

func (p *Power) set(n *node, state clientapi.Power) {
	p.bill()
	n.Power.State, n.Power.Since = state, p.now
	n.switching.asked, n.switching.usedAt = false, p.now
	p.effects.editMeta()
	p.effects.saveNode(n)
	p.effects.needPlan(atOnce)
}

// begin starts or stops a node.
func (p *Power) begin(n *node, state clientapi.Power) {
	p.set(n, state)
	n.wasUp, n.Boot = false, "" // neither the lost link nor the reboot is a fault
	p.ask(n)
}

// ask has the command run that the node's state calls for.
func (p *Power) ask(n *node) {
	n.switching.asked, n.switching.busy = true, true
	p.effects.chores.Switch = append(p.effects.chores.Switch,
		Switch{Node: n.Name, On: n.Power.State == clientapi.PowerStarting, Entry: n.powerEntry(), Target: n.Target})
}

// startForWork starts the nodes that a plan has found work for. One that is up already waits for the rest of a gang.
func (p *Power) startForWork(names []string) {
	for _, name := range names {
		if n := p.nodes.get(name); n.link() == route.Up {
			n.switching.usedAt = p.now
		} else if n.Power.State != clientapi.PowerStarting {
			n.Power.ByHand = false
			p.begin(n, clientapi.PowerStarting)
		}
	}
}

// Switched takes the outcome of a Switch.
func (p *Power) Switched(s Switch, outcome Switched) {
	n := p.nodes.get(s.Node)
	if n == nil {
		return
	}
	n.switching.busy, n.switching.dialledAt = false, p.now
	switch failure := text.Clip(outcome.Error, maxNote); {
	case s.On && failure != "" && n.link() != route.Up:
		p.startFailed(n, failure)
	case s.On:
		n.Power.NewKey = outcome.NewKey
		if outcome.Address.IsValid() {
			n.Target.Address = outcome.Address
		}
		p.effects.saveNode(n)
		p.redial(n)
	case outcome.InUse != "":
		p.set(n, clientapi.PowerOn)
		n.switching.keptOn = text.Clip(outcome.InUse, maxNote)
	case failure != "":
		p.stopFailed(n, failure)
	default:
		p.review(n)
	}
}

// redial has a node dialled afresh, whatever it answered before.
func (p *Power) redial(n *node) {
	if n.switching.dialledAt = p.now; !n.connected {
		n.failure = &ssh.Failure{Problem: ssh.Unreachable, Said: "it has not answered yet"}
		p.effects.chores.Redial = append(p.effects.chores.Redial, n.Name)
	}
}

func (p *Power) backOff(n *node) {
	n.Power.RetryAt = p.now.Add(min(firstPowerPause<<min(n.Power.Failures, 10), maxPowerPause))
	n.Power.Failures++
}

// startFailed gives up on a start. The node may be running all the same, so a paid one is stopped unless it has jobs.
func (p *Power) startFailed(n *node, why string) {
	n.Power.StartError = why
	p.backOff(n)
	switch {
	case n.hasWork():
		p.set(n, clientapi.PowerOn)
	case n.isPaid() && n.powerEntry().Stop != "":
		p.begin(n, clientapi.PowerStopping)
	default:
		p.set(n, clientapi.PowerOff)
	}
}

func (p *Power) stopFailed(n *node, why string) {
	n.Power.StopError = why
	p.backOff(n)
	p.set(n, clientapi.PowerOn)
}

// review moves a node's power on. It is called once a sweep, and when the node comes up.
func (p *Power) review(n *node) {
	p.tellOfOrphaning(n)
	switch state := n.Power.State; {
	case n.switching.busy:
	case !n.powerEntry().Managed():
		n.Power = store.Power{}
	case (state == clientapi.PowerStarting || state == clientapi.PowerStopping) && !n.switching.asked:
		p.begin(n, state) // an earlier coordinator may have died before the command ran
	case state == clientapi.PowerStarting:
		p.reviewStarting(n)
	case state == clientapi.PowerStopping:
		p.reviewStopping(n)
	case state == clientapi.PowerOn && p.mayBeOffWithResults(n) && !p.now.Before(n.Power.RetryAt):
		n.Power.ByHand = false
		p.begin(n, clientapi.PowerStarting)
	case state == clientapi.PowerOn:
		p.reviewOn(n)
	case n.link() == route.Up:
		p.cameUp(n)
	case state == "" && n.unreachable() && n.powerEntry().CanStart():
		p.set(n, clientapi.PowerOff)
	}
	if at := n.Power.RetryAt; !at.IsZero() && !p.now.Before(at) {
		n.Power.RetryAt = time.Time{}
		p.effects.needPlan(atOnce)
	}
}

func (p *Power) cameUp(n *node) {
	n.Power = store.Power{Usually: n.Power.Usually, NewKey: n.Power.NewKey}
	p.set(n, clientapi.PowerOn)
}

func (p *Power) reviewStarting(n *node) {
	took, limit := p.now.Sub(n.Power.Since), cmp.Or(n.powerEntry().StartWithin, defaultStartWithin)
	var problem ssh.Problem
	said := "it has not been profiled"
	if n.failure != nil {
		problem, said = n.failure.Problem, (&ssh.Failure{Said: n.failure.Said, Advice: n.advice()}).Error()
	}
	switch badKey := problem == ssh.UnknownKey || problem == ssh.ChangedKey; {
	case n.link() == route.Up:
		n.Power.Usually = (cmp.Or(n.Power.Usually, took) + took) / 2
		p.cameUp(n)
	case badKey && !n.Power.ByHand:
		p.startFailed(n, "its host key is not trusted; `hecate wake "+n.Name+"` starts it so that you can check that, "+
			"or new_disk = \"trust\" accepts it")
	case took > limit:
		p.startFailed(n, "it was not ready within "+units.Duration(limit)+": "+said)
	case p.mayBeOffWithResults(n) && p.now.Sub(n.switching.dialledAt) > startAgainEvery:
		p.ask(n)
	case problem == ssh.NeedsLogin && p.now.Sub(n.switching.dialledAt) > redialEvery:
		p.redial(n)
	}
}

func (p *Power) reviewStopping(n *node) {
	switch {
	case !n.connected:
		p.wentOff(n)
	case p.now.Sub(n.Power.Since) > stopWithin:
		p.stopFailed(n, "it still answers "+units.Duration(stopWithin)+" after the command")
	}
}

func (p *Power) wentOff(n *node) {
	if n.powerEntry().Address != "" { // another machine may get that address
		n.Target.Address = netip.Addr{}
		p.effects.chores.Redial = append(p.effects.chores.Redial, n.Name)
	}
	n.Power.StopError = ""
	p.set(n, clientapi.PowerOff)
}

// mayBeOffWithResults reports whether a node has been silent for so long that its jobs may have ended, and on_orphan
// may have run.
func (p *Power) mayBeOffWithResults(n *node) bool {
	entry := n.powerEntry()
	return entry.OnOrphan != "" && entry.CanStart() && n.unreachable() && n.hasWork() &&
		p.now.Sub(n.LastHeard) >= entry.IdleStop
}

// reviewOn stops a node that has been idle for long enough.
func (p *Power) reviewOn(n *node) {
	entry, s := n.powerEntry(), &n.switching
	if n.Power.StartError != "" && n.link() == route.Up { // it was given up on while it had jobs, and has come back
		p.cameUp(n)
	}
	if s.usedAt.IsZero() || n.hasWork() {
		s.usedAt, s.keptOn = p.now, ""
		return
	}
	// A free node may go to sleep by itself, or so fast that the stop command sees only a broken connection.
	if n.unreachable() && !n.isPaid() && entry.CanStart() && (entry.Stop == "" || n.Power.StopError != "") {
		p.wentOff(n)
		return
	}
	limit := entry.IdleStop
	if n.isPaid() && (p.overBudget() || n.leaving || n.Power.StopError != "") {
		limit = time.Nanosecond
		if s.keptOn != "" {
			limit = min(cmp.Or(entry.IdleStop, time.Minute), time.Minute)
		}
	}
	// A silent node that is free may have users whom its agent cannot report.
	if entry.Stop == "" || limit == 0 || p.now.Sub(s.usedAt) < limit || p.now.Before(n.Power.RetryAt) ||
		!n.connected && (!n.isPaid() || n.failure == nil) {
		return
	}
	if s.keptOn = p.whyNeeded(n); s.keptOn == "" {
		p.begin(n, clientapi.PowerStopping)
	} else {
		s.usedAt = p.now
		p.effects.showRow(n.Name)
	}
}

// whyNeeded says why a node may not be stopped, as far as that is known without asking it, or returns "".
func (p *Power) whyNeeded(n *node) string {
	undelivered, _ := p.files.WaitingOn(n.Name)
	for id, e := range p.files.uncollected {
		if slices.ContainsFunc(e.Places, func(place job.Place) bool { return place.Pending && place.NodeID == n.ID }) {
			undelivered = append(undelivered, id)
		}
	}
	switch {
	case n.hasWork():
		return "it has jobs"
	case len(undelivered) > 0 && n.connected:
		return "it has results of job " + slices.Min(undelivered).String() + " that have not been delivered"
	}
	return ""
}

// tellOfOrphaning sends a node's agent its on_orphan command, once for each connection and change.
func (p *Power) tellOfOrphaning(n *node) {
	entry := n.powerEntry()
	orphan := agentapi.Orphan{Command: entry.OnOrphan, After: entry.IdleStop}
	if !n.connected {
		n.switching.orphan = nil
	} else if told := n.switching.orphan; told == nil || *told != orphan {
		n.switching.orphan, p.effects.order(n).Orphan = &orphan, &orphan
	}
}
