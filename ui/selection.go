package ui

import (
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
)

// selection finds the job, node or screen that a key acts on.
type selection struct {
	host    screen.Host
	shown   func() screen.Screen
	jobList *jobs.List
	// aimed stands in for the top screen while the palette previews or performs an action. It is nil otherwise.
	aimed scoped
}

// scoped is the part of a screen that keys look at. It may also select a job or a node.
type scoped interface{ Scope() keymap.Scope }

// focus returns what a key acts on.
func (s *selection) focus() scoped {
	if s.aimed != nil {
		return s.aimed
	}
	return s.shown()
}

func (s *selection) selectedJob() (clientapi.Job, bool) {
	if focus, ok := s.focus().(screen.JobSelector); ok {
		return focus.SelectedJob()
	}
	return clientapi.Job{}, false
}

func (s *selection) selectedNode() (clientapi.Node, bool) {
	if focus, ok := s.focus().(screen.NodeSelector); ok {
		return focus.SelectedNode()
	}
	return clientapi.Node{}, false
}

// needJob returns a binding's Disabled function: a job must be selected, and must meet the requirement, if any.
func (s *selection) needJob(requirement jobs.Requirement) func() string {
	return func() string {
		j, ok := s.selectedJob()
		switch {
		case !ok && s.focus().Scope().Overlaps(keymap.GPUs):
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
func (s *selection) needNode(requirement nodes.Requirement) func() string {
	return func() string {
		n, ok := s.selectedNode()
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
func (s *selection) onJob(action func(screen.Host, clientapi.Job)) func() {
	return s.withJob(func(j clientapi.Job) { action(s.host, j) })
}

// withJob is like onJob, for an action that already has its host.
func (s *selection) withJob(action func(clientapi.Job)) func() {
	return func() {
		j, _ := s.selectedJob()
		action(j)
	}
}

// onNode is like onJob, for the selected node.
func (s *selection) onNode(action func(screen.Host, clientapi.Node)) func() {
	return func() {
		n, _ := s.selectedNode()
		action(s.host, n)
	}
}

// actsOnMarks reports whether the keys that can apply to several jobs apply to the marked ones now.
func (s *selection) actsOnMarks() bool {
	return s.focus().Scope().Overlaps(keymap.JobList) && s.jobList.HasMarks()
}

// onSeveral completes a binding whose action applies to the marked jobs or, if there are none, to the selected one.
func (s *selection) onSeveral(
	b keymap.Binding, requirement jobs.Requirement, forOne, forMarked func(), command func([]clientapi.Job) string,
) keymap.Binding {
	b.On, b.OnMarks, b.Mutates = keymap.OnJob, true, true
	b.Disabled = func() string {
		if s.actsOnMarks() {
			return draw.When(!s.jobList.AnyMarked(requirement), "that applies to none of the marked jobs; esc unmarks them")
		}
		return s.needJob(requirement)()
	}
	b.Do = func() {
		if s.actsOnMarks() {
			forMarked()
		} else {
			forOne()
		}
	}
	b.Command = func() string {
		if s.actsOnMarks() {
			return command(s.jobList.Marked(requirement))
		}
		j, _ := s.selectedJob()
		return command([]clientapi.Job{j})
	}
	return b
}
