package scheduler

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/route"
)

// maxTurns bounds the waiting attempts whose turns on the cards are estimated.
const maxTurns = 200

// Unknown is a delay that cannot be estimated.
const Unknown = never

// Turn is the expected use of cards by something that waits. Its times are delays from now, or Unknown.
type Turn struct {
	// Job is zero for a turn of another user.
	Job  job.ID
	User string
	// Node is empty if the job waits for something other than cards to become free.
	Node       string
	Cards      []string
	Start, End time.Duration
}

// CardPlan estimates who gets each card next. It treats a share of a card as the whole card.
type CardPlan struct {
	// Turns lists the other users who come first, and then this queue's attempts in their order.
	Turns []Turn
	// Partial is set if more attempts wait than Turns lists.
	Partial bool

	world World
	cards map[cardID]*cardState
}

type cardID struct{ node, uuid string }

type cardState struct {
	freeAt time.Duration
	turns  int
}

// PlanCards gives each waiting attempt that needs cards those that are expected to be free first.
func (q *Queue) PlanCards(w World) *CardPlan {
	p := &CardPlan{world: w, cards: map[cardID]*cardState{}}
	nodes := map[string]*route.Node{}
	for i := range w.Nodes {
		nodes[w.Nodes[i].Name] = &w.Nodes[i]
		p.addNode(&w.Nodes[i])
	}
	order := q.order(w.Now)
	for c := order.next(); c != nil; c = order.next() {
		switch {
		case c.job.Resources().Cards == 0 || c.decision == nil:
			c.skipLane()
		case len(p.Turns) >= maxTurns:
			p.Partial = true
			return p
		default:
			p.addAttempt(c.id(), c.lane, nodes)
			c.take(1)
		}
	}
	return p
}

// FreeAt returns when a card is expected to be free of its holders, of the planned turns and of other users' bookings
// that are in force by then.
func (p *CardPlan) FreeAt(n *route.Node, uuid string) time.Duration {
	if p.Partial && p.cards[cardID{n.Name, uuid}].turns > 0 {
		return Unknown
	}
	return p.startOn(n, uuid, time.Nanosecond)
}

func (p *CardPlan) addNode(n *route.Node) {
	for _, card := range n.Cards {
		state := &cardState{}
		if card.Foreign != "" || card.Unusable != "" {
			state.freeAt = never
		}
		for _, hold := range p.world.Holds[n.Name] {
			if slices.Contains(hold.Cards, card.UUID) {
				state.freeAt = max(state.freeAt, expectedEnd(hold))
			}
		}
		p.cards[cardID{n.Name, card.UUID}] = state
	}
	if n.Sharing == nil {
		return
	}
	for _, waiter := range n.Sharing.Ahead {
		i := slices.IndexFunc(waiter.Demands, func(d share.Demand) bool { return d.Cards > 0 })
		if i < 0 {
			continue
		}
		demand := waiter.Demands[i]
		usable := func(c route.Card) bool { return slices.Contains(demand.Usable, c.UUID) }
		if turn, ok := p.turnOn(n, usable, demand.Cards, zeroToNever(demand.Longest)); ok {
			turn.User = waiter.User
			p.commit(turn)
		}
	}
}

// addAttempt plans one attempt of a lane on the nodes where it would start first.
func (p *CardPlan) addAttempt(id job.ID, l *lane, nodes map[string]*route.Node) {
	var options []Turn
	for _, v := range l.decision.Verdicts {
		n := nodes[v.Node]
		if n == nil || !waitsForCards(v.Code) {
			continue
		}
		length := zeroToNever(Duration(p.world.Swarm, l.job, n.Name))
		if turn, ok := p.turnOn(n, l.job.Suits, l.job.Resources().Cards, length); ok {
			options = append(options, turn)
		}
	}
	parts := max(1, l.job.Nodes)
	if len(options) < parts || l.decision.Starts != nil {
		p.Turns = append(p.Turns, Turn{Job: id, Start: never, End: never})
		return
	}
	slices.SortStableFunc(options, func(a, b Turn) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), p.turnsBefore(a)-p.turnsBefore(b))
	})
	start := options[parts-1].Start
	if start == 0 { // its cards are free, so it waits for something else
		start = never
	}
	for _, turn := range options[:parts] {
		turn.Job, turn.Start = id, start
		turn.End = after(start, zeroToNever(Duration(p.world.Swarm, l.job, turn.Node)))
		p.commit(turn)
	}
}

// waitsForCards reports whether a node would run a job once the jobs and bookings before it are over.
func waitsForCards(code route.Code) bool {
	return waitsForJobs(code) || code == route.Booked || code == route.OthersTurn || code == route.Ready
}

// turnOn returns a turn on the count usable cards of a node that are free first.
func (p *CardPlan) turnOn(n *route.Node, usable func(route.Card) bool, count int, length time.Duration) (Turn, bool) {
	turn := Turn{Node: n.Name}
	for _, card := range n.Cards {
		if usable(card) {
			turn.Cards = append(turn.Cards, card.UUID)
		}
	}
	if len(turn.Cards) < count {
		return Turn{}, false
	}
	slices.SortStableFunc(turn.Cards, func(a, b string) int {
		return cmp.Or(cmp.Compare(p.startOn(n, a, length), p.startOn(n, b, length)),
			p.cards[cardID{n.Name, a}].turns-p.cards[cardID{n.Name, b}].turns)
	})
	turn.Cards = turn.Cards[:count]
	turn.Start = p.startOn(n, turn.Cards[count-1], length)
	turn.End = after(turn.Start, length)
	return turn, true
}

// startOn returns when a card is free for a time of this length, between other users' bookings.
func (p *CardPlan) startOn(n *route.Node, uuid string, length time.Duration) time.Duration {
	start := p.cards[cardID{n.Name, uuid}].freeAt
	for n.Sharing != nil && start != never {
		view := *n.Sharing
		view.Now = p.world.Now.Add(start)
		booking, booked := view.BookedAgainst(share.Demand{Longest: neverToZero(length)}, uuid)
		if !booked {
			break
		}
		start = booking.Until.Sub(p.world.Now)
	}
	return start
}

func (p *CardPlan) turnsBefore(t Turn) (count int) {
	for _, uuid := range t.Cards {
		count += p.cards[cardID{t.Node, uuid}].turns
	}
	return count
}

func (p *CardPlan) commit(t Turn) {
	p.Turns = append(p.Turns, t)
	for _, uuid := range t.Cards {
		state := p.cards[cardID{t.Node, uuid}]
		state.freeAt = t.End
		state.turns++
	}
}

// after adds two delays, either of which may be never.
func after(start, length time.Duration) time.Duration {
	if start == never || length == never {
		return never
	}
	return start + length
}
