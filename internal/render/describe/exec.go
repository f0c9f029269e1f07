package describe

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Alike is a group of nodes on which a command had the same result.
type Alike struct {
	Nodes []string
	clientapi.Executed
}

// Group groups equal results. The largest groups come first, so that unusual results do not scroll off the screen.
func Group(results []clientapi.Executed) (groups []Alike) {
	byNode := func(a, b clientapi.Executed) int { return cmp.Compare(a.Node, b.Node) }
	for _, r := range slices.SortedFunc(slices.Values(results), byNode) {
		i := slices.IndexFunc(groups, func(g Alike) bool { return sameResult(g.Executed, r) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, Alike{Executed: r})
		}
		groups[i].Nodes = append(groups[i].Nodes, r.Node)
	}
	slices.SortStableFunc(groups, func(a, b Alike) int { return len(b.Nodes) - len(a.Nodes) })
	return groups
}

func sameResult(a, b clientapi.Executed) bool {
	return a.Code == b.Code && a.Error == b.Error && a.Note == b.Note &&
		bytes.Equal(a.Stdout, b.Stdout) && bytes.Equal(a.Stderr, b.Stderr)
}

// Succeeded reports whether the command ran, and exited with 0.
func (a Alike) Succeeded() bool { return a.Error == "" && a.Code == 0 }

// Title names the nodes, as in "n[01-38] (38)", followed by any failure.
func (a Alike) Title() string {
	title := text.Ranges(a.Nodes)
	if len(a.Nodes) > 1 {
		title += " (" + strconv.Itoa(len(a.Nodes)) + ")"
	}
	if !a.Succeeded() {
		title += ": " + cmp.Or(a.Error, a.Note, "exit "+strconv.Itoa(a.Code))
	}
	if a.Cut {
		title += ", cut at " + units.Bytes(agentapi.MaxOutput)
	}
	return text.Clean(title)
}
