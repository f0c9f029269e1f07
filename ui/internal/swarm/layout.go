package swarm

// layout holds the height of each part of the view, headings included. A part of height zero is left out.
type layout struct{ nodes, panes, jobs int }

// Heights, in lines.
const (
	minNodes   = 3
	minJobs    = 4
	minPanes   = 5
	usualPanes = 7
	maxPanes   = 16
)

// layOut divides the height. The lists have priority: the panes appear only when both lists have their minimum, and
// grow into the space that the lists do not need.
func layOut(height, nodeRows, jobRows int) layout {
	if height < minNodes+minJobs {
		return layout{nodes: height}
	}
	wantNodes := 1 + max(nodeRows, 1)
	wantJobs := max(3+jobRows, minJobs) // the heading, the column titles, and a line for a reason that was cut
	var l layout
	if spare := height - min(wantNodes, 1+minNodes) - minJobs; spare >= minPanes {
		unneeded := height - wantNodes - max(min(wantJobs, height*2/5), minJobs+2)
		l.panes = min(spare, max(usualPanes, height/4, unneeded), maxPanes)
	}
	rest := height - l.panes
	l.nodes = min(wantNodes, max(rest-wantJobs, rest*3/5), rest-minJobs)
	l.jobs = rest - l.nodes
	return l
}
