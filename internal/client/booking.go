package client

import (
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/share"
	"hecate/route"
)

// Booking is a booking as the user asks for it.
type Booking struct {
	// GPUs is zero for the whole node, and From is empty for now.
	GPUs   int
	From   route.Begin
	For    time.Duration
	Reason string
}

// Request returns the call that makes the booking on a node.
func (b Booking) Request(node string, now time.Time) (clientapi.BookRequest, error) {
	r := clientapi.BookRequest{Node: node, Request: share.Request{GPUs: b.GPUs, For: b.For, Reason: b.Reason}}
	if b.For == 0 {
		return r, wire.Invalid.Errorf("say how long you need it, as in --for 4h")
	}
	if b.From != "" {
		// A time of day that began within this minute is now.
		if r.In = b.From.From(now.Local()).Sub(now); r.In > -time.Minute {
			r.In = max(0, r.In)
		}
	}
	return r, nil
}
