// Package swarm is the Swarm view: the node list, the selected node's profile and load, and the job list.
package swarm

import (
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/widget"
)

// View is the Swarm view. One of its two lists has the keyboard focus.
type View struct {
	// Inspector holds the details of the selected node.
	Inspector nodes.Inspector

	host        screen.Host
	nodes       *nodes.List
	jobs        *jobs.List
	jobsFocused bool
	heights     layout // of the last frame
}

// New returns the view, with the focus on the nodes.
func New(h screen.Host, nodeList *nodes.List, jobList *jobs.List) *View {
	return &View{host: h, nodes: nodeList, jobs: jobList}
}

// SwitchFocus moves the focus to the other list.
func (v *View) SwitchFocus() { v.jobsFocused = !v.jobsFocused }

// FocusJobs moves the focus to the job list.
func (v *View) FocusJobs() { v.jobsFocused = true }

// FocusAt moves the focus to the list that a line belongs to. The panes belong to the nodes.
func (v *View) FocusAt(y int) { v.jobsFocused = y >= v.heights.nodes+v.heights.panes }

// Click implements screen.Clicker.
func (v *View) Click(_, y int) bool {
	before := v.jobsFocused
	if v.FocusAt(y); v.jobsFocused {
		return v.jobs.Click(y-v.heights.nodes-v.heights.panes) && before
	}
	return v.nodes.Click(y) && !before
}

// SelectedNode implements screen.NodeSelector.
func (v *View) SelectedNode() (clientapi.Node, bool) { return v.nodes.Selected() }

// SelectedJob implements screen.JobSelector.
func (v *View) SelectedJob() (clientapi.Job, bool) { return v.jobs.Selected() }

// Filter implements screen.Filterer.
func (v *View) Filter() *string {
	if v.jobsFocused {
		return &v.jobs.Filter
	}
	return &v.nodes.Filter
}

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) {
	if v.jobsFocused {
		v.jobs.Scroll(rows)
	} else {
		v.nodes.Scroll(rows)
	}
}

// Refresh implements screen.Refresher.
func (v *View) Refresh() {
	n, _ := v.nodes.Selected()
	v.Inspector.Follow(v.host, n)
}

// Scope implements screen.Screen.
func (v *View) Scope() keymap.Scope {
	if v.jobsFocused {
		return keymap.Swarm | keymap.JobList
	}
	return keymap.Swarm | keymap.NodeList
}

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	nodeRows := v.nodes.Len()
	if v.nodes.Filter != "" {
		nodeRows++ // the line that describes the filter
	}
	heights := layOut(height, nodeRows, v.jobs.Len())
	v.heights = heights
	lines := draw.Fill(v.nodes.Draw(c, width, heights.nodes, !v.jobsFocused), heights.nodes)
	if heights.panes > 0 {
		n, _ := v.nodes.Selected()
		lines = append(lines, nodes.Panes(c, v.Inspector.DetailOf(n), width, heights.panes)...)
	}
	return append(lines, draw.Fill(v.jobs.Draw(c, width, heights.jobs, v.jobsFocused), heights.jobs)...)
}
