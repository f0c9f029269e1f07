package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/units"
)

const (
	// inUse is the utilisation above which a card is taken, once it lasts for sustained samples.
	inUse     = 0.2
	sustained = 3
	// token is the most memory that a process can hold without counting as a user of the card.
	// It is less than the smallest context of a compute framework.
	token = 128 * units.MB
)

// desktopPrograms open a compute context to draw or encode a screen. They are prefixes, as Linux cuts names to 15 bytes.
var desktopPrograms = []string{
	"anydesk", "dcvagent", "gnome-remote-de", "gnome-shell", "krdpserver", "kwin_", "nxnode", "rustdesk", "sunshine", "Xorg", "Xwayland",
}

// incidental reports whether the process leaves the card free for as long as the card is idle.
func (p Process) incidental() bool {
	isDesktop := slices.ContainsFunc(desktopPrograms, func(prefix string) bool { return strings.HasPrefix(p.Name, prefix) })
	return isDesktop || p.Memory > 0 && p.Memory <= token
}

func (p Process) label() string { return fmt.Sprintf("%s, pid %d", cmp.Or(p.Name, "a process"), p.PID) }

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
		suspect := "something unseen"
		for j := range card.Processes {
			p := &card.Processes[j]
			p.Own = pids[p.PID] || u.own[p.PID]
			own[p.PID] = p.Own
			switch {
			case p.Own:
			case p.incidental():
				suspect = p.label()
			case card.Foreign == "":
				card.Foreign = p.label()
			}
		}
		// A card that is busy when first seen has no quiet past to its credit.
		quiet[card.UUID] = sustained
		if card.Utilisation != nil && *card.Utilisation > inUse && !held[card.UUID] {
			quiet[card.UUID] = max(0, u.quiet[card.UUID]-1)
		}
		if quiet[card.UUID] == 0 && card.Foreign == "" {
			card.Foreign = suspect + ", at " + units.Percent(*card.Utilisation)
		}
	}
	u.own, u.quiet = own, quiet
	return cards
}
