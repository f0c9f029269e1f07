package describe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/share"
)

// CardNumbers returns the positions of some of a node's cards.
func CardNumbers(r clientapi.Roster, uuids []string) []int {
	numbers := []int{}
	for i, uuid := range r.Cards {
		if slices.Contains(uuids, uuid) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

func cardList(r clientapi.Roster, uuids []string, none string) string {
	var words []string
	for _, number := range CardNumbers(r, uuids) {
		words = append(words, strconv.Itoa(number))
	}
	if len(words) == 0 {
		return none
	}
	return "card " + strings.Join(words, ",")
}

func clockOr(t, now time.Time, none string) string {
	if t.IsZero() {
		return none
	}
	return share.Clock(t, now)
}

// SortedHolders returns a node's holders by user, and then by age.
func SortedHolders(r clientapi.Roster) []agentapi.Holder {
	return slices.SortedStableFunc(slices.Values(r.Holders), func(a, b agentapi.Holder) int {
		return cmp.Or(strings.Compare(a.User, b.User), a.Since.Compare(b.Since))
	})
}

// Holders returns the table of `hecate who`, with its titles.
func Holders(rosters []clientapi.Roster, now time.Time) [][]string {
	rows := [][]string{{"NODE", "USER", "NAME", "CPUS", "GPU", "SINCE", "UNTIL", "NOTE"}}
	for _, r := range rosters {
		for _, h := range SortedHolders(r) {
			cpus := "-"
			if h.PID == 0 {
				cpus = strconv.Itoa(h.Slots)
			}
			rows = append(rows, cleaned(r.Node, cmp.Or(h.User, "?"), cmp.Or(h.Name, "-"), cpus, cardList(r, h.Cards, "-"),
				clockOr(h.Since, now, "-"), clockOr(h.Until, now, "-"), holderNote(h)))
		}
	}
	return rows
}

func holderNote(h agentapi.Holder) string {
	var notes []string
	if h.PID != 0 {
		notes = append(notes, "not started by hecate, pid "+strconv.Itoa(h.PID))
	}
	if h.Memory > 0 {
		notes = append(notes, units.Bytes(h.Memory)+" of memory")
	}
	if h.VRAM > 0 {
		notes = append(notes, units.Bytes(h.VRAM)+" of VRAM")
	}
	if h.Leaving {
		notes = append(notes, "stopping")
	} else if h.Preemptible {
		notes = append(notes, "preemptible")
	}
	return strings.Join(notes, ", ")
}

// BookingState returns "active", "upcoming" or "lapsed".
func BookingState(b share.Booking, now time.Time) string {
	switch {
	case b.Lapsed:
		return "lapsed"
	case b.From.After(now):
		return "upcoming"
	}
	return "active"
}

// Bookings returns the table of `hecate bookings`, with its titles.
func Bookings(rosters []clientapi.Roster, now time.Time) [][]string {
	rows := [][]string{{"ID", "NODE", "USER", "GPU", "FROM", "UNTIL", "STATE", "REASON"}}
	for _, r := range rosters {
		for _, b := range r.View.Bookings {
			rows = append(rows, cleaned(b.ID, r.Node, b.User, cardList(r, b.Cards, "whole node"),
				share.Clock(b.From, now), share.Clock(b.Until, now), BookingState(b, r.View.Now), b.Reason))
		}
	}
	return rows
}

// Booked describes a new booking, and what may be in its way.
func Booked(node string, booked agentapi.Booked) []string {
	b, now := booked.Booking, booked.Now
	lines := []string{node + ": " + booked.Subject + " now booked for " + b.Holder(now) +
		"; that lapses if it is unused for " + units.Duration(b.LapseAfter)}
	for _, drain := range booked.Drains {
		lines = append(lines, node+" is drained "+drain.String())
	}
	for _, h := range booked.Running[:min(len(booked.Running), 5)] {
		until := "and has no time limit"
		if !h.Until.IsZero() {
			until = "until about " + share.Clock(h.Until, now)
		}
		which := "a job"
		if h.Name != "" {
			which = "the job " + h.Name
		}
		lines = append(lines, which+" of "+h.User+" is already running there, "+until)
	}
	return cleaned(lines...)
}

// Use is what one user has used on all nodes together.
type Use struct {
	User string
	share.Amount
}

// TotalUse adds up each user's use, and sorts the heaviest user first.
func TotalUse(rosters []clientapi.Roster) (all []Use) {
	sums := map[string]share.Amount{}
	for _, r := range rosters {
		for user, amount := range r.Used {
			sums[user] = sums[user].Plus(amount)
		}
	}
	for user, amount := range sums {
		all = append(all, Use{user, amount})
	}
	slices.SortFunc(all, func(a, b Use) int {
		return cmp.Or(cmp.Compare(b.CardSeconds, a.CardSeconds), cmp.Compare(b.CoreSeconds, a.CoreSeconds),
			cmp.Compare(a.User, b.User))
	})
	return all
}

// Usage returns the table of `hecate usage`, with its titles.
func Usage(rosters []clientapi.Roster) [][]string {
	rows := [][]string{{"USER", "CARD-HOURS", "CORE-HOURS"}}
	hours := func(seconds float64) string { return strconv.FormatFloat(seconds/3600, 'f', 2, 64) }
	for _, use := range TotalUse(rosters) {
		rows = append(rows, cleaned(use.User, hours(use.CardSeconds), hours(use.CoreSeconds)))
	}
	return rows
}

func cleaned(cells ...string) []string {
	for i := range cells {
		cells[i] = text.Clean(cells[i])
	}
	return cells
}
