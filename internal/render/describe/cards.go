package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/profile"
)

// CardName returns "card 0 of gpu1".
func CardName(c clientapi.Card) string {
	return "card " + strconv.Itoa(c.Index) + " of " + text.Clean(c.Node)
}

// VRAM returns a card's used and total memory, as in "9.1/24 GB". What is unknown is "-".
func VRAM(card profile.GPU) string {
	used := "-"
	if card.Total == 0 {
		return used
	}
	if card.Used != nil {
		used = units.Number(units.Gigabytes(*card.Used))
	}
	return used + "/" + units.Number(units.Gigabytes(card.Total)) + " GB"
}

// CardUser names who has or gets a card: "12 train", "op2" or "python, pid 41 (op2)".
func CardUser(u clientapi.CardUse) string {
	switch {
	case u.Job.Ref.Job != 0:
		return text.Clean(u.Job.Ref.String() + " " + u.Job.Name)
	case u.Process != "" && u.User != "":
		return text.Clean(u.User + "'s " + u.Process)
	}
	return text.Clean(cmp.Or(u.Process, u.User, "another queue of yours"))
}

// Booker says who has a booking.
func Booker(b share.Booking) string {
	if b.Mine {
		return "booked by you"
	}
	return "booked by " + text.Clean(b.User)
}

// CardHolder says who has a card or, if nobody has, whether it can be had.
func CardHolder(c clientapi.Card, now time.Time) string {
	booking := slices.IndexFunc(c.Bookings, func(b share.Booking) bool { return b.Active(now) })
	switch {
	case len(c.Holders) > 1:
		return fmt.Sprintf("%s +%d", CardUser(c.Holders[0]), len(c.Holders)-1)
	case len(c.Holders) == 1:
		return CardUser(c.Holders[0])
	case c.Obstacle != "":
		return text.Clean(strings.TrimPrefix(strings.TrimPrefix(c.Obstacle, "its node has "), "its "))
	case booking >= 0:
		return Booker(c.Bookings[booking])
	case !c.Available:
		return "idle"
	}
	return "free"
}

// HeldUntil returns when the last of a card's holders is expected to end, or zero if that is unknown.
func HeldUntil(c clientapi.Card) (until time.Time) {
	for _, holder := range c.Holders {
		if holder.Until.IsZero() {
			return time.Time{}
		}
		if holder.Until.After(until) {
			until = holder.Until
		}
	}
	return until
}

// CardNext says who has a card next, and when.
func CardNext(c clientapi.Card, now time.Time) string {
	var booking *share.Booking
	for i, b := range c.Bookings {
		if b.From.After(now) && (booking == nil || b.From.Before(booking.From)) {
			booking = &c.Bookings[i]
		}
	}
	switch until := HeldUntil(c); {
	case booking != nil && (len(c.Next) == 0 || booking.From.Before(c.Next[0].From)):
		return Booker(*booking) + " from " + share.Clock(booking.From, now)
	case len(c.Next) > 0 && c.Next[0].From.IsZero():
		return CardUser(c.Next[0])
	case len(c.Next) > 0:
		return text.Clip(CardUser(c.Next[0]), 20) + " at " + share.Clock(c.Next[0].From, now)
	case !until.IsZero() && !c.FreeAt.IsZero():
		return "free at " + share.Clock(c.FreeAt, now)
	case c.Asleep:
		return "a job starts its node"
	case len(c.Holders) > 0:
		return text.Clean(c.Obstacle)
	}
	return ""
}

// CardFacts lists all that is known of a card's use.
func CardFacts(c clientapi.Card, now time.Time) (rows Rows) {
	for _, holder := range c.Holders {
		end := "until about " + clockOr(holder.Until, now, "")
		if holder.Process != "" {
			end = "outside hecate"
		} else if holder.Until.IsZero() {
			end = "with no time limit or history to tell its end"
		}
		rows.Add("held by", CardUser(holder)+", "+end)
	}
	rows.Add("note", c.Obstacle)
	for _, b := range c.Bookings {
		rows.Add("booked by", strings.TrimSuffix(b.Holder(now)+": "+b.Reason, ": "))
	}
	var next []string
	for _, use := range c.Next {
		next = append(next, CardUser(use))
	}
	rows.Add("next", text.List(next, 4))
	rows.Add("reading", Card(c.GPU))
	return rows
}

// Turn says when and where a waiting job is expected to start. reason is the job's own, for when that is not known.
func Turn(u clientapi.CardUse, reason string, now time.Time) string {
	if u.From.IsZero() {
		return text.Clean(strings.TrimSuffix("no estimate: "+reason, ": "))
	}
	return "on " + text.Clean(u.Node) + " " + expectedAt(u.From, now)
}

func expectedAt(t, now time.Time) string {
	return "at about " + share.Clock(t, now) + ", in " + Roughly(t.Sub(now))
}

// NextCard answers "when do I get a GPU". atOnce is set if a new job would get one now.
func NextCard(b clientapi.CardBoard, now time.Time) (words string, atOnce bool) {
	words, atOnce = cardForNewJob(b, now)
	if len(b.Waiting) == 0 {
		return words, atOnce
	}
	first := b.Waiting[0]
	mine := "Your job " + first.Job.Ref.String() + " waits, with no estimate yet."
	if !first.From.IsZero() {
		mine = "Your job " + first.Job.Ref.String() + " starts " + Turn(first, "", now) + "."
	}
	return mine + " " + words, atOnce
}

func cardForNewJob(b clientapi.CardBoard, now time.Time) (words string, atOnce bool) {
	var available int
	var nodes, asleep []string
	var soonest *clientapi.Card
	for i, c := range b.Cards {
		switch {
		case c.Available:
			available, nodes = available+1, append(nodes, text.Clean(c.Node))
		case c.Asleep:
			asleep = append(asleep, text.Clean(c.Node))
		case !c.FreeAt.IsZero() && (soonest == nil || c.FreeAt.Before(soonest.FreeAt)):
			soonest = &b.Cards[i]
		}
	}
	switch {
	case available > 0:
		return fmt.Sprintf("A new job can have a card now: %d of %d, on %s.",
			available, len(b.Cards), text.List(slices.Compact(nodes), 3)), true
	case soonest != nil:
		words = "A new job gets " + CardName(*soonest) + " " + expectedAt(soonest.FreeAt, now) + "."
	default:
		words = "No card is free for a new job, and none has a known end; --time gives a job one."
	}
	if asleep != nil {
		words += " It may start " + text.List(slices.Compact(asleep), 2) + " sooner."
	}
	return words, false
}
