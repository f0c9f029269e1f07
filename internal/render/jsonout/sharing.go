package jsonout

import (
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/share"
)

// Holder is a row of `hecate who`.
type Holder struct {
	Node        string     `json:"node"`
	User        *string    `json:"user"`
	Name        *string    `json:"name"`
	CPUs        int        `json:"cpus"`
	GPUs        int        `json:"gpus"`
	Cards       []int      `json:"cards"`
	Memory      *int64     `json:"memory_bytes"`
	VRAM        *int64     `json:"vram_bytes"`
	Since       *time.Time `json:"since"`
	Until       *time.Time `json:"until"`
	Preemptible bool       `json:"preemptible"`
	// PID is set only for a process that hecate did not start.
	PID *int `json:"pid"`
}

// HoldersOf returns the JSON form of who has what.
func HoldersOf(rosters []clientapi.Roster) []Holder {
	all := []Holder{}
	for _, r := range rosters {
		for _, h := range describe.SortedHolders(r) {
			all = append(all, Holder{
				Node: r.Node, User: Known(h.User), Name: Known(h.Name), CPUs: h.Slots, GPUs: len(h.Cards),
				Cards: describe.CardNumbers(r, h.Cards), Memory: Known(h.Memory), VRAM: Known(h.VRAM),
				Since: Known(h.Since), Until: Known(h.Until), Preemptible: h.Preemptible, PID: Known(h.PID),
			})
		}
	}
	return all
}

// Booking is a row of `hecate bookings`. GPUs is null for a whole node.
type Booking struct {
	ID     string    `json:"id"`
	Node   string    `json:"node"`
	User   string    `json:"user"`
	GPUs   *int      `json:"gpus"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	State  string    `json:"state"`
	Reason *string   `json:"reason"`
}

// BookingOf returns the JSON form of a booking.
func BookingOf(node string, b share.Booking, now time.Time) Booking {
	return Booking{
		ID: b.ID, Node: node, User: b.User, GPUs: Known(len(b.Cards)), From: b.From, Until: b.Until,
		State: describe.BookingState(b, now), Reason: Known(b.Reason),
	}
}

// BookingsOf returns the JSON form of the nodes' bookings.
func BookingsOf(rosters []clientapi.Roster) []Booking {
	all := []Booking{}
	for _, r := range rosters {
		for _, b := range r.View.Bookings {
			all = append(all, BookingOf(r.Node, b, r.View.Now))
		}
	}
	return all
}

// Use is a row of `hecate usage`.
type Use struct {
	User      string  `json:"user"`
	CardHours float64 `json:"card_hours"`
	CoreHours float64 `json:"core_hours"`
}

// UsageOf returns the JSON form of what each user has used.
func UsageOf(rosters []clientapi.Roster) []Use {
	return Map(describe.TotalUse(rosters), func(u describe.Use) Use {
		return Use{User: u.User, CardHours: u.CardSeconds / 3600, CoreHours: u.CoreSeconds / 3600}
	})
}
