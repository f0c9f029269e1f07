package share

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// The limits on what one user can keep from the others.
const (
	MaxBookingTime = 48 * time.Hour
	MaxBookingLead = 14 * 24 * time.Hour
	MaxBookings    = 8
	// MaxLapse is the longest that a booking may stay unused.
	MaxLapse     = time.Hour
	MaxDrainTime = 7 * 24 * time.Hour
)

// Plans is the part of a Member that outlasts a restart of the machine.
type Plans struct {
	Bookings []Booking `json:"bookings,omitempty"`
	Drain    *Drain    `json:"drain,omitempty"`
}

// Booking keeps a machine, or some of its cards, for one user.
type Booking struct {
	ID    string    `cbor:"ID,omitempty" json:"id,omitempty"`
	User  string    `cbor:"User,omitempty" json:"-"`
	From  time.Time `cbor:"From,omitzero" json:"from,omitzero"`
	Until time.Time `cbor:"Until,omitzero" json:"until,omitzero"`
	// Cards is empty for the whole machine.
	Cards  []string `cbor:"Cards,omitempty" json:"cards,omitempty"`
	Reason string   `cbor:"Reason,omitempty" json:"reason,omitempty"`
	// Used is when it was last known to be in use. It lapses once it has been unused for LapseAfter.
	Used       time.Time     `cbor:"Used,omitzero" json:"used,omitzero"`
	LapseAfter time.Duration `cbor:"LapseAfter,omitempty" json:"lapse_after,omitempty"`
	Lapsed     bool          `cbor:"Lapsed,omitempty" json:"lapsed,omitempty"`
	// These are set in a View. Wanted says that the user has jobs waiting for the machine.
	Mine   bool `cbor:"Mine,omitempty" json:"-"`
	Wanted bool `cbor:"Wanted,omitempty" json:"-"`
}

// Drain keeps all users' new jobs off a machine.
type Drain struct {
	User   string    `cbor:"User,omitempty" json:"-"`
	Since  time.Time `cbor:"Since,omitzero" json:"since,omitzero"`
	Reason string    `cbor:"Reason,omitempty" json:"reason,omitempty"`
}

func (d Drain) String() string {
	if d.Reason == "" {
		return "by " + d.User + " for all users"
	}
	return "by " + d.User + " for all users: " + d.Reason
}

// Active reports whether the booking is in force.
func (b Booking) Active(now time.Time) bool {
	return !b.Lapsed && !now.Before(b.From) && now.Before(b.Until)
}

// covers reports whether the booking includes any of some cards, or the whole machine.
func (b Booking) covers(cards []string) bool {
	return len(b.Cards) == 0 || slices.ContainsFunc(cards, func(uuid string) bool { return slices.Contains(b.Cards, uuid) })
}

// Holder says who has the booking and when: "op2 until 18:00", or "op2 from 14:00 to 18:00".
func (b Booking) Holder(now time.Time) string {
	if b.From.After(now) {
		return b.User + " from " + Clock(b.From, now) + " to " + Clock(b.Until, now)
	}
	return b.User + " until " + Clock(b.Until, now)
}

func (m Member) hasBooked(h Hold, now time.Time) bool {
	return slices.ContainsFunc(m.Bookings, func(b Booking) bool { return b.Active(now) && b.covers(h.Cards) })
}

// Current returns the member's plans without those that are over, and with bookings marked as used or lapsed. busy
// lists the cards on which the user has a process outside hecate.
func (m Member) Current(now time.Time, busy []string) (current Plans) {
	if m.Drain != nil && now.Sub(m.Drain.Since) < MaxDrainTime {
		current.Drain = m.Drain
	}
	for _, b := range m.Bookings {
		if !now.Before(b.Until) {
			continue
		}
		inUse := len(m.Demands) > 0 || len(busy) > 0 && b.covers(busy) ||
			slices.ContainsFunc(m.Holds, func(h Hold) bool { return b.covers(h.Cards) })
		switch unused := min(now.Sub(b.From), now.Sub(b.Used)); {
		case !b.Active(now):
		case !inUse:
			b.Lapsed = unused >= b.LapseAfter
		case unused >= b.LapseAfter/10: // no more often, since it is synced to disk
			b.Used = now.Round(0)
		}
		current.Bookings = append(current.Bookings, b)
	}
	return current
}

func (v *View) addPlans(m Member, mine bool) {
	for _, b := range m.Bookings {
		b.User, b.Mine, b.Wanted, b.Used = m.Name, mine, len(m.Demands) > 0, time.Time{}
		v.Bookings = append(v.Bookings, b)
	}
	if m.Drain != nil {
		v.Drains = append(v.Drains, Drain{User: m.Name, Since: m.Drain.Since, Reason: m.Drain.Reason})
	}
}

