package route

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Action is what becomes of a job.
type Action string

// The actions.
const (
	Run    Action = "run"
	Queue  Action = "queue"
	Reject Action = "reject"
)

// Basis is what decided.
type Basis string

// The bases.
const (
	Rule    Basis = "rule"
	History Basis = "history"
	Pinned  Basis = "pinned"
)

// Decision says where a job runs, or why it does not.
type Decision struct {
	Action Action `cbor:"Action"`
	Basis  Basis  `cbor:"Basis"`
	Type   string `cbor:"Type"`
	// Node is the chosen node or, for Queue, the one that Why speaks of.
	Node     string   `cbor:"Node"`
	Executor Executor `cbor:"Executor"`
	// Cards holds the UUIDs of the GPUs that the job is given.
	Cards []string `cbor:"Cards"`
	Why   string   `cbor:"Why"`
	// Cause is Why without the chosen node's name or, for Queue, without what the job waits until.
	Cause string `cbor:"Cause,omitempty"`
	// Undecided says what measured history lacked to decide, if it was consulted.
	Undecided string `cbor:"Undecided"`
	// Verdicts has one for every node, in order of name.
	Verdicts []Verdict `cbor:"Verdicts"`
}

// candidate is a node that has not been ruled out, with its place in the verdicts.
type candidate struct {
	*Node
	verdict *Verdict
}

// Decide routes one job.
func Decide(s Swarm, job Job) Decision {
	if job.Impossible != "" {
		return Decision{Action: Reject, Basis: Rule, Type: job.Type, Why: job.Impossible}
	}
	j := demandOf(job)
	d := Decision{Basis: Rule, Type: job.Type, Verdicts: make([]Verdict, len(s.Nodes))}
	if job.Node != "" {
		d.Basis = Pinned
	}
	var fitting, waiting []candidate
	for i := range s.Nodes {
		n := &s.Nodes[i]
		f, step := filter(n, j), Filters
		if f.passed() {
			f, step = live(s.Table, n, j), LiveState
		}
		d.Verdicts[i] = Verdict{Node: n.Name, Code: f.code, Step: step, Detail: f.detail}
		if f.passed() {
			fitting = append(fitting, candidate{n, &d.Verdicts[i]})
		} else if !f.code.Never() {
			waiting = append(waiting, candidate{n, &d.Verdicts[i]})
		}
	}
	fitting, whyCluster := j.holdBack(fitting, &waiting)
	switch {
	case len(fitting) > 0:
		d.run(s, j, fitting, whyCluster)
	case len(waiting) > 0:
		d.queue(j, waiting)
	case job.Node != "" && !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Name == job.Node }):
		d.Action, d.Why = Reject, "it is pinned to "+job.Node+", which is not in the swarm"
	default:
		d.Action, d.Why = Reject, strings.TrimSuffix("no node can run it: "+job.NeedsCluster, ": ")
	}
	slices.SortFunc(d.Verdicts, func(a, b Verdict) int { return strings.Compare(a.Node, b.Node) })
	return d
}

// queue speaks of the preferred node or, failing that, of the one that came closest.
func (d *Decision) queue(j *demand, waiting []candidate) {
	lead := slices.MinFunc(waiting, func(a, b candidate) int {
		last := func(c candidate) int { return map[Code]int{NotYet: 1}[c.verdict.Code] }
		return cmp.Or(last(a)-last(b), cmp.Compare(j.rank(a.Name), j.rank(b.Name)), cmp.Compare(b.verdict.Step, a.verdict.Step), j.compare(a, b))
	})
	d.Action, d.Node = Queue, lead.Name
	d.Cause = lead.Name + " " + lead.verdict.Detail
	d.Why = d.Cause + "; queued until " + wording[lead.verdict.Code].until
}

func (d *Decision) run(s Swarm, j *demand, fitting []candidate, whyCluster func(*Node) string) {
	var chosen candidate
	var why string
	if remaining := j.avoidFailures(fitting); d.Basis == Pinned {
		chosen, why = fitting[0], "as pinned"
	} else if chosen, why = d.byHistory(s, j, remaining); chosen.Node == nil {
		chosen, why = j.byPreference(remaining, len(fitting))
	}
	if d.Basis == Rule {
		why = cmp.Or(whyCluster(chosen.Node), why)
	}
	if needs := declared(chosen.Node, j); needs != nil {
		why += "; " + strings.Join(needs, ", ") + " as declared"
	}
	if j.cards == 0 && slices.ContainsFunc(chosen.Cards, func(c Card) bool { return c.API != "metal" }) {
		why += "; given no GPU, as it asked for none" // Metal has no way to hide a card
	}
	chosen.verdict.Code, chosen.verdict.Detail = Chosen, why
	d.Action, d.Node, d.Cards = Run, chosen.Name, j.assign(chosen.Node)
	d.Why, d.Cause = chosen.Name+", "+why, why
	if d.Executor = j.Executor; d.Executor == "" {
		d.Executor = slices.Min(chosen.Executors) // ssh, where there is a choice
	}
}

