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

// suits reports whether the card is of the right kind and size, whether or not it is free.
func (r *request) suits(card Card) bool {
	if r.cards == 0 || !r.suitsKind(card) || card.Total < r.VRAM {
		return false
	}
	gigabytes := roundAsShown(units.Gigabytes(card.Total))
	return !slices.ContainsFunc(r.vram, func(need Need) bool { return !need.holdsFor(gigabytes) })
}

// suitsKind reports whether the card is of the right kind, ignoring its size. A job gets an integrated GPU only if
// it needs the igpu tag, or needs an API for which the node has no discrete card.
func (r *request) suitsKind(card Card) bool {
	switch {
	case card.Unusable != "", r.api != "" && card.API != r.api, card.Instance && r.cards > 1:
		return false
	case card.Integrated:
		return r.integrated || r.api != "" && !card.Shadowed
	}
	return !r.integrated
}

// withSameAPI returns the cards that one job can use together. It picks the first API that has enough cards, in
// the order cuda, rocm, metal, none. If no API has enough, it picks the one with the most.
func (r *request) withSameAPI(cards []Card) (best []Card) {
	if !slices.ContainsFunc(cards, func(c Card) bool { return c.API != cards[0].API }) {
		return cards
	}
	for _, api := range []string{"cuda", "rocm", "metal", ""} {
		group := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return c.API != api })
		if len(group) >= r.cards {
			return group
		}
		if len(group) > len(best) {
			best = group
		}
	}
	return best
}

// explainWrongKind returns the verdict's detail for a node whose cards are all of the wrong kind, or else "".
func (r *request) explainWrongKind(cards []Card) string {
	if slices.ContainsFunc(cards, r.suitsKind) {
		return ""
	}
	for _, card := range cards {
		switch {
		case card.Unusable != "":
			return "has a GPU that " + card.Unusable
		case card.Instance && r.cards > 1:
			return "has MIG instances, of which a job can use only one"
		}
	}
	if !slices.ContainsFunc(cards, func(c Card) bool { return !c.Integrated }) {
		return "has only an integrated GPU, which a job gets with --needs igpu"
	}
	return ""
}

// usesDeclaredCard reports whether the job relies on a card that only the table declares. The node has no GPU
// driver to read, so its declared tag or size is trusted and no card is assigned.
func (r *request) usesDeclaredCard(n *Node) bool {
	return r.GPUs == 0 && r.VRAM == 0 && len(n.Cards) == 0 && n.CardsError == ""
}

// checkCardCount is the hard filter for GPUs: the node must have enough suitable cards, free or not.
func checkCardCount(n *Node, r *request) result {
	if r.cards == 0 || !n.Probed || r.usesDeclaredCard(n) || n.Cluster != nil {
		return result{}
	}
	var cards []Card
	var largest int64
	for _, card := range n.Cards {
		largest = max(largest, card.Total)
		if r.suits(card) {
			cards = append(cards, card)
		}
	}
	suitable := len(r.withSameAPI(cards))
	switch {
	case suitable >= r.cards:
		return result{}
	case n.CardsError != "":
		return result{NotProbed, "has unknown GPUs: " + n.CardsError}
	case len(n.Cards) == 0:
		return result{Lacks, "has no GPU"}
	}
	if detail := r.explainWrongKind(n.Cards); detail != "" {
		return result{Lacks, detail}
	}
	switch {
	case r.VRAM > 0 && largest == 0:
		return result{Unknown, "has unknown vram, needs " + units.Bytes(r.VRAM)}
	case r.VRAM > largest:
		return result{TooSmall, "has " + units.Bytes(largest) + " on its largest card, needs " + units.Bytes(r.VRAM)}
	}
	return tooSmall(text.Count(suitable, "suitable GPU"), strconv.Itoa(r.cards))
}

// free returns the card's memory that is neither used nor reserved, in bytes.
func (c Card) free() int64 { return max(0, c.Total-c.Others-c.Shared) }

// checkAvailable checks that a suitable card can be given to the job now.
func (r *request) checkAvailable(card Card) result {
	switch {
	case !card.Fresh:
		return result{NoReading, "has no fresh reading of its GPU"}
	case card.Foreign != "":
		return result{NoGPU, "has a GPU in use by " + card.Foreign}
	case card.Whole || r.VRAM == 0 && card.Shared > 0:
		return result{NoGPU, "has a GPU in use by another job"}
	case r.VRAM > card.free():
		return result{NoGPU, "has " + units.Bytes(card.free()) + " of VRAM free, needs " + units.Bytes(r.VRAM)}
	}
	return result{}
}

// freeCards returns the cards that the job could be given now. The tightest fit comes first, which leaves large
// and empty cards to the jobs that need them. failure explains one suitable card that is not free, preferring a
// card in foreign use.
func (r *request) freeCards(n *Node) (free []Card, failure result) {
	for _, card := range n.Cards {
		if _, booked := r.bookingOf(n, card); booked || !r.suits(card) {
			continue
		}
		switch res := r.checkAvailable(card); {
		case res.passed():
			free = append(free, card)
		case failure.passed() || card.Foreign != "":
			failure = res
		}
	}
	notMine := func(c Card) int {
		if bookedByMe(n, c) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(free, func(a, b Card) int { return cmp.Or(notMine(a)-notMine(b), cmp.Compare(a.free(), b.free())) })
	return r.withSameAPI(free), failure
}

// checkFreeCards is the live check for GPUs: enough suitable cards must be free now.
func checkFreeCards(n *Node, r *request) result {
	if r.cards == 0 || r.usesDeclaredCard(n) {
		return result{}
	}
	free, failure := r.freeCards(n)
	if len(free) >= r.cards {
		return result{}
	}
	if others := r.explainOthersCards(n); others != "" && failure.code != NoReading {
		if r.VRAM > 0 && r.cards == 1 && !failure.passed() {
			return result{NoGPU, failure.detail + ": " + others}
		}
		return result{NoGPU, "has " + text.Count(len(free), "GPU") + " free, needs " + strconv.Itoa(r.cards) + ": " + others}
	}
	if failure.passed() { // every suitable card is free, but they have different APIs
		failure = result{NoGPU, "has too few free GPUs of one kind"}
	}
	if failure.code == NoReading && n.CardsError != "" {
		failure.detail += ": " + n.CardsError
	}
	if r.cards > 1 {
		failure.detail += ", so " + strconv.Itoa(len(free)) + " of the " + strconv.Itoa(r.cards) + " needed are free"
	}
	return failure
}

func (r *request) assignCards(n *Node) (uuids []string) {
	free, _ := r.freeCards(n)
	for _, card := range free[:min(r.cards, len(free))] {
		uuids = append(uuids, card.UUID)
	}
	return uuids
}

// cardVariables are the environment variables that select which cards a program sees.
var cardVariables = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}

// CheckCardVariables refuses an env option that would override the router's choice of cards.
// A job that asks for no card may still set such a variable to hide all cards.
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
