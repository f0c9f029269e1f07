package checks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/counters"
)

// Evaluation holds the inputs and the result of one run of one check.
type Evaluation struct {
	Swarm *Swarm
	// Node is nil for an OnSwarm check.
	*Node
	// Now and Before are consecutive readings from the same boot. Only OnReading checks may use them.
	Now, Before *counters.Reading
	// Arrived is when the coordinator received Now.
	Arrived time.Time
	History *History
	// PeerLevel returns the check's median level on the other nodes, or false if none of them has a level.
	PeerLevel func() (float64, bool)

	Result
}

// Result is what an evaluation found.
type Result struct {
	// Unchecked says why the check could not run, or is empty. An unchecked node does not count as healthy.
	Unchecked string
	// Symptoms has the most severe first.
	Symptoms []Symptom
}

// Run evaluates the check and updates e.History.
func (c *Check) Run(e *Evaluation) Result {
	e.Result = Result{}
	e.History.Measured = false
	if c.needs != "" {
		e.Unchecked = cmp.Or(e.Now.Lacks(c.needs), e.Before.Lacks(c.needs))
	}
	if e.Unchecked == "" {
		c.evaluate(e)
	}
	slices.SortStableFunc(e.Symptoms, func(a, b Symptom) int { return cmp.Compare(b.Severity, a.Severity) })
	if c.formatLevel != nil && len(e.Symptoms) > 0 {
		if line := e.comparison(c.formatLevel); line != "" {
			worst := &e.Symptoms[0]
			worst.Evidence = slices.Insert(worst.Evidence, min(1, len(worst.Evidence)), line)
		}
	}
	e.History.update(e.Swarm.Now, e.Symptoms)
	return e.Result
}

// comparison returns a line of evidence with the node's baseline and its peers' level, or "" if neither is known.
func (e *Evaluation) comparison(format func(float64) string) string {
	var parts []string
	if baseline, ok := e.History.Baseline.Level(); ok {
		parts = append(parts, "usually "+format(baseline)+" here")
	}
	if peers, ok := e.PeerLevel(); ok {
		parts = append(parts, "now "+format(peers)+" on its peers")
	}
	return strings.Join(parts, ", and ")
}

func (e *Evaluation) report(s Symptom) { e.Symptoms = append(e.Symptoms, s) }

// recordLevel records the value that the check measures. If a run records several, the highest is kept.
func (e *Evaluation) recordLevel(level float64) {
	if h := e.History; !h.Measured || level > h.Level {
		h.Level, h.Measured = level, true
	}
}

// outlierFactor is how many times higher than its baseline and its peers a level must be to count as unusual.
const outlierFactor = 4

// isHigh reports whether a level deserves a symptom. A level of at least limit always does. A level between floor and
// limit does only if it is unusual: far above the node's baseline and its peers, at least one of which must be known.
func (e *Evaluation) isHigh(level, floor, limit float64) bool {
	if level >= limit {
		return true
	}
	if level < floor {
		return false
	}
	baseline, hasBaseline := e.History.Baseline.Level()
	peers, hasPeers := e.PeerLevel()
	return (hasBaseline || hasPeers) && level >= outlierFactor*max(baseline, peers)
}
