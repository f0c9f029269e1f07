package share

import (
	"cmp"
	"slices"
	"time"
)

// Clearing is the holds that give way to one user's next job.
type Clearing struct {
	For     string
	Victims []Victim
}

// Victim is a preemptible hold, and its user.
type Victim struct {
	UID int
	Hold
}

// Clearings returns the preemptible holds that must give way, and to whom. Each agent ends its own. A hold gives way to
// a user whose booking it is in, and to a job that is not preemptible of a user whose turn comes first. members must be
// in Order.
func Clearings(members []Member, m Machine, now time.Time) (clearings []Clearing) {
	var staying []Victim
	for _, member := range members {
		for _, h := range member.Holds {
			staying = append(staying, Victim{member.UID, h})
		}
	}
	if !slices.ContainsFunc(staying, func(v Victim) bool { return v.Preemptible }) {
		return nil
	}
	for i, member := range members {
		for _, d := range member.Demands {
			yields := func(v Victim) bool { return v.Preemptible && mustYield(v, members, i, d, now) }
			victims, ok := fewestVictims(m, staying, d, yields)
			if !ok {
				continue
			}
			staying = without(staying, victims)
			room := roomBeside(m, staying)
			staying = append(staying, Victim{member.UID, room.holdFor(d, nil)})
			if len(victims) > 0 {
				clearings = append(clearings, Clearing{For: member.Name, Victims: victims})
			}
			break
		}
	}
	return clearings
}

// mustYield reports whether a preemptible hold gives way to a demand of the member at an index.
func mustYield(v Victim, members []Member, claimant int, d Demand, now time.Time) bool {
	holder := slices.IndexFunc(members, func(m Member) bool { return m.UID == v.UID })
	switch {
	case holder == claimant: // that is for the user's own coordinator to decide
		return false
	case members[claimant].hasBooked(v.Hold, now):
		return true
	default:
		return holder > claimant && !d.Preemptible && !members[holder].hasBooked(v.Hold, now)
	}
}

// fewestVictims returns holds that make room for a demand, none of which could be spared.
func fewestVictims(m Machine, all []Victim, d Demand, yields func(Victim) bool) (victims []Victim, ok bool) {
	candidates := slices.DeleteFunc(slices.Clone(all), func(v Victim) bool { return !yields(v) })
	room := roomBeside(m, without(all, candidates))
	if !room.Fits(d) {
		return nil, false
	}
	// Try to spare first those that have not been told to stop, then the largest, then the oldest.
	leaves := func(v Victim) int {
		if v.Leaving {
			return 1
		}
		return 0
	}
	slices.SortFunc(candidates, func(a, b Victim) int {
		return cmp.Or(leaves(a)-leaves(b), len(b.Cards)-len(a.Cards), b.Slots-a.Slots,
			a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	for _, v := range candidates {
		if spared := room.without(v.Hold); spared.Fits(d) {
			room = spared
		} else {
			victims = append(victims, v)
		}
	}
	return victims, true
}

func without(all, some []Victim) []Victim {
	type key struct {
		uid int
		id  int64
	}
	gone := map[key]bool{}
	for _, v := range some {
		gone[key{v.UID, v.ID}] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(v Victim) bool { return gone[key{v.UID, v.ID}] })
}

func roomBeside(m Machine, staying []Victim) Room {
	room := RoomOf(m, nil)
	for _, v := range staying {
		room.take(v.Hold)
	}
	return room
}
