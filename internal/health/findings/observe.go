package findings

import (
	"time"

	"hecate/internal/health/checks"
)

const (
	// maxClearDelay is the longest that a confirmed symptom is kept after its check last reported it.
	maxClearDelay = 15 * time.Second
	// maxSubjects bounds the number of findings of one BySubject check on one node.
	maxSubjects = 8
)

// checkState is the state of one check on one node.
type checkState struct {
	checks.History
	// unchecked says why the last run could not evaluate the check, or is empty.
	unchecked    string
	observations map[topic]*observation
}

// observation follows one symptom over consecutive runs of its check.
type observation struct {
	checks.Symptom
	firstSeen, lastSeen time.Time
	// confirmed is set once the symptom has outlasted the check's grace period.
	confirmed bool
	// clearing is set if the last run did not report the symptom.
	clearing bool
	// faultCountedAt is when the symptom last counted as a fault, or zero.
	faultCountedAt time.Time
}

// runChecks runs the checks that are due on one node, or on the swarm. No check is due on a node that is connecting,
// so its findings stay as they are.
func (t *Tracker) runChecks(swarm *checks.Swarm, n *nodeState) {
	hasNewReading := n.up() && n.latest != nil && n.latest.Uptime > n.previous.Uptime
	down := n.node != nil && n.node.Failure != nil
	due := [...]bool{
		checks.OnReading: hasNewReading,
		checks.OnNode:    n.up(),
		checks.OnAnyNode: n.up() || down,
		checks.OnSwarm:   n.node == nil,
	}
	// All checks share one Evaluation and one closure, to avoid allocating for each check on each node.
	var current int
	e := checks.Evaluation{Swarm: swarm, Node: n.node, Now: n.latest, Before: n.previous, Arrived: n.arrived}
	e.PeerLevel = func() (float64, bool) { return t.peerLevel(current, n) }
	for i, check := range checks.All {
		if !due[check.Scope] {
			continue
		}
		current = i
		e.History = &n.byCheck[i].History
		n.byCheck[i].observe(check, check.Run(&e), t.now)
	}
	if hasNewReading {
		n.previous, n.evaluatedAt = n.latest, t.now
	}
}

// observe updates the observations from the result of one run. Symptoms with the same topic are merged into the most
// severe one, and so are the subjects beyond maxSubjects.
func (c *checkState) observe(check *checks.Check, result checks.Result, now time.Time) {
	c.unchecked = result.Unchecked
	if len(result.Symptoms) == 0 && len(c.observations) == 0 {
		return
	}
	seen := map[topic]bool{}
	for _, symptom := range result.Symptoms {
		about := topicOf(check, symptom)
		if check.BySubject && len(seen) == maxSubjects {
			about = topicOf(check, result.Symptoms[0])
		}
		if seen[about] {
			c.observations[about].mention(symptom)
			continue
		}
		seen[about] = true
		c.refresh(about, symptom, check.Grace, now)
	}
	clearDelay := min(check.Grace, maxClearDelay)
	for about, o := range c.observations {
		o.clearing = !seen[about]
		if o.clearing && (!o.confirmed || now.Sub(o.lastSeen) >= clearDelay) {
			delete(c.observations, about)
		}
	}
}

// refresh records that a symptom is present now.
func (c *checkState) refresh(about topic, symptom checks.Symptom, grace time.Duration, now time.Time) {
	o := c.observations[about]
	if o == nil {
		o = &observation{firstSeen: now}
		c.put(about, o)
	}
	o.Symptom, o.lastSeen = symptom, now
	if now.Sub(o.firstSeen) >= grace {
		o.confirmed = true
	}
}

func (c *checkState) put(about topic, o *observation) {
	if c.observations == nil {
		c.observations = map[topic]*observation{}
	}
	c.observations[about] = o
}

// began returns when the symptom was first seen, or an earlier time that its check gives.
func (o *observation) began() time.Time {
	if o.Since.IsZero() || o.firstSeen.Before(o.Since) {
		return o.firstSeen
	}
	return o.Since
}

// mention adds another symptom's summary to the evidence, if there is room.
func (o *observation) mention(other checks.Symptom) {
	if len(o.Evidence) < maxEvidence {
		o.Evidence = append(o.Evidence, "also: "+other.Summary)
	}
}
