package findings

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hecate/internal/health/checks"
)

// Silence keeps the selected findings out of the counts, the exit status and notifications until a given time.
type Silence struct {
	Selector
	Until time.Time `cbor:"Until"`
}

// Silences returns the silences in force. The Tracker never modifies the returned slice.
func (t *Tracker) Silences() []Silence { return t.silences }

// Silence adds a silence, replacing any that has the same selector. It takes effect at the next review.
func (t *Tracker) Silence(s Silence) {
	t.deleteSilences(func(old Silence) bool {
		return slices.Equal(old.Codes, s.Codes) && slices.Equal(old.Nodes, s.Nodes)
	})
	t.silences = append(t.silences, s)
}

func (t *Tracker) dropExpiredSilences() {
	t.deleteSilences(func(s Silence) bool { return !s.Until.After(t.now) })
}

// deleteSilences copies the slice, because callers of Silences may still hold the old one.
func (t *Tracker) deleteSilences(unwanted func(Silence) bool) {
	t.silences = slices.DeleteFunc(slices.Clone(t.silences), unwanted)
}

// silencedUntil returns when a finding's silence ends, or zero if it is not silenced. A shared finding is silenced only
// while it is silenced on all of its nodes.
func (t *Tracker) silencedUntil(f Finding) (until time.Time) {
	for i, node := range namesOrSwarm(f.Nodes) {
		if end := t.silenceEnd(f.Code, node); i == 0 || end.Before(until) {
			until = end
		}
	}
	return until
}

// silenceEnd returns when the last silence of a code on a node ends, or zero if there is none.
func (t *Tracker) silenceEnd(code checks.Code, node string) (end time.Time) {
	for _, s := range t.silences {
		if s.matchesCode(code) && s.matchesNode(node) && s.Until.After(end) {
			end = s.Until
		}
	}
	return end
}

// Lift removes the selected codes and nodes from the silences, and withdraws the matching acknowledgements. Lifted
// silences end at the next review. A silence of all codes or of all nodes cannot be narrowed: if that would be
// necessary, Lift changes nothing and returns an error.
func (t *Tracker) Lift(s Selector) error {
	var kept []Silence
	lifted := false
	for _, old := range t.silences {
		if !s.overlaps(old.Selector) {
			kept = append(kept, old)
			continue
		}
		if len(old.Codes) == 0 && len(s.Codes) > 0 || len(old.Nodes) == 0 && len(s.Nodes) > 0 {
			return fmt.Errorf("a wider silence covers that: %s; `hecate silence --lift %s` ends all of it", old, old.args())
		}
		kept = append(kept, old.without(s)...)
		lifted = true
	}
	t.silences = kept
	unacknowledged := t.setAcknowledged(s, false)
	if !lifted && unacknowledged == 0 {
		return errors.New("no such finding is silenced or acknowledged")
	}
	return nil
}

// without returns up to two silences that together cover everything in s except what lifted selects.
func (s Silence) without(lifted Selector) (rest []Silence) {
	if codes := slices.DeleteFunc(slices.Clone(s.Codes), lifted.matchesCode); len(codes) > 0 {
		rest = append(rest, Silence{Selector{Codes: codes, Nodes: s.Nodes}, s.Until})
	}
	if nodes := slices.DeleteFunc(slices.Clone(s.Nodes), lifted.matchesNode); len(nodes) > 0 {
		rest = append(rest, Silence{Selector{Codes: s.Codes, Nodes: nodes}, s.Until})
	}
	return rest
}

// Acknowledge acknowledges the selected open findings, and returns how many of them were not acknowledged before.
func (t *Tracker) Acknowledge(s Selector) int { return t.setAcknowledged(s, true) }

func (t *Tracker) setAcknowledged(s Selector, acknowledged bool) (changed int) {
	for _, entry := range t.open {
		if s.matches(entry.current) && entry.current.Acknowledged != acknowledged {
			entry.current.Acknowledged = acknowledged
			entry.worst.Acknowledged = acknowledged
			t.save(entry.worst)
			changed++
		}
	}
	return changed
}
