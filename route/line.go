package route

import (
	"strconv"
	"strings"
)

const (
	// maxGroups is how many different details a line holds before it speaks of codes instead.
	maxGroups = 5
	// maxNamed is how many nodes of a group are named.
	maxNamed = 3
)

// Line returns "hecate route [BASIS] ACTION: TYPE: WHY (OTHER NODES)".
func (d Decision) Line() string {
	return "hecate route [" + string(d.Basis) + "] " + string(d.Action) + ": " + d.Type + ": " + d.Explanation()
}

// Explanation returns "WHY (OTHER NODES)", with like verdicts grouped.
func (d Decision) Explanation() string {
	groups := d.group(func(v Verdict) string { return strings.TrimPrefix(v.Detail, "is ") })
	if len(groups) > maxGroups {
		groups = d.group(func(v Verdict) string { return string(v.Code) })
	}
	if len(groups) == 0 {
		return d.Why
	}
	parts := make([]string, len(groups))
	for i, group := range groups {
		parts[i] = names(group) + ": " + sharedDetail(group)
	}
	return d.Why + " (" + strings.Join(parts, "; ") + ")"
}

// Justification is Explanation for a list that already names the chosen node.
func (d Decision) Justification() string {
	d.Why = d.Cause
	return d.Explanation()
}

func (d Decision) group(key func(Verdict) string) (groups [][]Verdict) {
	index := map[string]int{}
	for _, v := range d.Verdicts {
		if v.Node == d.Node || v.Code == NotPinned {
			continue
		}
		i, ok := index[key(v)]
		if !ok {
			i, index[key(v)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

func names(group []Verdict) string {
	if len(group) > maxNamed {
		return group[0].Node + " and " + strconv.Itoa(len(group)-1) + " more"
	}
	var all []string
	for _, v := range group {
		all = append(all, v.Node)
	}
	return strings.Join(all, ", ")
}

func sharedDetail(group []Verdict) string {
	for _, v := range group {
		if v.Detail != group[0].Detail {
			return wording[v.Code].group
		}
	}
	return strings.TrimPrefix(group[0].Detail, "is ")
}
