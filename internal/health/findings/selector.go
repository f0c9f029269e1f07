package findings

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/health/checks"
	"hecate/internal/render/text"
)

// Selector selects findings. An empty Codes matches every code, and an empty Nodes matches every node.
type Selector struct {
	Codes []checks.Code `cbor:"Codes,omitempty"`
	Nodes []string      `cbor:"Nodes,omitempty"`
	// Only, if not zero, restricts an acknowledgement to one finding.
	Only ID `cbor:"Only,omitempty"`
}

func (s Selector) matchesCode(code checks.Code) bool {
	return len(s.Codes) == 0 || slices.Contains(s.Codes, code)
}

func (s Selector) matchesNode(node string) bool {
	return len(s.Nodes) == 0 || slices.Contains(s.Nodes, node)
}

// matches reports whether the selector selects a finding. For a shared finding, one matching node is enough.
func (s Selector) matches(f Finding) bool {
	if s.Only != 0 && s.Only != f.ID {
		return false
	}
	return s.matchesCode(f.Code) && slices.ContainsFunc(namesOrSwarm(f.Nodes), s.matchesNode)
}

// overlaps reports whether some code on some node matches both selectors.
func (s Selector) overlaps(other Selector) bool {
	codes := len(other.Codes) == 0 || slices.ContainsFunc(other.Codes, s.matchesCode)
	nodes := len(other.Nodes) == 0 || slices.ContainsFunc(other.Nodes, s.matchesNode)
	return codes && nodes
}

func (s Selector) String() string {
	codes := cmp.Or(strings.Join(text.Strings(s.Codes), ", "), "everything")
	return codes + " on " + cmp.Or(text.Ranges(s.Nodes), "every node")
}

// args formats the selector as arguments of `hecate silence`.
func (s Selector) args() string {
	return cmp.Or(strings.Join(append(text.Strings(s.Codes), s.Nodes...), " "), "all")
}
