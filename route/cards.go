package route

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

func isAPI(tag string) bool { return tag == "cuda" || tag == "rocm" || tag == "metal" }

// demand is a job with what its needs imply about cards worked out.
type demand struct {
	Job
	cards int
	api   string
	vram  []Need
	// integrated is set if it needs the igpu tag.
	integrated bool
}

func demandOf(job Job) *demand {
	j := &demand{Job: job, cards: job.GPUs}
	for _, need := range job.Needs {
		if need.subject == tagSubject && !need.not && isAPI(need.name) {
			j.api = need.name
		} else if need.subject == tagSubject && !need.not && need.name == "igpu" {
			j.integrated = true
		} else if need.subject == vramSubject && !need.holdsFor(0) {
			j.vram = append(j.vram, need)
		}
	}
	if j.cards == 0 && (j.api != "" || j.integrated || j.vram != nil || job.VRAM > 0) {
		j.cards = 1
	}
	return j
}

// Resources returns what the job takes of a node.
func (job Job) Resources() Resources { return demandOf(job).resources() }

func (j *demand) resources() Resources {
	return Resources{Slots: j.Slots(), Memory: j.Memory, Cards: j.cards}
}

// Suits reports whether the job could ever use the card.
func (job Job) Suits(card Card) bool { return demandOf(job).suits(card) }

func (j *demand) suits(card Card) bool {
	return j.cards > 0 && j.suitsKind(card) && card.Total >= j.VRAM &&
		!slices.ContainsFunc(j.vram, func(need Need) bool { return !need.holdsFor(shown(units.Gigabytes(card.Total))) })
}

// suitsKind is suits, but for the card's size. A job gets an integrated GPU only by asking: with the igpu tag,
// or with an API for which the node has no other card.
func (j *demand) suitsKind(card Card) bool {
	switch {
	case card.Unusable != "", j.api != "" && card.API != j.api, card.Instance && j.cards > 1:
		return false
	case card.Integrated:
		return j.integrated || j.api != "" && !card.Shadowed
	}
	return !j.integrated
}

// ofOneAPI returns those of the cards that one job can use together: the first API, in the order
// cuda, rocm, others, that has enough of them, or else the API that has the most.
func (j *demand) ofOneAPI(cards []Card) (best []Card) {
	if !slices.ContainsFunc(cards, func(c Card) bool { return c.API != cards[0].API }) {
		return cards
	}
	for _, api := range []string{"cuda", "rocm", "metal", ""} {
		group := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return c.API != api })
		if len(group) >= j.cards {
			return group
		}
		if len(group) > len(best) {
			best = group
		}
	}
	return best
}

// whyUnsuited explains a node whose cards are all of the wrong kind, or returns "".
func (j *demand) whyUnsuited(cards []Card) string {
	if slices.ContainsFunc(cards, j.suitsKind) {
		return ""
	}
	for _, card := range cards {
		switch {
		case card.Unusable != "":
			return "has a GPU that " + card.Unusable
		case card.Instance && j.cards > 1:
			return "has MIG instances, of which a job can use only one"
		}
	}
	if !slices.ContainsFunc(cards, func(c Card) bool { return !c.Integrated }) {
		return "has only an integrated GPU, which a job gets with --needs igpu"
	}
	return ""
}

// onTrust reports whether the job's card exists only in the table: a node with
// no driver to read, whose declared tag or size has met the job's needs.
func (j *demand) onTrust(n *Node) bool {
	return j.GPUs == 0 && j.VRAM == 0 && len(n.Cards) == 0 && n.CardsError == ""
}

