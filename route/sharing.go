package route

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/share"
)

// This file holds the live checks that concern a node's other users.

// demand returns what the job needs on a node, without its cards.
func (r *request) demand(n *Node) share.Demand {
	return share.Demand{
		Slots: r.SlotsOn(*n.Slots), NodeSlots: *n.Slots, Memory: r.Memory, VRAM: r.VRAM,
		Longest: r.Limits().Longest(), Preemptible: r.Preemptible,
	}
}

// DemandOn returns what the job waits for on a node, as the node's other users are told. It returns false if the end
// of their jobs would not let it start.
func (j Job) DemandOn(n *Node) (share.Demand, bool) {
	r := newRequest(j)
	d := r.demand(n)
	if r.cards == 0 || r.usesDeclaredCard(n) {
		return d, true
	}
	for _, card := range n.Cards {
		if _, booked := r.bookingOf(n, card); r.suits(card) && card.Fresh && card.Foreign == "" && !booked {
			d.Usable = append(d.Usable, card.UUID)
		}
	}
	d.Cards = r.cards
	return d, len(d.Usable) >= d.Cards
}

// bookingOf returns the booking that keeps the job off a card.
func (r *request) bookingOf(n *Node, card Card) (share.Booking, bool) {
	if n.Sharing == nil || len(n.Sharing.Bookings) == 0 {
		return share.Booking{}, false
	}
	return n.Sharing.BookedAgainst(r.demand(n), card.UUID)
}

// bookedByMe reports whether a card is in one of the user's own bookings, which the user's jobs take first.
func bookedByMe(n *Node, card Card) bool {
	return n.Sharing != nil && slices.ContainsFunc(n.Sharing.Bookings, func(b share.Booking) bool {
		return b.Mine && b.Active(n.Sharing.Now) && slices.Contains(b.Cards, card.UUID)
	})
}

// explainBooking says who has a booking and, if it has not begun, how a job can run before it.
func explainBooking(n *Node, b share.Booking) string {
	words := "booked by " + b.Holder(n.Sharing.Now)
	if b.Reason != "" {
		words += " (" + b.Reason + ")"
	}
	if b.From.After(n.Sharing.Now) {
		words += ", and the job has no --time that ends before then"
	}
	return words
}

// checkBooking checks that nobody else has booked the whole node.
func checkBooking(n *Node, r *request) result {
	if b, booked := r.bookingOf(n, Card{}); booked {
		return result{Booked, "is " + explainBooking(n, b)}
	}
	return result{}
}

// explainOthersCards says which of the cards that suit the job other users have held or booked, or returns "".
func (r *request) explainOthersCards(n *Node) string {
	const maxNamed = 4
	var parts []string
	for i, card := range n.Cards {
		switch b, booked := r.bookingOf(n, card); {
		case !r.suits(card) || len(parts) == maxNamed:
		case booked:
			parts = append(parts, "card "+strconv.Itoa(i)+" is "+explainBooking(n, b))
		case card.Holder != "" && !r.checkAvailable(card).passed():
			parts = append(parts, "card "+strconv.Itoa(i)+" is held by "+card.Holder)
		}
	}
	return strings.Join(parts, ", ")
}

// checkTurn checks that what the job would take is not due to another user. The job must otherwise fit.
func checkTurn(n *Node, r *request) result {
	if n.Sharing == nil || len(n.Sharing.Ahead)+len(n.Sharing.Bookings) == 0 {
		return result{}
	}
	room := share.Room{SlotsUsed: n.SlotsUsed, Memory: math.MaxInt64, Cards: map[string]share.CardRoom{}}
	if n.FreeMemory != nil {
		room.Memory = *n.FreeMemory
	}
	for _, card := range n.Cards {
		room.Cards[card.UUID] = share.CardRoom{Free: card.Total - card.Shared, Whole: card.Whole, Shared: card.Shared > 0}
	}
	claim := r.demand(n)
	claim.Usable = r.assignCards(n)
	claim.Cards = len(claim.Usable)
	if b, kept := n.Sharing.KeptFor(room, claim); kept {
		return result{Booked, "keeps its free slots for the cards " + explainBooking(n, b)}
	}
	if user := n.Sharing.TurnOf(room, claim); user != "" {
		return result{OthersTurn, "is kept for " + user + ", whose turn it is"}
	}
	return result{}
}
