package triage

import (
	"slices"
	"time"

	"hecate/internal/check"
)

// Selector picks findings. With no codes it picks any, and with no nodes those of any.
type Selector struct {
	Codes []check.Code `cbor:",omitempty"`
	Nodes []string     `cbor:",omitempty"`
}

func (s Selector) hasCode(code check.Code) bool {
	return len(s.Codes) == 0 || slices.Contains(s.Codes, code)
}
func (s Selector) hasNode(node string) bool {
	return len(s.Nodes) == 0 || slices.Contains(s.Nodes, node)
}

// picks reports whether the finding is on any of the nodes.
func (s Selector) picks(f Finding) bool {
	return s.hasCode(f.Code) && slices.ContainsFunc(orSwarm(f.Nodes), s.hasNode)
}

// Silence keeps findings out of the counts, the exit status and notifications, for a time.
type Silence struct {
	Selector
	Until time.Time
}

// silencedUntil returns when the first of a finding's nodes stops being silenced, or zero if one is not.
func (t *Tracker) silencedUntil(f Finding) (until time.Time) {
	for i, node := range orSwarm(f.Nodes) {
		var own time.Time
		for _, s := range t.silences {
			if s.hasCode(f.Code) && s.hasNode(node) && s.Until.After(own) {
				own = s.Until
			}
		}
		if i == 0 || own.Before(until) {
			until = own
		}
	}
	return until
}

// Silences returns those in force. The slice is never written to.
func (t *Tracker) Silences() []Silence { return t.silences }

// Silence adds one, in place of any with the same selector. It shows from the next review on, as Lift does.
func (t *Tracker) Silence(s Silence) {
	t.silences = append(slices.DeleteFunc(slices.Clone(t.silences), func(old Silence) bool {
		return slices.Equal(old.Codes, s.Codes) && slices.Equal(old.Nodes, s.Nodes)
	}), s)
}

// Lift ends the silences that cover any of what is selected, and takes back its acknowledgements. It returns how many of both.
func (t *Tracker) Lift(s Selector) int {
	before := len(t.silences)
	t.silences = slices.DeleteFunc(slices.Clone(t.silences), func(old Silence) bool {
		return (len(old.Codes) == 0 || slices.ContainsFunc(old.Codes, s.hasCode)) && (len(old.Nodes) == 0 || slices.ContainsFunc(old.Nodes, s.hasNode))
	})
	return before - len(t.silences) + t.acknowledge(s, false)
}

// Acknowledge marks the open findings that are selected as known to someone, and returns how many were not.
func (t *Tracker) Acknowledge(s Selector) int { return t.acknowledge(s, true) }

func (t *Tracker) acknowledge(s Selector, known bool) (changed int) {
	for _, e := range t.open {
		if s.picks(e.now) && e.now.Acknowledged != known {
			e.now.Acknowledged, e.worst.Acknowledged = known, known
			changed, t.news.Saved = changed+1, append(t.news.Saved, e.worst)
		}
	}
	return changed
}
