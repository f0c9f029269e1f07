package share

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// Room is what is left of a machine. It can be less than nothing, once reservations are taken from it.
type Room struct {
	SlotsUsed int
	// Memory is the bytes that are not reserved.
	Memory int64
	Cards  map[string]CardRoom
}

// CardRoom is what is left of one card.
type CardRoom struct {
	// Free is the bytes that are not reserved. Whole is set if a job has all of the card, and Shared if some have a part.
	Free          int64
	Whole, Shared bool
}

// RoomOf returns what some holds leave of a machine.
func RoomOf(m Machine, holds []Hold) Room {
	r := Room{Memory: cmp.Or(m.Memory, math.MaxInt64), Cards: map[string]CardRoom{}}
	for _, card := range m.Cards {
		r.Cards[card.UUID] = CardRoom{Free: card.Total}
	}
	for _, h := range holds {
		r.take(h)
	}
	return r
}

// take changes r's own map of cards.
func (r *Room) take(h Hold) {
	r.SlotsUsed += h.Slots
	r.Memory -= h.Memory
	for _, uuid := range h.Cards {
		card := r.Cards[uuid]
		r.Cards[uuid] = CardRoom{Free: card.Free - h.VRAM, Whole: card.Whole || h.VRAM == 0, Shared: card.Shared || h.VRAM > 0}
	}
}

// freeCards returns the cards that a demand could have now.
func (r *Room) freeCards(d Demand) []string {
	return slices.DeleteFunc(slices.Clone(d.Usable), func(uuid string) bool {
		card, known := r.Cards[uuid]
		return !known || card.Whole || d.VRAM == 0 && card.Shared || d.VRAM > 0 && d.VRAM > card.Free
	})
}

// Fits reports whether a demand could start now.
func (r *Room) Fits(d Demand) bool {
	return r.SlotsUsed+d.Slots <= d.NodeSlots && (d.Memory == 0 || d.Memory <= r.Memory) && len(r.freeCards(d)) >= d.Cards
}

// holdFor returns what to set aside for a demand. It takes free cards first, and among equals those in avoid last.
func (r *Room) holdFor(d Demand, avoid []string) Hold {
	free := r.freeCards(d)
	rank := func(uuid string) (rank int) {
		if !slices.Contains(free, uuid) {
			rank += 2
		}
		if slices.Contains(avoid, uuid) {
			rank++
		}
		return rank
	}
	cards := slices.SortedStableFunc(slices.Values(d.Usable), func(a, b string) int { return rank(a) - rank(b) })
	return Hold{Slots: d.Slots, Memory: d.Memory, Cards: cards[:min(len(cards), d.Cards)], VRAM: d.VRAM}
}

// without returns the room that is left beside a hold.
func (r *Room) without(h Hold) Room {
	rest := *r
	rest.Cards = maps.Clone(r.Cards)
	rest.take(h)
	return rest
}

// startsBy returns when a demand is sure to fit, by the holds' time limits, or the zero time.
func startsBy(m Machine, holds []Hold, d Demand) time.Time {
	var ends []time.Time
	for _, h := range holds {
		if !h.Until.IsZero() {
			ends = append(ends, h.Until)
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	i, _ := slices.BinarySearchFunc(ends, d, func(end time.Time, d Demand) int {
		left := slices.DeleteFunc(slices.Clone(holds), func(h Hold) bool { return !h.Until.IsZero() && !h.Until.After(end) })
		if room := RoomOf(m, left); room.Fits(d) {
			return +1
		}
		return -1
	})
	if i == len(ends) {
		return time.Time{}
	}
	return ends[i]
}

// AllHolds returns the holds of all members.
func AllHolds(members []Member) (holds []Hold) {
	for _, m := range members {
		holds = append(holds, m.Holds...)
	}
	return holds
}
