package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/share"
)

func (s *sharer) register(server *wire.Server) {
	agentapi.Who.Answer(server, withLedger(s, s.who))
	agentapi.Book.Answer(server, withLedger(s, s.book))
	agentapi.Unbook.Answer(server, withLedger(s, s.unbook))
	agentapi.DrainAll.Answer(server, withLedger(s, s.drainAll))
}

// withLedger makes a handler of a function that needs the sharer's lock and an up-to-date member. The coordinators have
// been told of its effects by the time that it answers.
func withLedger[In, Out any](s *sharer, do func(In, time.Time) (Out, error)) func(context.Context, In) (Out, error) {
	return func(_ context.Context, request In) (none Out, _ error) {
		if s.unavailable != nil {
			return none, fmt.Errorf("it has no ledger: %w", s.unavailable)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		defer func() { s.step(time.Now()) }()
		s.gather(time.Now())
		return do(request, time.Now())
	}
}

func (s *sharer) who(usageOver time.Duration, now time.Time) (agentapi.Roster, error) {
	const maxHolders = 2000
	members := s.read(now, true)
	roster := agentapi.Roster{View: s.view(members, now), Holders: append(s.agent.outsiders(), holdersOf(members)...)}
	roster.Holders = roster.Holders[:min(len(roster.Holders), maxHolders)]
	for _, card := range s.machine.Cards {
		roster.Cards = append(roster.Cards, card.UUID)
	}
	if since := now.Add(-usageOver); usageOver > 0 {
		roster.Used = s.ledger.UsedSince(since, s.machine, now)
		roster.Used[s.me.Name] = s.usage.Since(since)
	}
	return roster, nil
}

// outsiders lists the processes on the cards that hecate did not start.
func (reg *registry) outsiders() (holders []agentapi.Holder) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if reg.load == nil {
		return nil
	}
	for _, card := range reg.load.GPUs {
		for _, p := range card.Processes {
			if !p.Own {
				hold := share.Hold{Name: share.PublicName(p.Name), Cards: []string{card.UUID}, VRAM: p.Memory}
				holders = append(holders, agentapi.Holder{User: p.User, Hold: hold, PID: p.PID})
			}
		}
	}
	return holders
}

func (s *sharer) book(r share.Request, now time.Time) (booked agentapi.Booked, err error) {
	if err := r.Check(); err != nil {
		return booked, wire.Invalid.Wrap(err)
	}
	r.Reason, r.LapseAfter = share.PublicReason(r.Reason), min(r.LapseAfter, share.MaxLapse)
	s.exclusively(func() {
		view := s.view(s.read(now, true), now)
		booked.Drains = view.Drains
		if booked.Booking, err = view.Book(r, s.machine, share.AllHolds(s.others)); err == nil {
			booked.Booking.ID = "b" + statedir.NewID()[:5]
			err = s.addBooking(booked.Booking)
		}
	})
	booked.Now, booked.Subject = now, booked.Booking.Subject(s.machine)
	booked.Running = slices.DeleteFunc(summarise(s.others), func(h agentapi.Holder) bool {
		return !booked.Booking.Delays(h.Hold)
	})
	return booked, err
}

func (s *sharer) addBooking(b share.Booking) error {
	plans := s.me.Plans
	if plans.Bookings = slices.Clone(plans.Bookings); len(plans.Bookings) == share.MaxBookings {
		plans.Bookings = slices.DeleteFunc(plans.Bookings, func(b share.Booking) bool { return b.Lapsed })
	}
	if len(plans.Bookings) == share.MaxBookings {
		return fmt.Errorf("you have %d bookings there, which is the limit", share.MaxBookings)
	}
	plans.Bookings = append(plans.Bookings, b)
	return s.savePlans(plans)
}

func (s *sharer) unbook(id string, _ time.Time) (wire.None, error) {
	plans := s.me.Plans
	plans.Bookings = slices.DeleteFunc(slices.Clone(plans.Bookings), func(b share.Booking) bool { return b.ID == id })
	if len(plans.Bookings) == len(s.me.Bookings) {
		return wire.None{}, errors.New("you have no such booking there")
	}
	return wire.None{}, s.savePlans(plans)
}

func (s *sharer) drainAll(drain *share.Drain, now time.Time) (wire.None, error) {
	plans := s.me.Plans
	if plans.Drain = nil; drain != nil {
		plans.Drain = &share.Drain{Since: now.Round(0), Reason: share.PublicReason(drain.Reason)}
	}
	return wire.None{}, s.savePlans(plans)
}

// whyNeeded names a user who has a job or a booking on the node, or returns "".
func (s *sharer) whyNeeded() string {
	if s.unavailable != nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.gather(now)
	members := s.read(now, true)
	for _, m := range members {
		if len(m.Holds) > 0 {
			return m.Name + " has a job there"
		}
	}
	for _, b := range s.view(members, now).Bookings {
		if !b.Lapsed {
			return "it is booked by " + b.Holder(now)
		}
	}
	return ""
}
