// Package share decides how the users of one machine share it. Each user's agent publishes what it holds and waits
// for, and applies the same rules to what all have published. The package is pure; package ledger does the I/O.
//
// The json tags are the format of the ledger, which other versions read.
package share

import (
	"slices"
	"time"
)

// Machine is what there is to share.
type Machine struct {
	// Memory is in bytes, or zero if unknown.
	Memory int64
	Cards  []Card
}

// Card is a GPU, and its memory in bytes.
type Card struct {
	UUID  string
	Total int64
}

// Index returns the position of a card, or -1.
func (m Machine) Index(uuid string) int {
	return slices.IndexFunc(m.Cards, func(c Card) bool { return c.UUID == uuid })
}

// Member is what one user has published on a machine.
type Member struct {
	UID  int
	Name string
	State
	Plans
}

// State is the part of a Member that changes with every job.
type State struct {
	Holds []Hold `json:"holds,omitempty"`
	// Demands lists what the user's next few kinds of job wait for, in the user's own order. It counts until Lease.
	Demands  []Demand  `json:"demands,omitempty"`
	Lease    time.Time `json:"lease,omitzero"`
	Standing Standing  `json:"standing,omitzero"`
	// Recent is the user's use of this machine.
	Recent Recent `json:"recent,omitzero"`
}

// Hold is what one job has taken.
type Hold struct {
	// ID numbers the locks that show the hold to be alive.
	ID     int64  `cbor:"ID,omitempty" json:"id,omitempty"`
	Name   string `cbor:"Name,omitempty" json:"name,omitempty"`
	Slots  int    `cbor:"Slots,omitempty" json:"slots,omitempty"`
	Memory int64  `cbor:"Memory,omitempty" json:"memory,omitempty"`
	// VRAM is reserved on each of Cards, in bytes. Zero takes the whole cards.
	Cards []string `cbor:"Cards,omitempty" json:"cards,omitempty"`
	VRAM  int64    `cbor:"VRAM,omitempty" json:"vram,omitempty"`
	// CardShare is VRAM as a fraction of a card, or zero.
	CardShare float64   `cbor:"CardShare,omitempty" json:"card_share,omitempty"`
	Since     time.Time `cbor:"Since,omitzero" json:"since,omitzero"`
	// Ports are those that the job has asked for by number.
	Ports []int `cbor:"Ports,omitempty" json:"ports,omitempty"`
	// Until is the job's time limit, or zero.
	Until       time.Time `cbor:"Until,omitzero" json:"until,omitzero"`
	Preemptible bool      `cbor:"Preemptible,omitempty" json:"preemptible,omitempty"`
	// Leaving is set once the job has been told to stop.
	Leaving bool `cbor:"Leaving,omitempty" json:"leaving,omitempty"`
	// Keeper is the id of the process that runs the job, as the kernel reports it, or zero.
	Keeper int `cbor:"Keeper,omitempty" json:"-"`
}

// Demand is what one job needs in order to start.
type Demand struct {
	Slots int `cbor:"Slots,omitempty" json:"slots,omitempty"`
	// NodeSlots is how many slots the machine has, by the table of the job's user.
	NodeSlots int   `cbor:"NodeSlots,omitempty" json:"node_slots,omitempty"`
	Memory    int64 `cbor:"Memory,omitempty" json:"memory,omitempty"`
	// Cards is how many of the Usable cards it needs. VRAM is as in Hold.
	Cards  int      `cbor:"Cards,omitempty" json:"cards,omitempty"`
	Usable []string `cbor:"Usable,omitempty" json:"usable,omitempty"`
	VRAM   int64    `cbor:"VRAM,omitempty" json:"vram,omitempty"`
	// Longest is how soon after its start the job is sure to be gone, or zero.
	Longest     time.Duration `cbor:"Longest,omitempty" json:"longest,omitempty"`
	Preemptible bool          `cbor:"Preemptible,omitempty" json:"preemptible,omitempty"`
	// Reserves is set if what becomes free must be kept for the job until it fits. Otherwise it counts only while it fits.
	Reserves bool `cbor:"Reserves,omitempty" json:"reserves,omitempty"`
	// StartsBy is when the time limits of the running jobs are sure to let it start, or zero.
	StartsBy time.Time `cbor:"StartsBy,omitzero" json:"-"`
}

// Standing is what a user's coordinator knows of that user's place in the order.
type Standing struct {
	// Newcomer is set if the user has started no job on a shared machine since they began to wait.
	Newcomer bool `cbor:"Newcomer,omitempty" json:"newcomer,omitempty"`
	// Use holds the user's recent use of each machine that they share, by its name in the ledger.
	Use map[string]float64 `cbor:"Use,omitempty" json:"use,omitempty"`
}

// View is what a user's coordinator must know of the other users of a machine.
type View struct {
	// Now is the time by the clock that all the view's times are from.
	Now time.Time `cbor:"Now,omitzero"`
	// Machine is the same for all users, and Me is the name of the view's own.
	Machine string `cbor:"Machine,omitempty"`
	Me      string `cbor:"Me,omitempty"`
	// Others counts the other users.
	Others int `cbor:"Others,omitempty"`
	// Ahead lists the waiting users whose turn comes first.
	Ahead []Waiter `cbor:"Ahead,omitempty"`
	// Bookings and Drains include the user's own.
	Bookings []Booking `cbor:"Bookings,omitempty"`
	Drains   []Drain   `cbor:"Drains,omitempty"`
	Troubles []Trouble `cbor:"Troubles,omitempty"`
}

// Trouble is something in the ledger that hecate would not have put there.
type Trouble struct {
	User string `cbor:"User,omitempty"`
	// What reads as a sentence after the user's name.
	What string `cbor:"What,omitempty"`
}

// At returns the view with its times by another clock, which reads now.
func (v View) At(now time.Time) View {
	shift := func(times ...*time.Time) {
		for _, t := range times {
			if !t.IsZero() {
				*t = now.Add(t.Sub(v.Now))
			}
		}
	}
	moved := v
	moved.Now, moved.Ahead = now, slices.Clone(v.Ahead)
	moved.Bookings, moved.Drains = slices.Clone(v.Bookings), slices.Clone(v.Drains)
	for i := range moved.Ahead {
		demands := slices.Clone(v.Ahead[i].Demands)
		moved.Ahead[i].Demands = demands
		for j := range demands {
			shift(&demands[j].StartsBy)
		}
	}
	for i := range moved.Bookings {
		shift(&moved.Bookings[i].From, &moved.Bookings[i].Until, &moved.Bookings[i].Used)
	}
	for i := range moved.Drains {
		shift(&moved.Drains[i].Since)
	}
	return moved
}

// Clock writes a time of today as "14:10", and any other with its date.
func Clock(t, now time.Time) string {
	if t = t.Local().Round(time.Second); t.Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return t.Format("Jan 2 15:04")
	}
	return t.Format("15:04")
}
