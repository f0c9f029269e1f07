package findings

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/render/text"
)

const (
	// These bound a finding, whatever a peer sends.
	mostEvidence = 8
	mostJobs     = 12
	mostSubjects = 8
	longestText  = 400
	// faultSpacing keeps a burst of events from counting as many faults.
	faultSpacing = 5 * time.Minute
)

// candidate is a confirmed symptom on one node.
type candidate struct {
	Finding
	check    *checks.Check
	sighting *sighting
}

// presentation is the findings as they stand, and what became of those that are no longer among them.
type presentation struct {
	findings map[key]Finding
	outcomes map[key]string
	// hidden holds the cause of each that another explains.
	hidden map[key]checks.Code
}

func (c candidate) sharedKey() key {
	return key{code: c.Code, job: jobOf(c.Symptom), subject: c.Subject}
}

func (t *Tracker) present(swarm *checks.Swarm) presentation {
	p, groups := presentation{map[key]Finding{}, map[key]string{}, map[key]checks.Code{}}, map[key][]candidate{}
	var order []key
	up, pending := 0, map[key]int{}
	for _, name := range slices.Sorted(maps.Keys(t.charts)) {
		if n := t.charts[name].node; n != nil && n.Up {
			up++
		}
		for _, c := range p.hide(t.charts[name].candidates(pending)) {
			shared := c.sharedKey()
			if groups[shared] = append(groups[shared], c); len(groups[shared]) == 1 {
				order = append(order, shared)
			}
		}
	}
	for _, shared := range order {
		group, among := groups[shared], up
		if group[0].check.Scope == checks.OnAnyNode {
			among = len(swarm.Nodes)
		}
		most := func(count int) bool { return count >= 2 && 2*count > among }
		if most(len(group)) {
			p.findings[shared] = t.join(group, among)
			for _, c := range group {
				p.outcomes[c.key()] = "shared with other nodes"
			}
			continue
		}
		for _, c := range group {
			// One that others are about to share waits for them, and one that is clearing is not news.
			if t.open[c.key()] != nil || !most(len(group)+pending[shared]) && !c.sighting.lingers {
				p.findings[c.key()], p.outcomes[shared] = c.Finding, "no longer on most nodes"
				t.countFault(c)
			}
		}
	}
	return p
}

// candidates returns the symptoms that have outlasted their grace, and counts the others in pending.
func (c *chart) candidates(pending map[key]int) (all []candidate) {
	for i := range c.lines {
		if len(c.lines[i].sightings) == 0 {
			continue
		}
		for _, about := range slices.SortedFunc(maps.Keys(c.lines[i].sightings), compareTopics) {
			if s := c.lines[i].sightings[about]; s.confirmed {
				all = append(all, candidate{c.finding(checks.All[i], s, c.lines[i].Trend), checks.All[i], s})
			} else {
				pending[key{code: checks.All[i].Code, job: about.job, subject: s.Subject}]++
			}
		}
	}
	return all
}

func (c *chart) finding(of *checks.Check, s *sighting, trend []float32) Finding {
	f := Finding{Code: of.Code, Area: of.Area, Symptom: s.Symptom, Trend: trend}
	if f.Since.IsZero() || s.first.Before(f.Since) {
		f.Since = s.first
	}
	f.Evidence = slices.Clone(f.Evidence[:min(len(f.Evidence), mostEvidence)])
	for i, line := range f.Evidence {
		f.Evidence[i] = text.Clip(line, longestText)
	}
	f.Summary, f.Subject = text.Clip(f.Summary, longestText), text.Clip(f.Subject, longestText)
	if len(f.Command) > longestText { // part of a command is another command
		f.Command = ""
	}
	if c.node == nil {
		return f
	}
	f.Nodes = []string{c.node.Name}
	for _, j := range c.node.Jobs {
		if f.Job == nil || j.Job == f.Job.Job {
			f.Jobs = append(f.Jobs, j.Ref)
		}
	}
	f.Affected, f.Jobs = len(f.Jobs), f.Jobs[:min(len(f.Jobs), mostJobs)]
	return f
}

// hide drops one node's findings that another explains. The cause then mentions them, and is at least as severe.
func (p presentation) hide(all []candidate) (shown []candidate) {
	causeOf := func(i int) int {
		return slices.IndexFunc(all, func(c candidate) bool { return c.check.Explains(all[i].Code, c.sighting.Severity) })
	}
	for i, symptom := range all {
		root := i
		for steps := 0; causeOf(root) >= 0 && steps < len(all); steps++ {
			root = causeOf(root)
		}
		if root == i {
			continue
		}
		cause := &all[root]
		link := "before that, "
		if p.hidden[symptom.key()], p.hidden[symptom.sharedKey()] = cause.Code, cause.Code; cause.check.Scope != checks.OnAnyNode {
			cause.Severity, link = max(cause.Severity, symptom.Severity), "with it, "
		}
		cause.Evidence = append(cause.Evidence, link+string(symptom.Code)+": "+symptom.Summary)
	}
	for _, c := range all {
		if p.hidden[c.key()] == "" {
			shown = append(shown, c)
		}
	}
	return shown
}

// countFault notes a symptom that is new, or that has happened again, unless it is silenced.
func (t *Tracker) countFault(c candidate) {
	s := c.sighting
	alone := s.Latest.Equal(s.Since) && s.Latest.After(s.countedAt)
	if !c.check.Fault || c.Severity == checks.Info || !s.countedAt.IsZero() && !alone && s.Latest.Sub(s.countedAt) < faultSpacing {
		return
	}
	if s.countedAt = t.now; t.silencedUntil(c.Finding).IsZero() {
		t.news.Faults = append(t.news.Faults, Fault{c.Nodes[0], checks.Fault{At: t.now, Code: c.Code, Summary: c.Summary}})
	}
}
