package agent

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/share"
)

// This file carries facts between the agent's attempts and sessions and its sharer.

// ownPart is what the agent has to say in the ledger.
type ownPart struct {
	share.State
	machine share.Machine
	// watched is set if a coordinator that shares the node is connected, and takesPart if there is one or there are holds.
	watched, takesPart bool
}

func (reg *registry) ownPart(now time.Time) (part ownPart) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	part.machine.Memory = reg.facts.Host.RAM
	for _, card := range reg.facts.Host.GPUs {
		part.machine.Cards = append(part.machine.Cards, share.Card{UUID: card.UUID, Total: card.Total})
	}
	for at := range reg.active {
		if at.isPublic() {
			part.Holds = append(part.Holds, at.hold(part.machine))
		}
	}
	slices.SortFunc(part.Holds, func(x, y share.Hold) int { return cmp.Compare(x.ID, y.ID) })
	for _, store := range slices.Sorted(maps.Keys(reg.sessions)) {
		s := reg.sessions[store]
		part.watched = part.watched || !s.cluster && !s.waiting.Private
		if lease := s.waitingAt.Add(share.LeaseTime); len(part.Demands) == 0 && lease.After(now) {
			part.Demands, part.Standing = s.waiting.Demands, s.waiting.Standing
			if len(part.Demands) > 0 {
				part.Lease = lease.Round(0)
			}
		}
	}
	part.takesPart = part.watched || len(part.Holds) > 0
	return part
}

// isPublic reports whether the attempt has a hold in the ledger. The caller holds mu.
func (at *attempt) isPublic() bool { return at.Batch == nil && !at.Public.Off && !at.awaitsTurn() }

// holdID is the same for all attempts of a pipeline, and for the agent that adopts them.
func (at *attempt) holdID() int64 {
	sum := fnv.New64a()
	if at.Pipeline != 0 {
		_, _ = fmt.Fprint(sum, at.pipelineKey())
	} else {
		_, _ = fmt.Fprint(sum, at.String())
	}
	return int64(sum.Sum64()>>12) + 1 // within the numbers that any reader of JSON keeps exactly
}

// hold returns the attempt as the ledger shows it. The caller holds mu.
func (at *attempt) hold(m share.Machine) share.Hold {
	h := share.Hold{
		ID: at.holdID(), Name: share.PublicName(at.Public.Name),
		Slots: at.Slots, Memory: at.Memory, Cards: at.Cards, VRAM: at.VRAM, Ports: at.Ports,
		Since: at.admitted.Round(0), Preemptible: at.Public.Preemptible,
		Leaving: at.adjustment.Preempt || at.cancelled.Err() != nil,
	}
	if at.adopted && !at.startedAt.IsZero() {
		h.Since = at.startedAt
	}
	if limit := cmp.Or(at.adjustment.Time, at.Time); limit > 0 {
		h.Until = cmp.Or(at.startedAt, at.admitted).Add(limit).Round(0)
	}
	if at.VRAM > 0 && len(at.Cards) > 0 && m.Index(at.Cards[0]) >= 0 {
		h.CardShare = min(1, float64(at.VRAM)/float64(max(1, m.Cards[m.Index(at.Cards[0])].Total)))
	}
	return h
}

// giveWay preempts those of the victims that are this user's.
func (a *agent) giveWay(clearings []share.Clearing) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, clearing := range clearings {
		for at := range a.active {
			isVictim := func(v share.Victim) bool { return v.UID == os.Getuid() && v.ID == at.holdID() }
			if at.Public.Preemptible && !at.adjustment.Preempt && slices.ContainsFunc(clearing.Victims, isVictim) {
				at.adjustment.Preempt, at.givesWay = true, clearing.For
				at.adjust()
				a.statusChanged(at)
				a.sharer.soon()
			}
		}
	}
}

// othersView is what the coordinators are told of the node's other users. The registry's mu guards it.
type othersView struct {
	view    share.View
	holders []agentapi.Holder
}

// tellOfOthers has the coordinators told of whatever has changed about the other users.
func (reg *registry) tellOfOthers(view share.View, others []share.Member, takesPart bool) {
	next := othersView{view: view, holders: summarise(others)}
	if !takesPart {
		next = othersView{}
	}
	next.view.Now = time.Time{}
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if reflect.DeepEqual(next, reg.shared) {
		return
	}
	reg.shared = next
	for _, s := range reg.sessions {
		s.othersDue = true
		s.notify()
	}
}

func holdersOf(members []share.Member) (holders []agentapi.Holder) {
	for _, m := range members {
		for _, h := range m.Holds {
			holders = append(holders, agentapi.Holder{User: m.Name, Hold: h})
		}
	}
	return holders
}

// summarise returns the members' holds. If they are too many for a report, it makes each user's into one.
func summarise(members []share.Member) []agentapi.Holder {
	const maxReported, maxSlots, maxMemory = 256, 1 << 15, 1 << 48
	if holders := holdersOf(members); len(holders) <= maxReported {
		return holders
	}
	var holders []agentapi.Holder
	for _, m := range members {
		var sum share.Hold
		for _, h := range m.Holds {
			sum.Slots, sum.Memory = min(sum.Slots+h.Slots, maxSlots), min(sum.Memory+h.Memory, maxMemory)
			sum.Since, sum.Cards = h.Since, append(sum.Cards, h.Cards...)
		}
		slices.Sort(sum.Cards)
		if sum.Cards = slices.Compact(sum.Cards); len(m.Holds) > 0 {
			holders = append(holders, agentapi.Holder{User: m.Name, Hold: sum})
		}
	}
	return holders
}

// holds returns the other users' holds as a report has them.
func (o othersView) holds(now time.Time) (holds []agentapi.Hold) {
	for _, h := range o.holders {
		hold := agentapi.Hold{
			Claim: job.Claim{
				Slots: h.Slots, Cards: h.Cards, VRAM: h.VRAM, Ports: h.Ports, Limits: job.Limits{Memory: h.Memory},
			},
			Elapsed: max(0, now.Sub(h.Since)), User: h.User,
		}
		if !h.Until.IsZero() {
			hold.Time = max(1, hold.Elapsed+h.Until.Sub(now))
		}
		holds = append(holds, hold)
	}
	return holds
}
