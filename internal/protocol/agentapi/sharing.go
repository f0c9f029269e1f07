package agentapi

import (
	"time"

	"hecate/internal/protocol/wire"
	"hecate/internal/share"
)

// The calls about a node's other users.
const (
	// Who says who has what. Its argument is how far back to add up usage, or zero for no usage.
	Who = wire.Method[time.Duration, Roster]("who")
	// Book makes a booking.
	Book = wire.Method[share.Request, Booked]("book")
	// Unbook ends the user's own booking with this id.
	Unbook = wire.Method[string, wire.None]("unbook")
	// DrainAll keeps all users' new jobs off the node, or with nil lifts the user's own drain.
	DrainAll = wire.Method[*share.Drain, wire.None]("drain-all")
)

// Waiting is what a coordinator has the agent publish. It must be repeated within share.LeaseTime.
type Waiting struct {
	// Private says that the coordinator's table has turned sharing off.
	Private  bool           `cbor:"Private,omitempty"`
	Demands  []share.Demand `cbor:"Demands,omitempty"`
	Standing share.Standing `cbor:"Standing,omitzero"`
}

// Roster is who has what on a node. Its times are by the node's clock, which reads View.Now.
type Roster struct {
	View share.View `cbor:"View,omitzero"`
	// Cards holds the UUIDs of the node's cards, in order.
	Cards   []string `cbor:"Cards,omitempty"`
	Holders []Holder `cbor:"Holders,omitempty"`
	// Used is by user name.
	Used map[string]share.Amount `cbor:"Used,omitempty"`
}

// Holder is a job or, if PID is set, a process outside hecate that uses a card.
type Holder struct {
	User string `cbor:"User,omitempty"`
	share.Hold
	PID int `cbor:"PID,omitempty"`
}

// Booked is a new booking, by a clock that reads Now.
type Booked struct {
	Booking share.Booking `cbor:"Booking,omitzero"`
	Now     time.Time     `cbor:"Now,omitzero"`
	// Subject is as Booking.Subject gives it.
	Subject string `cbor:"Subject,omitempty"`
	// Running lists the other users' jobs that may still be there when it begins.
	Running []Holder      `cbor:"Running,omitempty"`
	Drains  []share.Drain `cbor:"Drains,omitempty"`
}