func checkCardCount(n *Node, j *demand) finding {
	if j.cards == 0 || !n.Probed || j.onTrust(n) || n.Cluster != nil {
		return finding{}
	}
	var cards []Card
	var largest int64
	for _, card := range n.Cards {
		largest = max(largest, card.Total)
		if j.suits(card) {
			cards = append(cards, card)
		}
	}
	suitable := len(j.ofOneAPI(cards))
	switch {
	case suitable >= j.cards:
		return finding{}
	case n.CardsError != "":
		return finding{NotProbed, "has unknown GPUs: " + n.CardsError}
	case len(n.Cards) == 0:
		return finding{Lacks, "has no GPU"}
	case j.whyUnsuited(n.Cards) != "":
		return finding{Lacks, j.whyUnsuited(n.Cards)}
	case j.VRAM > 0 && largest == 0:
		return finding{Unknown, "has unknown vram, needs " + units.Bytes(j.VRAM)}
	case j.VRAM > largest:
		return finding{TooSmall, "has " + units.Bytes(largest) + " on its largest card, needs " + units.Bytes(j.VRAM)}
	}
	return finding{TooSmall, "has " + text.Count(suitable, "suitable GPU") + ", needs " + strconv.Itoa(j.cards)}
}

func (c Card) free() int64 { return max(0, c.Total-c.Others-c.Shared) }

// obstacle says why a suitable card cannot be given to the job now.
func (j *demand) obstacle(card Card) finding {
	switch {
	case !card.Fresh:
		return finding{NoReading, "has no fresh reading of its GPU"}
	case card.Foreign != "":
		return finding{NoGPU, "has a GPU in use by " + card.Foreign}
	case card.Whole || j.VRAM == 0 && card.Shared > 0:
		return finding{NoGPU, "has a GPU in use by another job"}
	case j.VRAM > card.free():
		return finding{NoGPU, "has " + units.Bytes(card.free()) + " of VRAM free, needs " + units.Bytes(j.VRAM)}
	}
	return finding{}
}

// freeCards returns the cards that the job could be given now, the best first:
// the tightest fit, which leaves large and empty cards to jobs that need them.
func (j *demand) freeCards(n *Node) (free []Card, worst finding) {
	for _, card := range n.Cards {
		if !j.suits(card) {
			continue
		}
		if f := j.obstacle(card); f.passed() {
			free = append(free, card)
		} else if worst.passed() || card.Foreign != "" {
			worst = f
		}
	}
	slices.SortStableFunc(free, func(a, b Card) int { return cmp.Compare(a.free(), b.free()) })
	return j.ofOneAPI(free), worst
}

func checkCards(n *Node, j *demand) finding {
	if j.cards == 0 || j.onTrust(n) {
		return finding{}
	}
	free, worst := j.freeCards(n)
	if len(free) >= j.cards {
		return finding{}
	}
	if worst.passed() { // the free ones are of several APIs
		worst = finding{NoGPU, "has too few free GPUs of one kind"}
	}
	if worst.code == NoReading && n.CardsError != "" {
		worst.detail += ": " + n.CardsError
	}
	if j.cards > 1 {
		worst.detail += ", so " + strconv.Itoa(len(free)) + " of the " + strconv.Itoa(j.cards) + " needed are free"
	}
	return worst
}

func (j *demand) assign(n *Node) (uuids []string) {
	free, _ := j.freeCards(n)
	for _, card := range free[:min(j.cards, len(free))] {
		uuids = append(uuids, card.UUID)
	}
	return uuids
}

// cardVariables choose a program's cards.
var cardVariables = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}

// CheckCardVariables refuses an env option that would choose cards behind the router's back.
// A job that asks for no card may still hide them all.
func (o Options) CheckCardVariables() error {
	wantsCards := Job{Options: o}.Resources().Cards > 0
	for _, entry := range o.Env {
		name, value, given := strings.Cut(entry, "=")
		hidesAll := given && (value == "" || value == "-1")
		if slices.Contains(cardVariables, name) && (wantsCards || !hidesAll) {
			return fmt.Errorf("--env %s: hecate sets this variable to the cards that it reserves for the job; "+
				"leave it out, and ask for cards with --gpus N", name)
		}
	}
	return nil
}
