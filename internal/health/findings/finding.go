// Package findings turns the symptoms that checks report into findings. It does no I/O and reads no clock.
//
// Each call to Tracker.Review has three stages:
//
//  1. Run the checks that are due, and confirm the symptoms that have outlasted their grace period (observe.go).
//  2. Hide the symptoms that another finding explains, and merge those that most nodes share (resolve.go, shared.go).
//  3. Open, update and close findings to match the result, and record the changes (timeline.go).
package findings

import (
	"cmp"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
)

// ID identifies a finding. Later findings have higher ids.
type ID int64

// Finding is a current or past problem. Its text may come from a peer and is untrusted.
type Finding struct {
	ID   ID          `cbor:"ID"`
	Code checks.Code `cbor:"Code"`
	Area checks.Area `cbor:"Area"`
	checks.Symptom
	// Nodes is empty for a finding about the whole swarm, and has several names for a shared finding.
	Nodes []string `cbor:"Nodes,omitempty"`
	// Jobs lists the first few affected jobs, and Affected counts all of them.
	Jobs     []job.Ref `cbor:"Jobs,omitempty"`
	Affected int       `cbor:"Affected,omitempty"`
	// Trend holds the check's level over the last minutes, oldest first.
	Trend []float32 `cbor:"Trend,omitempty"`

	// Ended is zero while the finding is open.
	Ended time.Time `cbor:"Ended,omitzero"`
	// Outcome says why the finding ended.
	Outcome string `cbor:"Outcome,omitempty"`
	// Acknowledged is reset when the finding gets worse.
	Acknowledged bool `cbor:"Acknowledged,omitempty"`
	// SilencedUntil is zero unless the finding is silenced.
	SilencedUntil time.Time `cbor:"Silenced,omitzero"`
	// HiddenBy is the code of a later finding that explains this one. A hidden finding stays open, but is listed only in
	// the timeline.
	HiddenBy checks.Code `cbor:"Hidden,omitempty"`
	// Announced is set once the Opened event has been emitted.
	Announced bool `cbor:"Told,omitempty"`

	// shared is set for a shared finding. It is not stored, so it is nil after a restart until the next review.
	shared *sharedGroup
}

// Open reports whether the finding has not ended.
func (f Finding) Open() bool { return f.Ended.IsZero() }

// Active reports whether the finding is open and neither silenced nor hidden.
func (f Finding) Active() bool { return f.Open() && f.SilencedUntil.IsZero() && f.HiddenBy == "" }

// NeedsAttention reports whether the finding is active and has not been acknowledged.
func (f Finding) NeedsAttention() bool { return f.Active() && !f.Acknowledged }

// attentionRank is 0 for a finding that needs attention, 2 for a silenced one, and 1 for any other.
func (f Finding) attentionRank() int {
	switch {
	case f.NeedsAttention():
		return 0
	case f.SilencedUntil.IsZero():
		return 1
	}
	return 2
}

// worstFirst orders findings by their need for attention, then by severity, then oldest first.
func worstFirst(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(a.attentionRank(), b.attentionRank()),
		cmp.Compare(b.Severity, a.Severity),
		a.Since.Compare(b.Since),
		cmp.Compare(a.ID, b.ID),
	)
}

func newestFirst(a, b Finding) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(b.ID, a.ID)) }

// Change is a change in a finding's state.
type Change string

// The changes that produce an Event.
const (
	Opened   Change = "opened"
	Worsened Change = "worsened"
	Cleared  Change = "cleared"
)

// Event is a change that may trigger a notification.
type Event struct {
	Change  Change
	Finding Finding
}

// Counts holds the number of active findings, indexed by severity.
type Counts [checks.Critical + 1]int

// Sum returns the total number of findings and the highest severity among them.
func (c Counts) Sum() (count int, worst checks.Severity) {
	for severity, n := range c {
		count += n
		if n > 0 {
			worst = checks.Severity(severity)
		}
	}
	return count, worst
}
