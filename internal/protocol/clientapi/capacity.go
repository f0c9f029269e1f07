package clientapi

import (
	"time"

	"hecate/internal/capacity"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// The calls that say how much the swarm can take.
const (
	// Capacity reports on a window.
	Capacity = wire.Method[time.Duration, Picture]("capacity")
	// LoadTest sends its progress a few times a second. Its jobs end with the call, however that ends.
	LoadTest = wire.Method[LoadRequest, LoadProgress]("loadtest")
	Metrics  = wire.Method[wire.None, Gauges]("metrics")
)

// Picture is a report, with the present load test or the last, if there is one.
type Picture struct {
	capacity.Report
	Ramp *capacity.Ramp `cbor:"Ramp"`
}

// LoadRequest is a ramp that has not begun, and the job to offer. With no SLO, the type's holds.
type LoadRequest struct {
	capacity.Ramp
	Submission Submission `cbor:"Submission"`
	Seed       uint64     `cbor:"Seed"`
	// Stop, in a later message, ends the test. The call then ends once its jobs are gone.
	Stop bool `cbor:"Stop"`
}

// LoadProgress is how a load test stands, or the decision that rejected its job.
type LoadProgress struct {
	Ramp     *capacity.Ramp  `cbor:"Ramp"`
	Rejected *route.Decision `cbor:"Rejected"`
}

// Gauges is what a monitor is told.
type Gauges struct {
	Nodes []Node `cbor:"Nodes"`
	// Queued and Running count jobs and tasks, by type.
	Queued  map[string]int64 `cbor:"Queued"`
	Running map[string]int64 `cbor:"Running"`
	// Findings has a shared one for each of its nodes. Counts has it once.
	Findings []findings.Finding `cbor:"Findings"`
	Counts   findings.Counts    `cbor:"Counts"`
	// Totals is of all time.
	Totals capacity.Bucket `cbor:"Totals"`
}