// avoidFailures drops the nodes where the job has failed, unless that leaves none.
func (j *demand) avoidFailures(fitting []candidate) []candidate {
	failed := func(c candidate) bool { return slices.Contains(j.Failed, c.Name) }
	if len(j.Failed) == 0 || !slices.ContainsFunc(fitting, func(c candidate) bool { return !failed(c) }) {
		return fitting
	}
	for _, c := range fitting {
		if failed(c) {
			c.judge(MeasuredHistory, Outranked, "fits, but the job has failed there")
		}
	}
	return slices.DeleteFunc(slices.Clone(fitting), failed)
}

func (c candidate) judge(step Step, code Code, detail string) {
	c.verdict.Step, c.verdict.Code, c.verdict.Detail = step, code, detail
}

// byHistory is step 3. It chooses no node unless two have enough runs to compare.
func (d *Decision) byHistory(s Swarm, j *demand, fitting []candidate) (best candidate, why string) {
	runs, enough, proven := s.History[j.Type], s.Table.HistoryMinRuns, 0
	if j.Type == DefaultType {
		d.Undecided = "untyped jobs have no history"
		return candidate{}, ""
	}
	for _, c := range fitting {
		if r := runs[c.Name]; r.Count >= enough {
			if proven++; proven == 1 || cmp.Or(cmp.Compare(r.Median, runs[best.Name].Median), j.compare(c, best)) < 0 {
				best = c
			}
		}
	}
	if proven < 2 {
		d.Undecided = tooFewRuns(fitting, runs, enough)
		return candidate{}, ""
	}
	for _, c := range fitting {
		if r := runs[c.Name]; r.Count >= enough {
			c.judge(MeasuredHistory, Slower, units.Duration(r.Median)+" over "+strconv.Itoa(r.Count))
		} else {
			c.judge(MeasuredHistory, Outranked, "fits, but has too few runs to compare")
		}
	}
	d.Basis = History
	return best, "median " + units.Duration(runs[best.Name].Median) + " over " + text.Count(runs[best.Name].Count, "run")
}

// tooFewRuns gives "17 runs on mac, 0 on win; needs 5 on two nodes", for the two nodes with the most.
func tooFewRuns(fitting []candidate, runs map[string]Runs, enough int) string {
	ahead := func(a, b string) bool {
		return b == "" || cmp.Or(runs[b].Count-runs[a].Count, strings.Compare(a, b)) < 0
	}
	var first, second string
	for _, c := range fitting {
		if ahead(c.Name, first) {
			first, second = c.Name, first
		} else if ahead(c.Name, second) {
			second = c.Name
		}
	}
	words := text.Count(runs[first].Count, "run") + " on " + first + ", "
	if second == "" {
		words += "the only node left"
	} else {
		words += strconv.Itoa(runs[second].Count) + " on " + second
	}
	return words + "; needs " + strconv.Itoa(enough) + " on two nodes"
}

// byPreference is step 4. fit counts the nodes that passed steps 1 and 2.
func (j *demand) byPreference(remaining []candidate, fit int) (best candidate, why string) {
	best = slices.MinFunc(remaining, j.compare)
	rank, tied := j.rank(best.Name), false
	for _, c := range remaining {
		switch {
		case c.Node == best.Node:
			c.verdict.Step = Preference
		case rank < j.rank(c.Name):
			c.judge(Preference, Outranked, "fits, but is less preferred")
		case c.Score < best.Score:
			c.judge(Preference, Outranked, "fits, but has a lower score")
		default:
			c.judge(Preference, Outranked, "fits, but is later by name")
			tied = true
		}
	}
	switch {
	case rank < min(len(j.Prefer), 3):
		return best, [...]string{"first", "second", "third"}[rank] + " preference"
	case rank < len(j.Prefer):
		return best, "preference " + strconv.Itoa(rank+1)
	case fit == 1:
		return best, "the only node that fits"
	case len(remaining) == 1:
		return best, "where it has not failed"
	case tied:
		return best, "first by name among equal scores"
	}
	return best, "highest score, " + units.Number(best.Score)
}

func (j *demand) rank(node string) int {
	if i := slices.Index(j.Prefer, node); i >= 0 {
		return i
	}
	return len(j.Prefer)
}

// compare orders nodes by prefer, then score, then name.
func (j *demand) compare(a, b candidate) int {
	if order := cmp.Or(j.rank(a.Name)-j.rank(b.Name), cmp.Compare(b.Score, a.Score)); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}
