package findings

import "slices"

// peerLevel returns the median level of checks.All[index] over the nodes that are up, excluding self. With an even
// number of levels, it returns the lower of the middle two.
func (t *Tracker) peerLevel(index int, self *nodeState) (float64, bool) {
	levels := t.levelsOf(index)
	count, selfAt := len(levels), len(levels)
	if level, ok := self.level(index); ok {
		selfAt, _ = slices.BinarySearch(levels, level)
		count--
	}
	if count <= 0 {
		return 0, false
	}
	middle := (count - 1) / 2
	if middle >= selfAt { // step over self's own level
		middle++
	}
	return levels[middle], true
}

// levelsOf returns the levels of checks.All[index] on all nodes that are up, in ascending order.
func (t *Tracker) levelsOf(index int) []float64 {
	if levels, ok := t.sortedLevels[index]; ok {
		return levels
	}
	var levels []float64
	for _, n := range t.nodes {
		if level, ok := n.level(index); ok {
			levels = append(levels, level)
		}
	}
	slices.Sort(levels)
	t.sortedLevels[index] = levels
	return levels
}

// level returns the newest point in the trend of checks.All[index], or false if there is none or the node is not up.
func (n *nodeState) level(index int) (float64, bool) {
	trend := n.byCheck[index].Trend
	if !n.up() || len(trend) == 0 {
		return 0, false
	}
	return float64(trend[len(trend)-1]), true
}