// BookedAgainst returns the booking that keeps a job off a card or, if card is "", off the whole machine. It looks only
// at the job's Longest and Preemptible.
func (v *View) BookedAgainst(job Demand, card string) (Booking, bool) {
	for _, b := range v.Bookings {
		endsFirst := job.Longest > 0 && !v.Now.Add(job.Longest).After(b.From)
		givesWay := job.Preemptible && (!b.Wanted || !b.Active(v.Now))
		if !b.Mine && !b.Lapsed && v.Now.Before(b.Until) && !endsFirst && !givesWay && b.covers([]string{card}) {
			return b, true
		}
	}
	return Booking{}, false
}

// KeptFor returns the booking whose idle cards would be left without a slot each, if a claim started.
func (v *View) KeptFor(room Room, claim Demand) (kept Booking, ok bool) {
	slots := room.SlotsUsed + claim.Slots
	for _, uuid := range slices.Sorted(maps.Keys(room.Cards)) {
		if b, booked := v.BookedAgainst(claim, uuid); booked && !room.Cards[uuid].Whole && !room.Cards[uuid].Shared {
			kept, slots = b, slots+1
		}
	}
	return kept, kept.ID != "" && slots > claim.NodeSlots
}

// Refusal says why the other users' plans or turns keep a claim that fits from starting, or returns "".
func (v *View) Refusal(room Room, claim Demand) string {
	if len(v.Drains) > 0 {
		return "drained " + v.Drains[0].String()
	}
	for _, card := range append([]string{""}, claim.Usable...) {
		if b, booked := v.BookedAgainst(claim, card); booked {
			return "booked by " + b.Holder(v.Now)
		}
	}
	if b, kept := v.KeptFor(room, claim); kept {
		return "keeping slots for the booking of " + b.Holder(v.Now)
	}
	if user := v.TurnOf(room, claim); user != "" {
		return "kept for " + user + ", whose turn it is"
	}
	return ""
}

// Request asks for a booking.
type Request struct {
	// GPUs is zero for the whole machine.
	GPUs int `cbor:"GPUs,omitempty"`
	// In is how long from now the booking starts.
	In         time.Duration `cbor:"In,omitempty"`
	For        time.Duration `cbor:"For,omitempty"`
	Reason     string        `cbor:"Reason,omitempty"`
	LapseAfter time.Duration `cbor:"LapseAfter,omitempty"`
}

// Check returns an error if the request is over a limit.
func (r Request) Check() error {
	switch {
	case r.For <= 0 || r.For > MaxBookingTime:
		return fmt.Errorf("a booking lasts at most %s", units.Duration(MaxBookingTime))
	case r.In < 0 || r.In > MaxBookingLead:
		return fmt.Errorf("a booking starts between now and %s from now", units.Duration(MaxBookingLead))
	case r.GPUs < 0:
		return errors.New("the number of cards is negative")
	}
	return nil
}

// Book returns a booking that overlaps no other, without its ID. It prefers the cards that others do not hold.
func (v *View) Book(r Request, m Machine, others []Hold) (Booking, error) {
	from := v.Now.Round(0).Add(r.In)
	b := Booking{User: v.Me, From: from, Until: from.Add(r.For), Used: from, Reason: r.Reason, LapseAfter: r.LapseAfter}
	if r.GPUs > len(m.Cards) {
		return b, fmt.Errorf("it has %s, not %d", text.Count(len(m.Cards), "card"), r.GPUs)
	}
	var inTheWay []string
	free := slices.Clone(m.Cards)
	for _, other := range v.Bookings {
		if !other.Lapsed && other.From.Before(b.Until) && b.From.Before(other.Until) {
			inTheWay = append(inTheWay, other.Subject(m)+" booked by "+other.Holder(v.Now)+" ("+other.ID+")")
			free = slices.DeleteFunc(free, func(c Card) bool { return other.covers([]string{c.UUID}) })
		}
	}
	if len(inTheWay) > 0 && (r.GPUs == 0 || r.GPUs > len(free)) {
		return b, errors.New("not booked, because " + text.List(inTheWay, 3))
	}
	held := func(c Card) int {
		return len(slices.DeleteFunc(slices.Clone(others), func(h Hold) bool {
			return h.Preemptible || !slices.Contains(h.Cards, c.UUID) || !h.Until.IsZero() && h.Until.Before(from)
		}))
	}
	slices.SortStableFunc(free, func(a, b Card) int { return held(a) - held(b) })
	for _, card := range free[:r.GPUs] {
		b.Cards = append(b.Cards, card.UUID)
	}
	return b, nil
}

// Subject begins a sentence about what is booked: "it is", "card 0 is" or "cards 0 and 1 are".
func (b Booking) Subject(m Machine) string {
	var numbers []string
	for _, uuid := range b.Cards {
		numbers = append(numbers, strconv.Itoa(m.Index(uuid)))
	}
	switch len(numbers) {
	case 0:
		return "it is"
	case 1:
		return "card " + numbers[0] + " is"
	}
	return "cards " + text.List(numbers, 8) + " are"
}

// Delays reports whether a hold of another user may still be there when the booking begins.
func (b Booking) Delays(h Hold) bool {
	return !h.Preemptible && b.covers(h.Cards) && (h.Until.IsZero() || h.Until.After(b.From))
}
