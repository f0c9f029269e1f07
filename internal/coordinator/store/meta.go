package store

import (
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// Meta holds values that apply to the whole coordinator.
type Meta struct {
	// ID is random. Agents use it to tell this coordinator's attempts from those of others.
	ID      string `cbor:"ID"`
	LastJob job.ID `cbor:"LastJob"`
	// Table is the last valid routing.toml. It is used if the file is broken when the coordinator starts.
	Table []byte `cbor:"Table"`
	// Aliases are Table's sensitive paths with ~ and symlinks resolved.
	Aliases  []string           `cbor:"Aliases"`
	Silences []findings.Silence `cbor:"Silences,omitempty"`
	// Spent holds what the paid nodes have cost up to BilledTo. It is replaced, and never written to.
	Spent    []clientapi.Spent `cbor:"Spent,omitempty"`
	BilledTo time.Time         `cbor:"BilledTo,omitzero"`
	// Usage holds each account's use of the swarm at UsageAt, for fair share. It is replaced, and never written to.
	Usage   map[string]float64 `cbor:"Usage,omitempty"`
	UsageAt time.Time          `cbor:"UsageAt,omitzero"`
}
