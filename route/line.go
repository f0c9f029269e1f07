package route

import (
	"strconv"
	"strings"
)

const (
	// maxGroups is the most groups with different details in a line. With more, verdicts are grouped by code.
	maxGroups = 5
	// maxNamed is the size of the largest group whose nodes are all named.
	maxNamed = 3
)

// Line returns "hecate route [BASIS] ACTION: TYPE: WHY (OTHER NODES)".
func (d Decision) Line() string {
	return "hecate route [" + string(d.Basis) + "] " + string(d.Action) + ": " + d.Type + ": " + d.Explanation()
}

// Explanation returns "WHY (OTHER NODES)". Nodes with the same verdict are listed together.
func (d Decision) Explanation() string {
	groups := d.otherNodes()
	if len(groups) == 0 {
		return d.Why
	}
	parts := make([]string, len(groups))
	for i, group := range groups {
		parts[i] = groupNames(group) + ": " + groupDetail(group)
	}
	return d.Why + " (" + strings.Join(parts, "; ") + ")"
}

// Justification returns "CAUSE (OTHER NODES)". It is the form of Explanation for a list that already names the chosen
// node.
func (d Decision) Justification() string {
	d.Why = d.Cause
	return d.Explanation()
}

// otherNodes groups the verdicts by their details or, if that gives too many groups, by their codes.
func (d Decision) otherNodes() [][]Verdict {
	groups := d.groupVerdicts(func(v Verdict) string { return strings.TrimPrefix(v.Detail, "is ") })
	if len(groups) > maxGroups {
		return d.groupVerdicts(func(v Verdict) string { return string(v.Code) })
	}
	return groups
}

// groupVerdicts groups the verdicts by key, in order of first appearance. It leaves out d.Node, and the nodes that
// are ruled out only because the job is pinned.
func (d Decision) groupVerdicts(key func(Verdict) string) (groups [][]Verdict) {
	index := map[string]int{}
	for _, v := range d.Verdicts {
		if v.Node == d.Node || v.Code == NotPinned || v.Code == Chosen {
			continue
		}
		k := key(v)
		i, ok := index[k]
		if !ok {
			i = len(groups)
			index[k] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

func groupNames(group []Verdict) string {
	if len(group) > maxNamed {
		return group[0].Node + " and " + strconv.Itoa(len(group)-1) + " more"
	}
	return strings.Join(nodeNames(group), ", ")
}

func nodeNames(verdicts []Verdict) (names []string) {
	for _, v := range verdicts {
		names = append(names, v.Node)
	}
	return names
}

// groupDetail returns the detail that all verdicts of the group share, or else the general wording of their code.
func groupDetail(group []Verdict) string {
	for _, v := range group {
		if v.Detail != group[0].Detail {
			return wording[v.Code].group
		}
	}
	return strings.TrimPrefix(group[0].Detail, "is ")
}
