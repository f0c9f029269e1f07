package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hecate/internal/render/text"
)

// nearlyEqual is the share of the best score from which having a job's data outweighs the difference.
const nearlyEqual = 2.0 / 3

// addData takes one "NAME=PATH" of a node's data table.
func (n *NodeEntry) addData(entry string) error {
	name, path, _ := strings.Cut(entry, "=")
	name, err := ParseName(name)
	switch {
	case err != nil:
		return err
	case !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "~/") || strings.Contains(path, "\x00"):
		return fmt.Errorf(`%s needs a path that starts with / or ~/, as in data = { %[1]s = "/mnt/%[1]s" }`, name)
	case n.Data[name] != "":
		return fmt.Errorf("the data %s is declared twice", name)
	case n.Data == nil:
		n.Data = map[string]string{}
	}
	n.Data[name] = path
	return nil
}

// DataNames lists the datasets that any node declares.
func (t *Table) DataNames() (names []string) {
	for _, node := range t.Nodes {
		names = slices.AppendSeq(names, maps.Keys(node.Data))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkData checks that the node declares the datasets that the job names.
func checkData(n *Node, r *request) result {
	for _, name := range r.DeclaredData {
		if n.DeclaredData[name] == "" {
			return result{Lacks, "lacks the data " + name}
		}
	}
	return result{}
}

// dataOn counts the job's datasets that need not be sent to a node. The queue's own machine has them all.
func (r *request) dataOn(c candidate) (count int) {
	for _, key := range r.SentData {
		if c.Local && c.Cluster == nil || slices.Contains(c.SentData, key) {
			count++
		}
	}
	return count
}

// byData returns the node that has most of the job's data, among those that are about as good as best. It returns
// false if that does not tell them apart. Otherwise it records the verdicts of those that have less.
func (r *request) byData(best candidate, all []candidate) (chosen candidate, why string, ok bool) {
	if len(r.SentData) == 0 {
		return candidate{}, "", false
	}
	peers := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool {
		return r.rank(c.Name) != r.rank(best.Name) || c.Score < best.Score*nearlyEqual
	})
	chosen = slices.MinFunc(peers, func(a, b candidate) int { return cmp.Or(r.dataOn(b)-r.dataOn(a), r.compare(a, b)) })
	for _, c := range peers {
		if r.dataOn(c) < r.dataOn(chosen) {
			c.setVerdict(Preference, Outranked, "fits, but would have to be sent its data")
			ok = true
		}
	}
	if held := r.dataOn(chosen); held < len(r.SentData) {
		return chosen, "already has " + text.Count(held, "dataset") + " of its data", ok
	}
	return chosen, "already has its data", ok
}
