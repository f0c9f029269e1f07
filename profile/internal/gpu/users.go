package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/units"
)

const (
	// A card that hecate does not hold is in foreign use after busySamples consecutive samples above busyUtilisation.
	busyUtilisation = 0.2
	busySamples     = 3
	// maxIncidentalMemory is the most GPU memory that a process can hold without counting as a user of the card. It
	// is less than the smallest context of a compute framework.
	maxIncidentalMemory = 128 * units.MB
)

// desktopPrograms open a compute context only to draw or encode a screen. The entries are prefixes, because Linux
// truncates process names to 15 bytes.
var desktopPrograms = []string{
	"anydesk", "dcvagent", "gnome-remote-de", "gnome-shell", "krdpserver", "kwin_", "nxnode", "rustdesk",
	"sunshine", "Xorg", "Xwayland",
}

// incidental reports whether the process is a desktop program or holds very little memory. Such a process does not
// count as a user of an idle card.
func (p Process) incidental() bool {
	matches := func(prefix string) bool { return strings.HasPrefix(p.Name, prefix) }
	return slices.ContainsFunc(desktopPrograms, matches) || p.Memory > 0 && p.Memory <= maxIncidentalMemory
}

func (p Process) label() string { return fmt.Sprintf("%s, pid %d", cmp.Or(p.Name, "a process"), p.PID) }

// Users distinguishes hecate's use of cards from foreign use, over successive samples.
type Users struct {
	// own marks hecate's pids in the previous sample. A reading may still list a process whose job has ended.
	own map[int]bool
	// grace holds, by UUID, how many more busy samples it takes until the card counts as in foreign use. A card
	// that is busy when first seen has none.
	grace map[string]int
}

// Attribute returns a copy of cards with Foreign and each process's Own filled in. pids holds hecate's processes,
// and held the UUIDs of the cards that are assigned to them.
func (u *Users) Attribute(cards []Card, pids map[int]bool, held map[string]bool) []Card {
	cards = slices.Clone(cards)
	own, grace := map[int]bool{}, map[string]int{}
	for i := range cards {
		card := &cards[i]
		card.Processes = slices.Clone(card.Processes)
		for j := range card.Processes {
			p := &card.Processes[j]
			p.Own = pids[p.PID] || u.own[p.PID]
			own[p.PID] = p.Own
		}
		grace[card.UUID] = busySamples
		if card.Utilisation != nil && *card.Utilisation > busyUtilisation && !held[card.UUID] {
			grace[card.UUID] = max(0, u.grace[card.UUID]-1)
		}
		card.Foreign = cmp.Or(card.Foreign, foreignUser(card, grace[card.UUID] == 0))
	}
	u.own, u.grace = own, grace
	return cards
}

// foreignUser names the first foreign process that computes on the card. If there is none but the card is busy, it
// names an incidental process as the likely cause. It returns "" for a card that is free of foreign use.
func foreignUser(card *Card, busy bool) string {
	likely := "something unseen"
	for _, p := range card.Processes {
		if p.Own {
			continue
		}
		if !p.incidental() {
			return p.label()
		}
		likely = p.label()
	}
	if !busy {
		return ""
	}
	return likely + ", at " + units.Percent(*card.Utilisation)
}
