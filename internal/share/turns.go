package share

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// LeaseTime is how long a demand counts after its coordinator last renewed it.
	LeaseTime = 10 * time.Second
	// TurnTime is how long a user may leave a turn untaken before it passes on.
	TurnTime = 3 * time.Second
	// MaxDemands is how many demands a user may publish on a machine.
	MaxDemands = 4
	// maxAhead bounds the waiters in a View. Those further back could hardly matter.
	maxAhead = 8
)

// Order sorts the members by whose turn comes first: newcomers, and then those who have used least lately. That counts
// this machine, and each other one that at least two of them share.
func Order(members []Member, machine string, now time.Time) {
	sharers := map[string]int{}
	for _, m := range members {
		for name := range m.Standing.Use {
			sharers[name]++
		}
	}
	use := map[int]float64{}
	for _, m := range members {
		use[m.UID] = m.Recent.With(m.Holds, now).Use
		for _, name := range slices.Sorted(maps.Keys(m.Standing.Use)) {
			if name != machine && sharers[name] > 1 {
				use[m.UID] += m.Standing.Use[name]
			}
		}
	}
	rank := func(m Member) int {
		if m.Standing.Newcomer {
			return 0
		}
		return 1
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(use[a.UID], use[b.UID]), a.UID-b.UID)
	})
}

// Waiter is a user whose turn comes before one's own.
type Waiter struct {
	User    string   `cbor:"User,omitempty"`
	Demands []Demand `cbor:"Demands,omitempty"`
	// Clearing is set if preemptible jobs are to give way to the user.
	Clearing bool `cbor:"Clearing,omitempty"`
}

// next returns the first of the waiter's demands that counts against a claim.
func (w Waiter) next(room Room, claim Demand, now time.Time) (Demand, bool) {
	for _, d := range w.Demands {
		endsFirst := claim.Longest > 0 && !now.Add(claim.Longest).After(d.StartsBy)
		givesWay := claim.Preemptible && !d.Preemptible
		if room.Fits(d) || w.Clearing && claim.Preemptible || d.Reserves && !endsFirst && !givesWay {
			return d, true
		}
	}
	return Demand{}, false
}

// TurnOf returns the user ahead who needs what a claim would take, or "". The claim's Usable are exactly its cards.
func (v *View) TurnOf(room Room, claim Demand) string {
	for _, w := range v.Ahead {
		if d, counts := w.next(room, claim, v.Now); counts {
			if room = room.without(room.holdFor(d, claim.Usable)); !room.Fits(claim) {
				return w.User
			}
		}
	}
	return ""
}

// Turns notices the users who do not take their turns. The zero Turns is ready for use.
type Turns struct {
	// offered holds, by user, since when one of their demands has fitted.
	offered map[int]offer
}

type offer struct {
	since time.Time
	// latest is when the user's newest hold began. A newer one means that the turn was taken.
	latest time.Time
}

// DropPassed removes the demands of the members who have let their turn pass. members must be in Order.
func (t *Turns) DropPassed(members []Member, m Machine, now time.Time) {
	room, offered := RoomOf(m, AllHolds(members)), map[int]offer{}
	for i, member := range members {
		fitting := slices.IndexFunc(member.Demands, room.Fits)
		if fitting < 0 {
			continue
		}
		o, latest := t.offered[member.UID], time.Time{}
		for _, h := range member.Holds {
			if h.Since.After(latest) {
				latest = h.Since
			}
		}
		if o.since.IsZero() || latest.After(o.latest) {
			o = offer{since: now, latest: latest}
		}
		if offered[member.UID] = o; now.Sub(o.since) >= TurnTime {
			members[i].Demands = nil
		} else {
			room = room.without(room.holdFor(member.Demands[fitting], nil))
		}
	}
	t.offered = offered
}

// ViewOf returns what one of the members must know of the others. members must be in Order.
func ViewOf(uid int, members []Member, m Machine, now time.Time) View {
	view, holds := View{Now: now, Others: len(members) - 1}, AllHolds(members)
	clearings, behind := Clearings(members, m, now), false
	for _, member := range members {
		view.addPlans(member, member.UID == uid)
		if member.UID == uid {
			view.Me, behind = member.Name, true
		}
		if behind || len(member.Demands) == 0 || len(view.Ahead) == maxAhead {
			continue
		}
		w := Waiter{User: member.Name, Demands: slices.Clone(member.Demands)}
		w.Clearing = slices.ContainsFunc(clearings, func(c Clearing) bool { return c.For == member.Name })
		for i, d := range w.Demands {
			if d.Reserves {
				w.Demands[i].StartsBy = startsBy(m, holds, d)
			}
		}
		view.Ahead = append(view.Ahead, w)
	}
	slices.SortFunc(view.Bookings, func(a, b Booking) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.ID, b.ID)) })
	slices.SortFunc(view.Drains, func(a, b Drain) int { return cmp.Compare(a.User, b.User) })
	return view
}
