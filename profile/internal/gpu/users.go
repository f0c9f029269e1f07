package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/internal/units"
)

const (
	// inUse is the utilisation above which a card is taken, once it lasts for sustained samples.
	inUse     = 0.2
	sustained = 3
)

// Users tells hecate's use of cards from other people's, over successive samples.
type Users struct {
	own   map[int]bool   // a reading can outlast the job whose processes it lists
	quiet map[string]int // by card: how many more busy samples until it counts as taken
}

// Attribute returns cards with Foreign and each process's Own filled in. pids are
// hecate's processes, and held are the cards assigned to them.
func (u *Users) Attribute(cards []Card, pids map[int]bool, held map[string]bool) []Card {
	cards = slices.Clone(cards)
	own, quiet := map[int]bool{}, map[string]int{}
	for i := range cards {
		card := &cards[i]
		card.Processes = slices.Clone(card.Processes)
		for j := range card.Processes {
			p := &card.Processes[j]
			p.Own = pids[p.PID] || u.own[p.PID]
			if own[p.PID] = p.Own; !p.Own && card.Foreign == "" {
				card.Foreign = fmt.Sprintf("%s, pid %d", cmp.Or(p.Name, "a process"), p.PID)
			}
		}
		// A card that is busy when first seen has no quiet past to its credit.
		quiet[card.UUID] = sustained
		if card.Utilisation != nil && *card.Utilisation > inUse && !held[card.UUID] {
			quiet[card.UUID] = max(0, u.quiet[card.UUID]-1)
		}
		if quiet[card.UUID] == 0 && card.Foreign == "" {
			card.Foreign = "something unseen, at " + units.Percent(*card.Utilisation)
		}
	}
	u.own, u.quiet = own, quiet
	return cards
}
