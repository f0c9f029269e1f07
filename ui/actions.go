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

// This file holds the actions of keys that involve more than one package.

// openCardHolder opens the user's job on the selected card or, if there is none, the card's node.
func (c controls) openCardHolder() {
	if j, ok := c.gpus.SelectedJob(); ok {
		jobs.OpenDetails(c, j)
	} else {
		c.onNode(nodes.OpenPage)()
	}
}

// bookingFlags suggests the flags for booking the selected card or node.
func (c controls) bookingFlags() string {
	if c.focus().Scope().Overlaps(keymap.GPUs) {
		return c.gpus.BookingFlags()
	}
	return "--for 2h"
}

func (c controls) book() {
	n, _ := c.selectedNode()
	c.gpus.Book(n.Name, c.bookingFlags())
}

// pageRows is how far the page keys scroll: the window's height, less the header, footer and headings.
func (c controls) pageRows() int { return max(1, c.height-6) }

func (c controls) openHelp() { c.Open(keymap.NewHelpPage(c.keys, c.top().Scope())) }

func (c controls) openForm() { c.form = submit.Open(c, c.form, c.afterSubmit) }

// shellFlags suggests the selected node, and in the GPUs view a card there.
func (c controls) shellFlags() string {
	n, ok := c.selectedNode()
	scope := c.focus().Scope()
	onNode := ok && scope.Overlaps(keymap.NodeList|keymap.NodePage|keymap.GPUs)
	return draw.When(onNode, "--node "+n.Name+" ") + draw.When(scope.Overlaps(keymap.GPUs), "--gpus 1 --idle 30m ")
}

// askForShell starts a shell as a job.
func (c controls) askForShell() {
	submit.AskForShell(c, c.shellFlags(), func(j clientapi.Job) {
		c.jobs.SelectSubmitted(j)
		jobs.Attach(c, j)
	})
}

// openLog opens a job's log. An array has a log for each task, so for an array it opens the list of tasks.
func (c controls) openLog(j clientapi.Job) {
	if j.Tasks != nil {
		jobs.OpenDetails(c, j)
	} else {
		logview.Open(c.ctx, c, c.fetchLog, j)
	}
}

func (c controls) inTriage() bool { return c.focus().Scope().Overlaps(keymap.Triage) }

// needJobToSample is the Disabled function for sampleJob.
func (c controls) needJobToSample() string {
	if c.inTriage() {
		_, ok := c.triage.AffectedJob()
		return draw.When(!ok, "no running job is affected")
	}
	return c.needJob(jobs.MustBeRunning)()
}

// jobToSample returns the selected job or, in Triage, the first job that the selected finding affects.
func (c controls) jobToSample() job.Ref {
	if c.inTriage() {
		ref, _ := c.triage.AffectedJob()
		return ref
	}
	j, _ := c.selectedJob()
	return j.Ref
}

func (c controls) sampleJob() { jobs.Sample(c, c.jobToSample()) }

func (c controls) addNode() {
	n, _ := c.selectedNode()
	c.nodes.Add(n)
}

// runCommand prompts for a command to run on the selected node. In Triage it suggests the selected finding's command,
// and runs it on all of the finding's nodes.
func (c controls) runCommand() {
	if c.inTriage() {
		names, command := c.triage.AdvisedCommand()
		nodes.Exec(c, names, command)
		return
	}
	n, _ := c.selectedNode()
	nodes.Exec(c, []string{n.Name}, "")
}

func (c controls) editTable() {
	c.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		return coordinator.EditTable(ctx)
	}, "an edit of the table applies within 2 s")
}

// editFilter opens a prompt that filters the focused list as the user types.
func (c controls) editFilter() {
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
func (c controls) clearOneThing() {
	if c.top().Scope().Overlaps(keymap.Lists) && c.jobs.ClearMarks() {
		return
	}
	if list, ok := c.top().(screen.Filterer); ok && *list.Filter() != "" {
		*list.Filter() = ""
		return
	}
	screen.ClearStatus(c)
}

func (c controls) sampleCommand() string { return "triage " + c.jobToSample().String() }

// onTop returns a binding's Do function that calls a method of the top screen, if that screen is an S.
func onTop[S screen.Screen](c controls, method func(S)) func() {
	return func() {
		if s, ok := c.top().(S); ok {
			method(s)
		}
	}
}
