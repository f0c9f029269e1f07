package ui

// From these widths on, a job's type and name get a column each; and the lists gain their finer columns.
const (
	roomy = 110
	wide  = 170
)

// swarmLayout is the height of each part of the Swarm view, titles included. A
// part with none is left out.
type swarmLayout struct{ nodes, panes, jobs int }

const (
	leastNodes = 3
	leastJobs  = 4
	leastPanes = 5
	usualPanes = 7
	mostPanes  = 16
)

// layOutSwarm shares out the height. The lists come first: the panes appear once
// both have their least, and grow with what the lists do not need.
func layOutSwarm(height, nodes, jobs int) swarmLayout {
	wantNodes, wantJobs := 1+max(nodes, 1), max(3+jobs, leastJobs) // the third line is for a reason that was cut
	if height < leastNodes+leastJobs {
		return swarmLayout{nodes: height}
	}
	var l swarmLayout
	if spare := height - min(wantNodes, 1+leastNodes) - leastJobs; spare >= leastPanes {
		unwanted := height - wantNodes - max(min(wantJobs, height*2/5), leastJobs+2)
		l.panes = min(spare, max(usualPanes, height/4, unwanted), mostPanes)
	}
	rest := height - l.panes
	l.nodes = min(wantNodes, max(rest-wantJobs, rest*3/5), rest-leastJobs)
	l.jobs = rest - l.nodes
	return l
}
