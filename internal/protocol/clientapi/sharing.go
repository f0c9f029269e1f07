package clientapi

import (
	"time"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/share"
)

// The calls about the other users of the nodes.
const (
	// Who says who has what on some nodes.
	Who = wire.Method[WhoRequest, []Roster]("who")
	// Book makes a booking.
	Book = wire.Method[BookRequest, agentapi.Booked]("book")
	// Unbook ends one of the user's bookings by its id, and returns its node.
	Unbook = wire.Method[string, string]("unbook")
)

// WhoRequest selects nodes. With none, it selects all that can be shared.
type WhoRequest struct {
	Nodes []string `cbor:"Nodes,omitempty"`
	// UsageOver is how far back to add up usage, or zero for no usage.
	UsageOver time.Duration `cbor:"UsageOver,omitempty"`
}

// Roster is who has what on one node. Its times are by the coordinator's clock.
type Roster struct {
	Node string `cbor:"Node,omitempty"`
	// Error says why the node could not be asked, or is empty.
	Error string `cbor:"Error,omitempty"`
	agentapi.Roster
}

// BookRequest asks for a booking.
type BookRequest struct {
	Node string `cbor:"Node,omitempty"`
	share.Request
}
