// Package findings turns what the checks see into findings: it waits out their grace,
// lets a cause hide its symptoms, joins what most nodes share, and keeps a timeline.
// It is pure: time is an argument.
package findings

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/render/text"
)

// ID numbers findings. Later ones have higher ids.
type ID int64

// Finding is something that is, or was, wrong. Its text may come from a peer.
type Finding struct {
	ID   ID          `cbor:"ID"`
	Code checks.Code `cbor:"Code"`
	Area checks.Area `cbor:"Area"`
	checks.Symptom
	// Nodes is empty if it is about the swarm, and has several if they share it.
	Nodes []string `cbor:"Nodes,omitempty"`
	// Jobs lists the first few that it affects, of Affected.
	Jobs     []job.Ref `cbor:"Jobs,omitempty"`
	Affected int       `cbor:"Affected,omitempty"`
	// Trend is its check's level over the last minutes, oldest first.
	Trend []float32 `cbor:"Trend,omitempty"`

	// Ended is zero while it is open. Outcome then says what became of it.
	Ended   time.Time `cbor:"Ended,omitzero"`
	Outcome string    `cbor:"Outcome,omitempty"`
	// Acknowledged holds until it gets worse. Silenced is when its silence ends, or zero.
	Acknowledged bool      `cbor:"Acknowledged,omitempty"`
	Silenced     time.Time `cbor:"Silenced,omitzero"`
	// Hidden names the finding that has come to explain it. It then stays open, in the timeline alone.
	Hidden checks.Code `cbor:"Hidden,omitempty"`
	// Told is set once it has been announced.
	Told bool `cbor:"Told,omitempty"`

	// sharing is set for one that is shared, once it has been reviewed.
	sharing *sharing
}

// Open reports whether it still holds.
func (f Finding) Open() bool { return f.Ended.IsZero() }

// Counts reports whether it is open, and neither silenced nor hidden.
func (f Finding) Counts() bool { return f.Open() && f.Silenced.IsZero() && f.Hidden == "" }

// Pressing reports whether it counts, and nobody has attended to it.
func (f Finding) Pressing() bool { return f.Counts() && !f.Acknowledged }

// key is what makes a finding the same one from review to review.
type key struct {
	code checks.Code
	job  job.ID
	// node is empty for the swarm's, and for a shared one. Only a shared one always has its subject.
	node, subject string
}

func jobOf(s checks.Symptom) job.ID {
	if s.Job == nil {
		return 0
	}
	return s.Job.Job
}

// topic tells apart the findings of one check on one node.
type topic struct {
	job     job.ID
	subject string
}

// topicOf takes nil for a check that this version lacks.
func topicOf(c *checks.Check, s checks.Symptom) topic {
	if c != nil && c.BySubject {
		return topic{jobOf(s), text.Clip(s.Subject, longestText)}
	}
	return topic{job: jobOf(s)}
}

func compareTopics(a, b topic) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.subject, b.subject))
}

func (f Finding) key() key {
	if len(f.Nodes) == 1 {
		about := topicOf(checks.Find(f.Code), f.Symptom)
		return key{code: f.Code, job: about.job, node: f.Nodes[0], subject: about.subject}
	}
	return key{code: f.Code, job: jobOf(f.Symptom), subject: f.Subject}
}

// worstFirst puts what nobody has attended to before the rest, then the severe, then the old.
func worstFirst(a, b Finding) int {
	attended := func(f Finding) int {
		return slices.Index([]bool{f.Pressing(), f.Silenced.IsZero(), true}, true)
	}
	return cmp.Or(attended(a)-attended(b), cmp.Compare(b.Severity, a.Severity), a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
}

// Change is what happened to a finding.
type Change string

// The changes that are announced.
const (
	Opened   Change = "opened"
	Worsened Change = "worsened"
	Cleared  Change = "cleared"
)

// Event is a change that someone may want to be told of.
type Event struct {
	Change  Change
	Finding Finding
}

// Counts holds the number of open findings of each severity that are not silenced.
type Counts [checks.Critical + 1]int

// Sum returns how many there are, and the severity of the worst.
func (c Counts) Sum() (count int, worst checks.Severity) {
	for severity, n := range c {
		if count += n; n > 0 {
			worst = checks.Severity(severity)
		}
	}
	return count, worst
}
