package agent

import (
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/host/ledger"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/share"
)

// How long an admission waits for the common lock: at first, and once a user is known to keep it.
const (
	lockTimeout        = time.Second
	blockedLockTimeout = 10 * time.Millisecond
)

// exclusively runs change while no other user can admit a job or make a booking. If somebody keeps the lock, it runs
// change all the same, and returns false. The caller holds mu.
func (s *sharer) exclusively(change func()) (locked bool) {
	timeout := lockTimeout
	if s.blocker != "" {
		timeout = blockedLockTimeout
	}
	if locked = s.ledger.Lock(timeout); locked {
		defer s.ledger.Unlock()
		s.blocker = ""
	} else {
		s.blocker = s.ledger.Blocker()
	}
	change()
	return locked
}

// admit publishes the holds of attempts that the agent has just reserved resources for. It calls drop for each that the
// other users' holds, plans or turns rule out. The caller holds ordersMu.
func (s *sharer) admit(batch []*attempt, drop func(at *attempt, refusal string)) {
	s.agent.mu.Lock()
	batch = slices.DeleteFunc(slices.Clone(batch), func(at *attempt) bool { return !at.isPublic() })
	s.agent.mu.Unlock()
	if s.unavailable != nil || len(batch) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.soon()
	check := func() {
		now := time.Now()
		s.gather(now)
		batch = s.vet(batch, now, drop)
		s.gather(now)
		s.publish(now)
	}
	// Without the lock, look again once the holds are published. Of two users who race, at least one then sees the other.
	if !s.exclusively(check) {
		check()
	}
}

// vet returns those of a batch that may start, and drops the rest.
func (s *sharer) vet(batch []*attempt, now time.Time, drop func(*attempt, string)) (passed []*attempt) {
	pending := map[int64]share.Hold{}
	for _, at := range batch {
		pending[at.holdID()] = share.Hold{}
	}
	s.me.Holds = slices.DeleteFunc(s.me.Holds, func(h share.Hold) bool {
		_, isPending := pending[h.ID]
		if isPending {
			pending[h.ID] = h
		}
		return isPending
	})
	members := s.read(now, true)
	view, holds := s.view(members, now), share.AllHolds(members)
	s.agent.tellOfOthers(view, s.others, true)
	for _, at := range batch {
		if refusal := s.refusal(at.Offer, &view, holds); refusal != "" {
			drop(at, refusal)
		} else {
			passed, holds = append(passed, at), append(holds, pending[at.holdID()])
		}
	}
	return passed
}

// refusal says why the other users keep an offer from starting, or returns "".
func (s *sharer) refusal(offer agentapi.Offer, view *share.View, holds []share.Hold) string {
	claim := share.Demand{
		Slots: offer.Slots, NodeSlots: offer.NodeSlots, Memory: offer.Memory,
		Cards: len(offer.Cards), Usable: offer.Cards, VRAM: offer.VRAM,
		Longest: offer.Longest(), Preemptible: offer.Public.Preemptible,
	}
	room := share.RoomOf(s.machine, holds)
	if len(share.AllHolds(s.others)) > 0 && !room.Fits(claim) {
		return "another user's job has just taken the room"
	}
	for _, h := range share.AllHolds(s.others) {
		if slices.ContainsFunc(offer.Ports, func(port int) bool { return slices.Contains(h.Ports, port) }) {
			return "another user's job has just taken its port"
		}
	}
	return view.Refusal(room, claim)
}

// presence returns what the keeper of an attempt locks.
func (s *sharer) presence(at *attempt) exec.Presence {
	if s.unavailable != nil || at.Batch != nil || at.Public.Off {
		return exec.Presence{}
	}
	return exec.Presence{Path: s.ledger.LocksLink(), Byte: ledger.KeeperByte(at.holdID())}
}
