package share

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/render/text"
)

// The bounds on what another user has published. They are far above anything that hecate writes.
const (
	maxHolds    = 512
	maxPorts    = 16
	maxSlots    = 4096
	maxMemory   = 1 << 46
	maxName     = 40
	maxReason   = 100
	maxUse      = 1e15
	maxMachines = 1000
	year        = 365 * 24 * time.Hour
)

// PublicName returns a name as the ledger holds it.
func PublicName(name string) string { return text.Clean(text.Clip(name, maxName)) }

// PublicReason returns the reason for a booking or a drain as the ledger holds it.
func PublicReason(reason string) string { return text.Clean(text.Clip(reason, maxReason)) }

func clamp[T int | int64 | float64 | time.Duration](value, limit T) T {
	return min(max(value, 0), limit)
}

// near returns t if it is within a year of now, and otherwise the zero time.
func near(t, now time.Time) time.Time {
	if t.Before(now.Add(-year)) || t.After(now.Add(year)) {
		return time.Time{}
	}
	return t
}

// known returns those of some cards that the machine has, each once.
func (m Machine) known(uuids []string) (known []string) {
	for _, card := range m.Cards {
		if slices.Contains(uuids, card.UUID) {
			known = append(known, card.UUID)
		}
	}
	return known
}

// Bounded returns the state with possible values only, and without demands that have expired or could never fit.
func (s State) Bounded(m Machine, now time.Time) State {
	bounded := State{
		Standing: Standing{Newcomer: s.Standing.Newcomer},
		Recent:   Recent{Use: clamp(s.Recent.Use, maxUse), At: near(s.Recent.At, now)},
	}
	if len(s.Standing.Use) <= maxMachines {
		bounded.Standing.Use = map[string]float64{}
		for name, use := range s.Standing.Use {
			bounded.Standing.Use[name] = clamp(use, maxUse)
		}
	}
	for _, h := range s.Holds[:min(len(s.Holds), maxHolds)] {
		h.Name, h.Cards, h.CardShare = PublicName(h.Name), m.known(h.Cards), clamp(h.CardShare, 1)
		h.Slots, h.Memory, h.VRAM = clamp(h.Slots, maxSlots), clamp(h.Memory, maxMemory), clamp(h.VRAM, maxMemory)
		h.Ports = h.Ports[:min(len(h.Ports), maxPorts)]
		h.Since, h.Until = cmp.Or(near(h.Since, now), now), near(h.Until, now)
		bounded.Holds = append(bounded.Holds, h)
	}
	if left := s.Lease.Sub(now); left <= 0 || left > 2*LeaseTime {
		return bounded
	}
	empty := RoomOf(m, nil)
	for _, d := range s.Demands[:min(len(s.Demands), MaxDemands)] {
		d.Slots, d.NodeSlots, d.Cards = clamp(d.Slots, maxSlots), clamp(d.NodeSlots, maxSlots), max(0, d.Cards)
		d.Memory, d.VRAM, d.Usable = clamp(d.Memory, maxMemory), clamp(d.VRAM, maxMemory), m.known(d.Usable)
		if empty.Fits(d) {
			bounded.Demands = append(bounded.Demands, d)
		}
	}
	return bounded
}

// Bounded returns the plans without those that are over a limit.
func (p Plans) Bounded(m Machine, now time.Time) (bounded Plans) {
	const slack = time.Minute // for a clock that has been set back
	if d := p.Drain; d != nil && d.Since.Before(now.Add(slack)) {
		bounded.Drain = &Drain{Since: near(d.Since, now), Reason: PublicReason(d.Reason)}
	}
	for _, b := range p.Bookings[:min(len(p.Bookings), MaxBookings)] {
		cards := m.known(b.Cards)
		tooMuch := b.Until.Sub(b.From) > MaxBookingTime || b.From.Sub(now) > MaxBookingLead+slack
		if tooMuch || b.ID == "" || !b.Until.After(b.From) || len(cards) == 0 && len(b.Cards) > 0 {
			continue
		}
		b.ID, b.Reason, b.Cards = PublicName(b.ID), PublicReason(b.Reason), cards
		b.LapseAfter, b.Used = clamp(b.LapseAfter, MaxLapse), near(b.Used, now)
		bounded.Bookings = append(bounded.Bookings, b)
	}
	return bounded
}

// Bounded returns the usage with possible values only.
func (u *Usage) Bounded(now time.Time) Usage {
	bounded := Usage{Through: near(u.Through, now)}
	for _, hour := range u.Hours {
		hour.CardSeconds, hour.CoreSeconds = clamp(hour.CardSeconds, maxUse), clamp(hour.CoreSeconds, maxUse)
		bounded.Hours = append(bounded.Hours, hour)
	}
	return bounded
}
