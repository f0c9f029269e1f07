package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/route"
)

// isPrivate reports whether the table keeps this user's jobs on the node out of its ledger.
func (n *node) isPrivate(table *route.Table) bool {
	if n.section.Sharing != nil {
		return !*n.section.Sharing
	}
	return !table.Sharing
}

// isShared reports whether the node has other users that this user takes turns with.
func (n *node) isShared() bool { return n.sharing != nil && n.sharing.Others > 0 }

// setSharing takes what a node says of its other users.
func (ns *Nodes) setSharing(n *node, view *share.View) {
	if n.isPrivate(ns.table) {
		n.sharing = nil
		return
	}
	before := n.sharing
	n.sharing = new(view.At(ns.now))
	if n.isShared() {
		ns.anyShared, n.declined = true, ""
		ns.seen.stale = ns.seen.stale || before == nil || before.Others == 0
	}
	if before == nil || n.isShared() || len(before.Drains)+len(view.Drains)+len(before.Bookings)+len(view.Bookings) > 0 {
		ns.effects.showNode(n)
	}
}

// sharingAt returns the node's other users as the router sees them, or nil if there is nothing to respect.
func (n *node) sharingAt(now time.Time) *share.View {
	if n.sharing == nil || !n.isShared() && len(n.sharing.Bookings) == 0 {
		return nil
	}
	view := *n.sharing
	view.Now = now
	return &view
}

// drainedForAll says who has drained the node for all users, or returns "".
func (n *node) drainedForAll() string {
	if n.sharing == nil || len(n.sharing.Drains) == 0 {
		return ""
	}
	return text.Clip(n.sharing.Drains[0].String(), maxNote)
}

// holder names the user of another's hold, and says until when it may last.
func (n *node) holder(h agentapi.Hold, now time.Time) string {
	user := text.Clip(h.User, 40)
	if h.Time == 0 {
		return user
	}
	return user + " until about " + share.Clock(n.othersAt.Add(h.Time-h.Elapsed), now)
}

// cardHolder says which other user has a card, or returns "".
func (n *node) cardHolder(uuid string, now time.Time) string {
	for _, h := range n.others {
		if h.User != "" && slices.Contains(h.Cards, uuid) {
			return n.holder(h, now)
		}
	}
	return ""
}

// holders says how many slots and cards each other user has: "op2 holds 3 slots and 1 card".
func (n *node) holders() string {
	if !n.isShared() {
		return ""
	}
	slots, memory, cards := map[string]int{}, map[string]int64{}, map[string][]string{}
	for _, h := range n.others {
		if h.User != "" {
			slots[h.User] += h.Slots
			memory[h.User] += h.Memory
			cards[h.User] = append(cards[h.User], h.Cards...)
		}
	}
	var parts []string
	for _, user := range slices.Sorted(maps.Keys(slots)) {
		held := len(slices.Compact(slices.Sorted(slices.Values(cards[user]))))
		words := text.Clip(user, 40) + " holds " + text.Count(slots[user], "slot")
		words += onlyIf(memory[user] > 0, " with "+units.Bytes(memory[user]))
		parts = append(parts, words+onlyIf(held > 0, " and "+text.Count(held, "card")))
	}
	return strings.Join(parts[:min(len(parts), 4)], ", ") + onlyIf(len(parts) > 4, ", and others hold more")
}

// sharingNote says what a node's row should tell of its other users and its bookings, or returns "".
func (n *node) sharingNote(now time.Time) string {
	parts := []string{n.holders()}
	if n.sharing != nil {
		if len(n.sharing.Ahead) > 0 {
			parts = append(parts, n.sharing.Ahead[0].User+" waits, and has the next turn")
		}
		for _, b := range n.sharing.Bookings {
			if b.Active(now) {
				what := onlyIf(len(b.Cards) > 0, text.Count(len(b.Cards), "card")+" ")
				parts = append(parts, what+"booked by "+b.Holder(now))
			}
		}
	}
	return text.Clip(strings.Trim(strings.Join(parts, "; "), "; "), maxNote)
}

// describeSharing adds what the checks must know of the node's other users.
func (n *node) describeSharing(c *checks.Node, now time.Time) {
	if c.Sharing = n.sharing; n.sharing == nil {
		return
	}
	for _, a := range n.sortedAttempts() {
		if len(a.Cards) > 0 {
			c.Taken = append(c.Taken, checks.Taken{Cards: a.Cards, By: "held by job " + a.Ref.String()})
		}
	}
	for _, h := range n.others {
		if len(h.Cards) > 0 {
			user := cmp.Or(text.Clip(h.User, 40), "another queue")
			c.Taken = append(c.Taken, checks.Taken{Cards: h.Cards, By: "held by " + user})
		}
	}
	for _, b := range n.sharing.Bookings {
		if b.Active(now) {
			c.Taken = append(c.Taken, checks.Taken{Cards: b.Cards, By: "booked by " + b.Holder(now), Booker: b.User})
		}
	}
}
