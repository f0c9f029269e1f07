package route

import (
	"cmp"
	"slices"
	"strings"
)

// Action is what a decision does with a job.
type Action string

// The actions.
const (
	Run    Action = "run"
	Queue  Action = "queue"
	Reject Action = "reject"
)

// Basis says what a decision was based on: the table's rules, measured history or --node.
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
	// Node is the chosen node for Run, and the node that Why describes for Queue.
	Node     string   `cbor:"Node"`
	Executor Executor `cbor:"Executor"`
	// Cards holds the UUIDs of the GPUs that the job is given.
	Cards []string `cbor:"Cards"`
	Why   string   `cbor:"Why"`
	// Cause is a shorter form of Why. For Run it omits the node's name, and for Queue the "queued until" clause.
	// It is empty for Reject.
	Cause string `cbor:"Cause,omitempty"`
	// Undecided says why measured history could not choose a node. It is empty if history chose, or was not used.
	Undecided string `cbor:"Undecided"`
	// Verdicts holds one verdict for each node, sorted by node name.
	Verdicts []Verdict `cbor:"Verdicts"`
	// Parts is set, by rank, for a job that runs on several nodes. Node, Executor and Cards are those of the first.
	Parts []Part `cbor:"Parts,omitempty"`
	// Starts lists the nodes that must be started for a waiting job. Node, Cards and Parts then say what it will take.
	Starts []string `cbor:"Starts,omitempty"`
	// Sentence is Why as a sentence that begins with the cause. It is empty if Why is already one.
	Sentence string `cbor:"Sentence,omitempty"`
}

// candidate is a node that has not been ruled out, with a pointer to its entry in Decision.Verdicts.
type candidate struct {
	*Node
	verdict *Verdict
}

func (c candidate) setVerdict(step Step, code Code, detail string) {
	*c.verdict = Verdict{Node: c.Name, Code: code, Step: step, Detail: detail}
}

// Decide routes one job. It applies the hard filters and the live checks to every node, and then chooses among the
// nodes that fit by measured history, or else by preference.
func Decide(s Swarm, job Job) Decision {
	if job.Impossible != "" {
		return Decision{Action: Reject, Basis: Rule, Type: job.Type, Why: job.Impossible}
	}
	r := newRequest(job)
	d := Decision{Basis: Rule, Type: job.Type, Verdicts: make([]Verdict, len(s.Nodes))}
	if job.Node != "" {
		d.Basis = Pinned
	}
	if fitting, waiting := r.deferBursts(d.checkNodes(s, r)); job.Nodes > 1 {
		d.gang(s, r, fitting, waiting)
	} else {
		d.single(s, r, fitting, waiting)
	}
	if d.Action == Run {
		d.awaitStart(s)
	}
	slices.SortFunc(d.Verdicts, func(a, b Verdict) int { return strings.Compare(a.Node, b.Node) })
	return d
}

func (d *Decision) single(s Swarm, r *request, fitting, waiting []candidate) {
	alt := findAlternatives(fitting, waiting)
	fitting, waiting = r.deferClusters(fitting, waiting, alt)
	switch {
	case len(fitting) > 0:
		d.run(s, r, fitting, alt)
	case len(waiting) > 0:
		d.queue(r, waiting)
	default:
		d.reject(s, r)
	}
}

// checkNodes runs steps 1 and 2 and records the verdicts. It returns the nodes that can run the job now, and the
// nodes that may be able to later.
func (d *Decision) checkNodes(s Swarm, r *request) (fitting, waiting []candidate) {
	for i := range s.Nodes {
		c := candidate{&s.Nodes[i], &d.Verdicts[i]}
		res, step := checkFilters(c.Node, r), Filters
		if res.passed() {
			res, step = checkLiveState(s.Table, c.Node, r), LiveState
		}
		c.setVerdict(step, res.code, res.detail)
		if res.passed() {
			fitting = append(fitting, c)
		} else if !res.code.Never() {
			waiting = append(waiting, c)
		}
	}
	return fitting, waiting
}

func (d *Decision) reject(s Swarm, r *request) {
	d.Action = Reject
	if r.Node != "" && !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Name == r.Node }) {
		d.Why = "it is pinned to " + r.Node + ", which is not in the swarm"
		return
	}
	d.Why = withReason("no node can run it", r.NeedsCluster)
	if d.Sentence = r.NeedsCluster; d.Sentence == "" {
		d.Sentence = d.explainRejection(s, r)
	}
}

// queue explains the wait by one node: the most preferred one, or else the one that passed the most steps.
// A deferred cluster is used only if there is no other node.
func (d *Decision) queue(r *request, waiting []candidate) {
	deferred := func(c candidate) int {
		if c.verdict.Code == NotYet {
			return 1
		}
		return 0
	}
	closest := slices.MinFunc(waiting, func(a, b candidate) int {
		return cmp.Or(
			cmp.Compare(deferred(a), deferred(b)),
			cmp.Compare(r.rank(a.Name), r.rank(b.Name)),
			cmp.Compare(b.verdict.Step, a.verdict.Step),
			r.compare(a, b),
		)
	})
	d.Action = Queue
	d.Node = closest.Name
	d.Cause = closest.Name + " " + closest.verdict.Detail
	d.Why = d.Cause + "; queued until " + wording[closest.verdict.Code].until
}

func (d *Decision) run(s Swarm, r *request, fitting []candidate, alt alternatives) {
	chosen, g := d.choose(s, r, fitting)
	if asCluster := alt.explainCluster(chosen.Node); d.Basis == Rule && asCluster != "" {
		g = takesIt(asCluster)
	}
	why := g.brief
	d.Sentence = chosen.Name + " " + g.predicate
	if needs := needsMetByDeclaration(chosen.Node, r); needs != nil {
		why += "; " + strings.Join(needs, ", ") + " as declared"
		d.Sentence += "; the table declares that it has " + strings.Join(needs, ", ")
	}
	canHide := func(c Card) bool { return c.API != "metal" } // Metal has no way to hide a card
	if r.cards == 0 && slices.ContainsFunc(chosen.Cards, canHide) {
		why += "; given no GPU, as it asked for none"
		d.Sentence += "; the job is given no GPU, as it asked for none"
	}
	chosen.setVerdict(chosen.verdict.Step, Chosen, why)
	d.Action = Run
	d.Node = chosen.Name
	d.Cards = r.assignCards(chosen.Node)
	d.Cause = why
	d.Why = chosen.Name + ", " + why
	d.Executor = r.executorOn(chosen.Node)
}

func (r *request) executorOn(n *Node) Executor {
	if r.Executor != "" || len(n.Executors) == 0 { // those of a dormant node may not be known
		return r.Executor
	}
	return slices.Min(n.Executors) // "ssh" sorts before "tmux"
}
