package findings

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
)

// lingering is the longest that a symptom outlasts its last sighting.
const lingering = 15 * time.Second

// Tracker keeps a swarm's findings. It is not safe for concurrent use.
type Tracker struct {
	now time.Time
	// charts has one for each node, and one under "" for the swarm.
	charts map[string]*chart
	ledger
	silences []Silence
	// levels holds each check's level on every node, rising, for the length of a review.
	levels map[int][]float64
}

// chart is what is known of one node's health.
type chart struct {
	node *checks.Node
	// latest is the last reading, which came at arrived. judged is the last that the checks have seen.
	latest, judged    *counters.Reading
	arrived, judgedAt time.Time
	// lines has one for each of check.All.
	lines []line
}

// line is one check on one node.
type line struct {
	checks.Track
	unchecked string
	sightings map[topic]*sighting
}

// sighting is a symptom that has been seen at every exam since first, or that lingers.
type sighting struct {
	checks.Symptom
	first, last time.Time
	confirmed   bool
	lingers     bool
	countedAt   time.Time // as a fault
}

// New takes up the findings and the silences that were saved. An open finding holds until its check has run again.
func New(saved []Finding, silences []Silence) *Tracker {
	t := &Tracker{charts: map[string]*chart{}, ledger: newLedger(saved), silences: silences}
	for _, f := range saved {
		i := slices.IndexFunc(checks.All, func(c *checks.Check) bool { return c.Code == f.Code })
		if i < 0 || !f.Open() {
			continue
		}
		for _, name := range orSwarm(f.Nodes) {
			t.chart(name).lines[i].put(topicOf(checks.All[i], f.Symptom), &sighting{Symptom: f.Symptom, first: f.Since, confirmed: true, countedAt: f.Since})
		}
	}
	return t
}

// orSwarm returns the names of some nodes' charts or, for none, that of the swarm's.
func orSwarm(nodes []string) []string {
	if len(nodes) == 0 {
		return []string{""}
	}
	return nodes
}

func (t *Tracker) chart(name string) *chart {
	if t.charts[name] == nil {
		t.charts[name] = &chart{lines: make([]line, len(checks.All))}
	}
	return t.charts[name]
}

func (l *line) put(about topic, s *sighting) {
	if l.sightings == nil {
		l.sightings = map[topic]*sighting{}
	}
	l.sightings[about] = s
}

// Record takes a node's vitals, for the next review.
func (t *Tracker) Record(node string, reading *counters.Reading, now time.Time) {
	c := t.chart(node)
	if c.latest, c.arrived = reading, now; c.judged == nil || c.judged.Boot != reading.Boot || c.judged.Uptime > reading.Uptime {
		c.judged = reading // counters begin afresh, so there is nothing to set it against
	}
}

// Usual returns what a node's levels usually are.
func (t *Tracker) Usual(node string) map[checks.Code]checks.Usual {
	usual := map[checks.Code]checks.Usual{}
	for i, l := range t.chart(node).lines {
		if l.Usual.Over > 0 {
			usual[checks.All[i].Code] = l.Usual
		}
	}
	return usual
}

// SetUsual is the inverse of Usual.
func (t *Tracker) SetUsual(node string, usual map[checks.Code]checks.Usual) {
	for i, c := range checks.All {
		t.chart(node).lines[i].Usual = usual[c.Code]
	}
}

// Review runs the checks that are due, and brings the findings up to date.
func (t *Tracker) Review(swarm *checks.Swarm) {
	t.now, t.levels = swarm.Now, map[int][]float64{}
	t.silences = slices.DeleteFunc(slices.Clone(t.silences), func(s Silence) bool { return !s.Until.After(t.now) })
	listed := map[string]bool{"": true}
	for _, n := range swarm.Nodes {
		t.chart(n.Name).node, listed[n.Name] = n, true
	}
	maps.DeleteFunc(t.charts, func(name string, _ *chart) bool { return !listed[name] })
	t.examine(swarm, t.chart(""))
	for _, n := range swarm.Nodes {
		t.examine(swarm, t.charts[n.Name])
	}
	t.settle(t.present(swarm))
}

func (t *Tracker) examine(swarm *checks.Swarm, c *chart) {
	up, index := c.node != nil && c.node.Up, 0
	fresh := up && c.latest != nil && c.latest.Uptime > c.judged.Uptime
	// One that is on its way up or down is neither, and what was found there holds.
	due := [...]bool{checks.OnReading: fresh, checks.OnNode: up, checks.OnAnyNode: up || c.node != nil && c.node.Failure != nil, checks.OnSwarm: c.node == nil}
	exam := checks.Exam{Swarm: swarm, Node: c.node, Now: c.latest, Before: c.judged, Arrived: c.arrived}
	exam.Peers = func() (float64, bool) { return t.peers(index, c) }
	for index = range checks.All {
		if one, l := checks.All[index], &c.lines[index]; due[one.Scope] {
			exam.Track = &l.Track
			l.observe(one, one.Run(&exam), t.now)
		}
	}
	if fresh {
		c.judged, c.judgedAt = c.latest, t.now
	}
}

// peers returns the median level of a check on the nodes that are up, but for one.
func (t *Tracker) peers(index int, own *chart) (float64, bool) {
	levelOf := func(c *chart) (float64, bool) {
		trend := c.lines[index].Trend
		if c.node == nil || !c.node.Up || len(trend) == 0 {
			return 0, false
		}
		return float64(trend[len(trend)-1]), true
	}
	levels, known := t.levels[index]
	if !known {
		for _, c := range t.charts {
			if level, ok := levelOf(c); ok {
				levels = append(levels, level)
			}
		}
		slices.Sort(levels)
		t.levels[index] = levels
	}
	count, skipped := len(levels), len(levels)
	if level, ok := levelOf(own); ok {
		skipped, _ = slices.BinarySearch(levels, level)
		count--
	}
	if count <= 0 {
		return 0, false
	} else if middle := (count - 1) / 2; middle < skipped {
		return levels[middle], true
	}
	return levels[(count-1)/2+1], true
}

// observe takes an exam's verdict. Symptoms on one topic are joined under the worst, as are subjects past the first few.
func (l *line) observe(c *checks.Check, verdict checks.Verdict, now time.Time) {
	l.unchecked = verdict.Unchecked
	if len(verdict.Symptoms)+len(l.sightings) == 0 {
		return
	}
	seen := map[topic]bool{}
	for _, symptom := range verdict.Symptoms {
		about := topicOf(c, symptom)
		if c.BySubject && len(seen) == mostSubjects {
			about = topicOf(c, verdict.Symptoms[0])
		}
		s := l.sightings[about]
		if seen[about] {
			if len(s.Evidence) < mostEvidence {
				s.Evidence = append(s.Evidence, "also: "+symptom.Summary)
			}
			continue
		} else if s == nil {
			s = &sighting{Symptom: symptom, first: now}
			l.put(about, s)
		}
		s.Symptom, s.last, s.confirmed, seen[about] = symptom, now, s.confirmed || now.Sub(s.first) >= c.Grace, true
	}
	maps.DeleteFunc(l.sightings, func(about topic, s *sighting) bool {
		s.lingers = !seen[about]
		return s.lingers && (!s.confirmed || now.Sub(s.last) >= min(c.Grace, lingering))
	})
}
