package share_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"hecate/internal/share"
)

var (
	now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	box = share.Machine{Cards: []share.Card{{UUID: "a", Total: 24}, {UUID: "b", Total: 24}}}
)

func member(uid int, use float64) share.Member {
	return share.Member{UID: uid, Name: fmt.Sprint("u", uid), State: share.State{Recent: share.Recent{Use: use, At: now}}}
}

func holding(m share.Member, card string, preemptible bool) share.Member {
	id := int64(len(m.Holds) + 1)
	m.Holds = append(m.Holds, share.Hold{ID: id, Slots: 1, Cards: []string{card}, Since: now, Preemptible: preemptible})
	return m
}

func wanting(m share.Member, cards int, reserves bool) share.Member {
	m.Demands = []share.Demand{{Slots: 1, NodeSlots: 8, Cards: cards, Usable: []string{"a", "b"}, Reserves: reserves}}
	return m
}

func claim(cards ...string) share.Demand {
	return share.Demand{Slots: 1, NodeSlots: 8, Cards: len(cards), Usable: cards}
}

func names(members []share.Member) (all string) {
	for _, m := range members {
		all += m.Name
	}
	return all
}

func TestOrderCountsNewcomersAndOnlySharedMachines(t *testing.T) {
	a, b, c := member(1, 10), member(2, 20), member(3, 1000)
	a.Standing.Use = map[string]float64{"here": 1e6, "both": 50}
	b.Standing.Use = map[string]float64{"here": 0, "both": 5, "own": 1e6}
	members := []share.Member{a, b, c}
	if share.Order(members, "here", now); names(members) != "u2u1u3" {
		t.Errorf("got %s", names(members))
	}
	members[2].Standing.Newcomer = true
	if share.Order(members, "here", now); names(members) != "u3u2u1" {
		t.Errorf("with a newcomer, got %s", names(members))
	}
}

