package state

import (
	"path"
	"reflect"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/internal/share"
)

// renewAfter is the time between two renewals of what the user waits for on a node.
const renewAfter = share.LeaseTime / 4

// publishDemands tells each node that has other users what this user waits for there, and how this user stands.
func (d *Dispatcher) publishDemands() {
	if !d.nodes.anyShared {
		return
	}
	demands, standing, active := map[*node][]share.Demand{}, share.Standing{Use: map[string]float64{}}, false
	for _, n := range d.nodes.all() {
		if !n.isShared() || n.load == nil {
			continue
		}
		demands[n], standing.Use[n.sharing.Machine] = d.demandsOn(n), n.load.RecentUse
		active = active || len(demands[n])+len(n.attempts) > 0
		for _, a := range n.attempts {
			d.served = d.served || a.Phase.Begun()
		}
	}
	d.served = d.served && active
	standing.Newcomer = !d.served
	for n, wanted := range demands {
		same := reflect.DeepEqual(wanted, n.waiting.Demands) && standing.Newcomer == n.waiting.Standing.Newcomer
		if !same || d.now.Sub(n.waitingAt) >= renewAfter {
			n.waiting, n.waitingAt = agentapi.Waiting{Demands: wanted, Standing: standing}, d.now
			d.effects.order(n).Waiting = new(n.waiting)
		}
	}
}

// demandsOn lists what the user waits for on a node. An attempt counts until the node has accepted it, or another user
// could take its place meanwhile.
func (d *Dispatcher) demandsOn(n *node) (demands []share.Demand) {
	for _, a := range n.sortedAttempts() {
		if a.Phase == job.Offered && !a.waitsItsTurn() {
			demands = append(demands, share.Demand{
				Slots: a.Slots, NodeSlots: *n.slots(), Memory: a.Memory, Cards: len(a.Cards), Usable: a.Cards, VRAM: a.VRAM,
			})
		}
	}
	demands = append(demands, d.queue.ready.Demands(n.Name)...)
	return demands[:min(len(demands), share.MaxDemands)]
}

// tellIfPrivate tells a node when the table has turned sharing off there, or on again.
func (d *Dispatcher) tellIfPrivate(n *node) {
	if private := n.isPrivate(d.table); n.connected && private != n.waiting.Private {
		n.waiting, n.sharing = agentapi.Waiting{Private: private}, nil
		d.nodes.setOthers(n, n.others)
		d.effects.order(n).Waiting = new(n.waiting)
	}
}

// publicName returns what other users may know a job as: its --name, or else the base name of its program.
func publicName(r *jobspec.Request) string {
	switch {
	case r.Options.Sensitive:
		return ""
	case r.Options.Name != "":
		return r.Options.Name
	case len(r.Argv) > 1 || r.Script != nil:
		return path.Base(r.Argv[0])
	}
	// Of a line for the shell, take the first word only if it is plainly a program, and not an assignment or the like.
	first, _, _ := strings.Cut(strings.TrimSpace(r.Argv[0]), " ")
	if text.IsWord(strings.ReplaceAll(first, "/", "_"), ".-+~", 4096) {
		return path.Base(first)
	}
	return "sh"
}

// bookedOver returns the other user's booking that an attempt would run into with a later time limit.
func (a *attempt) bookedOver(u unit, limit time.Duration, now time.Time) (share.Booking, bool) {
	view := a.node.sharingAt(now)
	if view == nil || limit <= a.Time || a.Time == 0 {
		return share.Booking{}, false
	}
	left := limit + a.GracePeriod()
	if u.started() {
		left -= now.Sub(u.run.Started)
	}
	rest := share.Demand{Longest: left, Preemptible: u.request().Options.Preemptible}
	for _, card := range append([]string{""}, a.Cards...) {
		if b, booked := view.BookedAgainst(rest, card); booked {
			return b, true
		}
	}
	return share.Booking{}, false
}
