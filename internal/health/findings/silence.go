package findings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/render/text"
)

// Selector picks findings. With no codes it picks any, and with no nodes those of any.
type Selector struct {
	Codes []checks.Code `cbor:"Codes,omitempty"`
	Nodes []string      `cbor:"Nodes,omitempty"`
	// Only, unless it is zero, narrows an acknowledgement to one finding.
	Only ID `cbor:"Only,omitempty"`
}

func (s Selector) hasCode(code checks.Code) bool {
	return len(s.Codes) == 0 || slices.Contains(s.Codes, code)
}
func (s Selector) hasNode(node string) bool {
	return len(s.Nodes) == 0 || slices.Contains(s.Nodes, node)
}

// picks reports whether the finding is on any of the nodes.
func (s Selector) picks(f Finding) bool {
	return (s.Only == 0 || s.Only == f.ID) && s.hasCode(f.Code) && slices.ContainsFunc(orSwarm(f.Nodes), s.hasNode)
}

// Silence keeps findings out of the counts, the exit status and notifications, for a time.
type Silence struct {
	Selector
	Until time.Time `cbor:"Until"`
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

// Lift takes what is selected out of the silences, and takes back its acknowledgements. It changes
// nothing if a silence of every code or of every node covers more than that, since it cannot be narrowed.
func (t *Tracker) Lift(s Selector) error {
	var kept []Silence
	changed := false
	for _, old := range t.silences {
		otherCodes, otherNodes := slices.DeleteFunc(slices.Clone(old.Codes), s.hasCode), slices.DeleteFunc(slices.Clone(old.Nodes), s.hasNode)
		if len(old.Codes) > 0 && len(otherCodes) == len(old.Codes) || len(old.Nodes) > 0 && len(otherNodes) == len(old.Nodes) {
			kept = append(kept, old)
			continue
		} else if len(old.Codes) == 0 && len(s.Codes) > 0 || len(old.Nodes) == 0 && len(s.Nodes) > 0 {
			return fmt.Errorf("a wider silence covers that: %s; `hecate silence --lift %s` ends all of it", old, old.Words())
		}
		if changed = true; len(otherCodes) > 0 {
			kept = append(kept, Silence{Selector{Codes: otherCodes, Nodes: old.Nodes}, old.Until})
		}
		if len(otherNodes) > 0 {
			kept = append(kept, Silence{Selector{Codes: old.Codes, Nodes: otherNodes}, old.Until})
		}
	}
	if t.silences = kept; t.acknowledge(s, false) == 0 && !changed {
		return errors.New("no such finding is silenced or acknowledged")
	}
	return nil
}

func (s Selector) String() string {
	return cmp.Or(strings.Join(text.Strings(s.Codes), ", "), "everything") + " on " + cmp.Or(text.Ranges(s.Nodes), "every node")
}

// Words gives the selector as `hecate silence` takes it.
func (s Selector) Words() string {
	return cmp.Or(strings.Join(append(text.Strings(s.Codes), s.Nodes...), " "), "all")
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
