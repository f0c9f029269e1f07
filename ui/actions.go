package ui

import (
	"context"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/logview"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/submit"
)

// This file connects the key table to the screens. It finds the job, node or screen that a key acts on, and holds the
// actions that involve more than one package.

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

// openCardHolder opens the user's job on the selected card or, if there is none, the card's node.
func (c *console) openCardHolder() {
	if j, ok := c.gpus.SelectedJob(); ok {
		jobs.OpenDetails(c, j)
	} else {
		c.onNode(nodes.OpenPage)()
	}
}

// bookingFlags suggests the flags for booking the selected card or node.
func (c *console) bookingFlags() string {
	if c.focus().Scope().Overlaps(keymap.GPUs) {
		return c.gpus.BookingFlags()
	}
	return "--for 2h"
}

func (c *console) book() {
	n, _ := c.selectedNode()
	c.gpus.Book(n.Name, c.bookingFlags())
}

// onTop returns a binding's Do function that calls a method of the top screen, if that screen is an S.
func onTop[S screen.Screen](c *console, method func(S)) func() {
	return func() {
		if s, ok := c.top().(S); ok {
			method(s)
		}
	}
}

func (c *console) scroll(rows int) {
	if s, ok := c.top().(screen.Scroller); ok {
		s.Scroll(rows)
	}
}

// pageRows is how far the page keys scroll: the window's height, less the header, footer and headings.
func (c *console) pageRows() int { return max(1, c.height-6) }

func (c *console) openHelp() { c.Open(keymap.NewHelpPage(c.keys, c.top().Scope())) }

func (c *console) openForm() { c.form = submit.Open(c, c.form, c.afterSubmit) }

// shellFlags suggests the selected node, and in the GPUs view a card there.
func (c *console) shellFlags() string {
	n, ok := c.selectedNode()
	scope := c.focus().Scope()
	onNode := ok && scope.Overlaps(keymap.NodeList|keymap.NodePage|keymap.GPUs)
	return draw.When(onNode, "--node "+n.Name+" ") + draw.When(scope.Overlaps(keymap.GPUs), "--gpus 1 --idle 30m ")
}

// askForShell starts a shell as a job.
func (c *console) askForShell() {
	submit.AskForShell(c, c.shellFlags(), func(j clientapi.Job) {
		c.jobs.SelectSubmitted(j)
		jobs.Attach(c, j)
	})
}

// openLog opens a job's log. An array has a log for each task, so for an array it opens the list of tasks.
func (c *console) openLog(j clientapi.Job) {
	if j.Tasks != nil {
		jobs.OpenDetails(c, j)
	} else {
		logview.Open(c.ctx, c, c.fetchLog, j)
	}
}

func (c *console) inTriage() bool { return c.focus().Scope().Overlaps(keymap.Triage) }

// needJobToSample is the Disabled function for sampleJob.
func (c *console) needJobToSample() string {
	if c.inTriage() {
		_, ok := c.triage.AffectedJob()
		return draw.When(!ok, "no running job is affected")
	}
	return c.needJob(jobs.MustBeRunning)()
}

// jobToSample returns the selected job or, in Triage, the first job that the selected finding affects.
func (c *console) jobToSample() job.Ref {
	if c.inTriage() {
		ref, _ := c.triage.AffectedJob()
		return ref
	}
	j, _ := c.selectedJob()
	return j.Ref
}

func (c *console) sampleJob() { jobs.Sample(c, c.jobToSample()) }

func (c *console) addNode() {
	n, _ := c.selectedNode()
	c.nodes.Add(n)
}

// runCommand prompts for a command to run on the selected node. In Triage it suggests the selected finding's command,
// and runs it on all of the finding's nodes.
func (c *console) runCommand() {
	if c.inTriage() {
		names, command := c.triage.AdvisedCommand()
		nodes.Exec(c, names, command)
		return
	}
	n, _ := c.selectedNode()
	nodes.Exec(c, []string{n.Name}, "")
}

func (c *console) editTable() {
	c.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		return coordinator.EditTable(ctx)
	}, "an edit of the table applies within 2 s")
}

// editFilter opens a prompt that filters the focused list as the user types.
func (c *console) editFilter() {
	list, ok := c.top().(screen.Filterer)
	if !ok {
		return
	}
	filter := list.Filter()
	dialog.OpenPrompt(c, dialog.PromptOptions{
		Label:    "filter",
		Value:    *filter,
		OnChange: func(typed string) { *filter = typed },
		OnCancel: func() { *filter = "" },
	})
}

// clearOneThing clears the marks or else the focused list's filter or, if there is neither, the status message.
func (c *console) clearOneThing() {
	if c.top().Scope().Overlaps(keymap.Lists) && c.jobs.ClearMarks() {
		return
	}
	if list, ok := c.top().(screen.Filterer); ok && *list.Filter() != "" {
		*list.Filter() = ""
		return
	}
	screen.ClearStatus(c)
}
