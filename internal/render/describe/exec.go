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

// Alike is the nodes on which a command did the same.
type Alike struct {
	Nodes []string
	clientapi.Executed
}

// Group joins like results. The commonest come first, so that the odd ones are what stays on a screen.
func Group(results []clientapi.Executed) (groups []Alike) {
	for _, r := range slices.SortedFunc(slices.Values(results), func(a, b clientapi.Executed) int { return cmp.Compare(a.Node, b.Node) }) {
		i := slices.IndexFunc(groups, func(g Alike) bool {
			return g.Code == r.Code && g.Error == r.Error && g.Note == r.Note && bytes.Equal(g.Stdout, r.Stdout) && bytes.Equal(g.Stderr, r.Stderr)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, Alike{Executed: r})
		}
		groups[i].Nodes = append(groups[i].Nodes, r.Node)
	}
	slices.SortStableFunc(groups, func(a, b Alike) int { return len(b.Nodes) - len(a.Nodes) })
	return groups
}

// Succeeded reports whether the command ran, and exited with 0.
func (a Alike) Succeeded() bool { return a.Error == "" && a.Code == 0 }

// Title gives "n[01-38] (38)", and then what went wrong.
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
