package route

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Summary gives the decision in whole sentences, for a job's row. The cause comes first, so that it survives a cut.
func (d Decision) Summary() string {
	sentences := []string{cmp.Or(d.Sentence, d.Why)}
	if d.Action == Run {
		sentences = append(sentences, d.verdictSentences()...)
	}
	return strings.Join(sentences, "; ")
}

// verdictSentences has a sentence for each group of the other nodes: "a lacks metal, like b and c".
func (d Decision) verdictSentences() (sentences []string) {
	for _, group := range d.otherNodes() {
		first := group[0]
		sentence := first.Node + " " + first.Detail
		if first.Code == Slower {
			sentence = first.Node + " took " + first.Detail
		}
		switch rest := group[1:]; {
		case len(rest) >= maxNamed:
			sentence += ", like " + text.Count(len(rest), "other node")
		case len(rest) > 0:
			sentence += ", like " + text.List(nodeNames(rest), maxNamed)
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

// ground says why nodes were chosen, in two forms. brief is for the decision line, and predicate completes a sentence
// that begins with the nodes' names.
type ground struct{ brief, predicate string }

// is returns the ground whose predicate is "is" and then its brief form.
func is(brief string) ground { return ground{brief, "is " + brief} }

// takesIt is like is, for a brief form that gives a reason.
func takesIt(brief string) ground { return ground{brief, "takes it " + brief} }

// requirement is something that a job asks of a node's hardware or software.
type requirement struct {
	// words completes "needs".
	words string
	// lackedBy reports whether a node is known not to meet it.
	lackedBy func(*Node) bool
}

// requirements lists what the job asks for. A cluster lacks none of the sizes, which have their own verdicts there.
func (r *request) requirements() (all []requirement) {
	for i := range r.Needs {
		all = append(all, requirement{r.Needs[i].text, func(n *Node) bool {
			code := r.Needs[i].check(n).code
			doubtful := n.Understated && r.Needs[i].subject == tierSubject
			return (code == Lacks || code == TooSmall) && !doubtful
		}})
	}
	all = append(all,
		requirement{text.Count(r.Slots(), "slot"), func(n *Node) bool {
			return n.Cluster == nil && n.Slots != nil && *n.Slots < r.Slots()
		}},
		requirement{units.Bytes(r.Memory) + " of RAM", func(n *Node) bool {
			return n.Cluster == nil && n.RAMGB.Known && n.RAMGB.Value < units.Gigabytes(r.Memory)
		}})
	cards := text.Count(r.cards, "GPU")
	if r.VRAM > 0 {
		cards += " with " + units.Bytes(r.VRAM) + " of VRAM"
	}
	return append(all, requirement{cards, func(n *Node) bool {
		mayDo := func(c Card) bool { return c.Total == 0 || c.Total >= r.VRAM }
		large := slices.DeleteFunc(slices.Clone(n.Cards), func(c Card) bool { return !mayDo(c) })
		return len(large) < r.cards && checkCardCount(n, r).code.Never()
	}})
}

// explainRejection names what the job needs and no node has. If each node fails for another reason, it gives those.
func (d *Decision) explainRejection(s Swarm, r *request) string {
	if r.Node == "" && slices.ContainsFunc(s.Nodes, Node.takesJobs) {
		for _, req := range r.requirements() {
			mayHave := func(n Node) bool { return !req.lackedBy(&n) }
			switch {
			case !slices.ContainsFunc(s.Nodes, mayHave):
				return "needs " + req.words + ", which no node has"
			case !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.takesJobs() && mayHave(n) }):
				return "needs " + req.words + ", which no node that takes jobs has"
			}
		}
	}
	// The nodes that take no jobs at all say least about this one, so they go last.
	sorted := Decision{Verdicts: make([]Verdict, 0, len(d.Verdicts))}
	for _, takesJobs := range []bool{true, false} {
		for i, v := range d.Verdicts {
			if s.Nodes[i].takesJobs() == takesJobs {
				sorted.Verdicts = append(sorted.Verdicts, v)
			}
		}
	}
	return strings.Join(sorted.verdictSentences(), "; ")
}

func (n Node) takesJobs() bool { return n.Slots == nil || *n.Slots > 0 }
