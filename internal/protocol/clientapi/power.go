package clientapi

import (
	"time"

	"hecate/internal/protocol/wire"
)

// SetPower starts or stops nodes, and answers once that has worked or failed.
const SetPower = wire.Method[PowerRequest, wire.None]("set-power")

// PowerRequest names the nodes to start or to stop.
type PowerRequest struct {
	Nodes []string `cbor:"Nodes"`
	On    bool     `cbor:"On"`
}

// Power is the state of a node whose power hecate manages. It is empty for any other.
type Power string

// The states of a node's power.
const (
	PowerOn       Power = "on"
	PowerOff      Power = "off"
	PowerStarting Power = "starting"
	PowerStopping Power = "stopping"
)

// Money is what the paid nodes have cost, and what more of them would gain.
type Money struct {
	// Days has the latest last. Today is its own last entry's amount, or zero.
	Days   []Spent  `cbor:"Days,omitempty"`
	Today  float64  `cbor:"Today"`
	Budget *float64 `cbor:"Budget,omitempty"`
	// Renting is nil unless jobs wait that a paid node could run.
	Renting *Renting `cbor:"Renting,omitempty"`
}

// Spent is what one day has cost. Day is as time.DateOnly, by the queue's clock.
type Spent struct {
	Day    string  `cbor:"Day"`
	Amount float64 `cbor:"Amount"`
}

// Renting compares two ways to clear the waiting jobs.
type Renting struct {
	Jobs int `cbor:"Jobs"`
	// Unknown is set if there is no estimate, since the jobs' lengths or the paid nodes' sizes are not known.
	Unknown bool `cbor:"Unknown,omitempty"`
	// Here is the time on the free nodes, or zero if those cannot run them.
	Here time.Duration `cbor:"Here,omitempty"`
	// Rented and Cost are with so many Nodes more.
	Rented time.Duration `cbor:"Rented,omitempty"`
	Cost   float64       `cbor:"Cost,omitempty"`
	Nodes  int           `cbor:"Nodes,omitempty"`
}