func TestAClaimWaitsOnlyForWhatAUserAheadNeeds(t *testing.T) {
	me := holding(member(2, 5), "a", false)
	me.Holds[0].Until = now.Add(time.Hour)
	short, long, preemptible := claim("b"), claim("b"), claim("b")
	short.Longest, long.Longest, preemptible.Preemptible = time.Minute, 2*time.Hour, true
	for _, c := range []struct {
		name  string
		ahead share.Member
		claim share.Demand
		want  string
	}{
		{"it fits now", wanting(member(1, 0), 1, false), claim("b"), "u1"},
		{"no card is asked for", wanting(member(1, 0), 1, true), claim(), ""},
		{"it reserves elsewhere", wanting(member(1, 0), 2, false), claim("b"), ""},
		{"it reserves here", wanting(member(1, 0), 2, true), long, "u1"},
		{"the claim ends first", wanting(member(1, 0), 2, true), short, ""},
		{"the claim gives way", wanting(member(1, 0), 2, true), preemptible, ""},
	} {
		members := []share.Member{c.ahead, me}
		view := share.ViewOf(me.UID, members, box, now)
		if got := view.TurnOf(share.RoomOf(box, me.Holds), c.claim); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestATurnPassesUnlessItIsTaken(t *testing.T) {
	var turns share.Turns
	waits := func(m share.Member, at time.Duration) bool {
		members := []share.Member{m}
		turns.DropPassed(members, box, now.Add(at))
		return len(members[0].Demands) > 0
	}
	m := wanting(member(1, 0), 1, true)
	if !waits(m, 0) || !waits(m, 2*time.Second) || waits(m, 3*time.Second) || !waits(holding(m, "a", false), 4*time.Second) {
		t.Error("the turn did not pass after 3 s, or did not come back with a new hold")
	}
}

func TestPreemptibleHoldsGiveWayOnlyToTheRightfulUser(t *testing.T) {
	filler := holding(holding(member(2, 5), "a", true), "b", true)
	booker := wanting(member(3, 9), 1, true)
	booker.Bookings = []share.Booking{{From: now, Until: now.Add(time.Hour), Cards: []string{"b"}}}
	for want, members := range map[string][]share.Member{
		"u1 [b]":     {wanting(member(1, 0), 1, true), filler},
		"u1 [a] [b]": {wanting(member(1, 0), 2, true), filler},
		"":           {filler, wanting(member(3, 9), 1, true)},
		"u3 [b]":     {filler, booker},
	} {
		got := ""
		for _, clearing := range share.Clearings(members, box, now) {
			got += clearing.For
			for _, victim := range clearing.Victims {
				got += fmt.Sprint(" ", victim.Cards)
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABookingLapsesOnlyWhileItIsUnused(t *testing.T) {
	m := member(1, 0)
	m.Bookings = []share.Booking{{From: now, Until: now.Add(4 * time.Hour), Cards: []string{"a"}, LapseAfter: time.Hour}}
	later := now.Add(time.Hour)
	for name, c := range map[string]struct {
		plans  share.Plans
		lapsed bool
	}{
		"idle":              {m.Current(later, nil), true},
		"idle for less":     {m.Current(later.Add(-time.Second), nil), false},
		"running on it":     {holding(m, "a", false).Current(later, nil), false},
		"running beside it": {holding(m, "b", false).Current(later, nil), true},
		"waiting":           {wanting(m, 1, false).Current(later, nil), false},
		"used by hand":      {m.Current(later, []string{"a"}), false},
	} {
		if c.plans.Bookings[0].Lapsed != c.lapsed {
			t.Errorf("%s: lapsed is not %t", name, c.lapsed)
		}
	}
}

func TestUsageIsSplitByTheHour(t *testing.T) {
	var usage share.Usage
	hold := share.Hold{Slots: 4, Cards: []string{"a"}, CardShare: 0.5, Since: now.Add(30 * time.Minute)}
	usage.Add([]share.Hold{hold}, now.Add(time.Hour))
	usage.Add([]share.Hold{hold}, now.Add(150*time.Minute))
	all, last := usage.Since(now), usage.Since(now.Add(90*time.Minute))
	if all != (share.Amount{CardSeconds: 3600, CoreSeconds: 8 * 3600}) || math.Abs(last.CardSeconds-1800) > 1e-6 {
		t.Errorf("got %+v in all, and %+v in the last hour", all, last)
	}
}

// Other versions read this format, so these names never change.
const published = `{"holds":[{"id":1,"name":"fit","slots":2,"memory":3,"cards":["a"],"vram":4,"card_share":0.5,` +
	`"since":"2030-01-01T11:00:00Z","until":"2030-01-01T13:00:00Z","preemptible":true,"leaving":true}],` +
	`"demands":[{"slots":1,"node_slots":8,"memory":2,"cards":1,"usable":["b"],"vram":3,"longest":4,"preemptible":true,` +
	`"reserves":true}],"lease":"2030-01-01T12:00:10Z","standing":{"newcomer":true,"use":{"m":1}},` +
	`"recent":{"use":2,"at":"2030-01-01T12:00:00Z"}}`

func TestTheFormatOfTheLedgerIsStable(t *testing.T) {
	var state share.State
	if err := json.Unmarshal([]byte(published), &state); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(state); string(again) != published {
		t.Errorf("got %s, %v", again, err)
	}
}

func TestImpossibleClaimsAreCutDown(t *testing.T) {
	state := share.State{
		Holds:   []share.Hold{{Name: "\x1b[2J", Slots: -5, Cards: []string{"a", "a", "z"}, Until: now.AddDate(900, 0, 0)}},
		Demands: []share.Demand{{Slots: 9, NodeSlots: 8}, {Cards: 3, Usable: []string{"a", "b", "z"}}},
		Lease:   now.Add(time.Second),
	}.Bounded(box, now)
	if h := state.Holds[0]; h.Slots != 0 || len(h.Cards) != 1 || !h.Until.IsZero() ||
		strings.Contains(h.Name, "\x1b") || state.Demands != nil {
		t.Errorf("got %+v", state)
	}
	forEver := share.Plans{Bookings: []share.Booking{{ID: "b", From: now, Until: now.AddDate(1, 0, 0)}}}
	if kept := forEver.Bounded(box, now).Bookings; kept != nil {
		t.Errorf("got %+v", kept)
	}
}
