package ui

import (
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
)

// This file finds the job, node or screen that a key acts on.

// scoped is the part of a screen that keys look at. It may also select a job or a node.
type scoped interface{ Scope() keymap.Scope }

// focus returns what a key acts on.
func (c *console) focus() scoped {
	if c.aimed != nil {
		return c.aimed
	}
	return c.top()
}

func (c *console) selectedJob() (clientapi.Job, bool) {
	if s, ok := c.focus().(screen.JobSelector); ok {
		return s.SelectedJob()
	}
	return clientapi.Job{}, false
}

func (c *console) selectedNode() (clientapi.Node, bool) {
	if s, ok := c.focus().(screen.NodeSelector); ok {
		return s.SelectedNode()
	}
	return clientapi.Node{}, false
}

// needJob returns a binding's Disabled function: a job must be selected, and must meet the requirement, if any.
func (c *console) needJob(requirement jobs.Requirement) func() string {
	return func() string {
		j, ok := c.selectedJob()
		switch {
		case !ok && c.focus().Scope().Overlaps(keymap.GPUs):
			return "no job of yours has this card"
		case !ok:
			return "there is no job here; s submits one"
		case requirement != nil:
			return requirement(j)
		}
		return ""
	}
}

// needNode is like needJob, for the selected node.
func (c *console) needNode(requirement nodes.Requirement) func() string {
	return func() string {
		n, ok := c.selectedNode()
		switch {
		case !ok:
			return "there is no node here"
		case requirement != nil:
			return requirement(n)
		}
		return ""
	}
}

// onJob returns a binding's Do function that applies an action to the selected job.
func (c *console) onJob(action func(screen.Host, clientapi.Job)) func() {
	return c.withJob(func(j clientapi.Job) { action(c, j) })
}

// withJob is like onJob, for an action that already has its host.
func (c *console) withJob(action func(clientapi.Job)) func() {
	return func() {
		j, _ := c.selectedJob()
		action(j)
	}
}

// onNode is like onJob, for the selected node.
func (c *console) onNode(action func(screen.Host, clientapi.Node)) func() {
	return func() {
		n, _ := c.selectedNode()
		action(c, n)
	}
}

// actsOnMarks reports whether the keys that can apply to several jobs apply to the marked ones now.
func (c *console) actsOnMarks() bool {
	return c.focus().Scope().Overlaps(keymap.JobList) && c.jobs.HasMarks()
}

// onSeveral completes a binding whose action applies to the marked jobs or, if there are none, to the selected one.
func (c *console) onSeveral(
	b keymap.Binding, requirement jobs.Requirement, forOne, forMarked func(), command func([]clientapi.Job) string,
) keymap.Binding {
	b.On, b.OnMarks, b.Mutates = keymap.OnJob, true, true
	b.Disabled = func() string {
		if c.actsOnMarks() {
			return draw.When(!c.jobs.AnyMarked(requirement), "that applies to none of the marked jobs; esc unmarks them")
		}
		return c.needJob(requirement)()
	}
	b.Do = func() {
		if c.actsOnMarks() {
			forMarked()
		} else {
			forOne()
		}
	}
	b.Command = func() string {
		if c.actsOnMarks() {
			return command(c.jobs.Marked(requirement))
		}
		j, _ := c.selectedJob()
		return command([]clientapi.Job{j})
	}
	return b
}

// onTop returns a binding's Do function that calls a method of the top screen, if that screen is an S.
func onTop[S screen.Screen](c *console, method func(S)) func() {
	return func() {
		if s, ok := c.top().(S); ok {
			method(s)
		}
	}
}
