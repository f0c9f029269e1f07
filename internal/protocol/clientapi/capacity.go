package clientapi

import (
	"time"

	"hecate/internal/capacity"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// The calls about capacity and metrics.
const (
	// Capacity returns the statistics of the most recent period of the given length.
	Capacity = wire.Method[time.Duration, CapacityReport]("capacity")
	// LoadTest runs a load test, and sends its progress a few times a second. The test's jobs are cancelled when the call
	// ends, for whatever reason.
	LoadTest = wire.Method[LoadRequest, LoadProgress]("loadtest")
	// Metrics returns the values to export to a monitoring system.
	Metrics = wire.Method[wire.None, Gauges]("metrics")
)

// CapacityReport is a capacity report, together with a load test.
type CapacityReport struct {
	capacity.Report
	// Ramp is the current or most recent load test, or nil.
	Ramp *capacity.LoadTest `cbor:"Ramp"`
	// Money is nil unless there are, or have been, paid nodes.
	Money *Money `cbor:"Money,omitempty"`
}

// LoadRequest starts or stops a load test.
type LoadRequest struct {
	// Ramp describes the test, and has no steps yet. If its SLO is zero, the job type's SLO applies.
	capacity.LoadTest
	// Submission is the job to submit repeatedly.
	Submission Submission `cbor:"Submission"`
	// Seed seeds the random arrival times.
	Seed uint64 `cbor:"Seed"`
	// Stop, in a later message, ends the test. The call then ends once its jobs are gone.
	Stop bool `cbor:"Stop"`
}

// LoadProgress holds either the state of a load test, or the decision that rejected its job.
type LoadProgress struct {
	Ramp     *capacity.LoadTest `cbor:"Ramp"`
	Rejected *route.Decision    `cbor:"Rejected"`
}

// Gauges holds the values to export to a monitoring system.
type Gauges struct {
	Nodes []Node `cbor:"Nodes"`
	// Queued counts the waiting jobs and tasks, by type.
	Queued map[string]int64 `cbor:"Queued"`
	// Running counts the running jobs and tasks, by type.
	Running map[string]int64 `cbor:"Running"`
	// Findings lists the open findings. One that several nodes share appears once for each node.
	Findings []findings.Finding `cbor:"Findings"`
	// Counts counts the findings by severity. One that several nodes share counts once.
	Counts findings.Counts `cbor:"Counts"`
	// Totals holds the job statistics for all time.
	Totals capacity.Bucket `cbor:"Totals"`
}
