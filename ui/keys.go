package ui

import (
	"strconv"

	"hecate/ui/internal/dialog"
	"hecate/ui/internal/files"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/logview"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/submit"
)

// keyTable lists every key. It drives dispatch, the footer, the help and docs/keys.md, which `go test ./ui -update`
// regenerates.
func (c *console) keyTable() keymap.Table {
	return keymap.Table{
		{Title: "Findings", Bindings: c.findingKeys()},
		{Title: "Jobs", Bindings: c.jobKeys()},
		{Title: "An array's tasks", Bindings: c.taskKeys()},
		{Title: "Nodes", Bindings: c.nodeKeys()},
		{Title: "Capacity", Bindings: c.capacityKeys()},
		{Title: "A log", Bindings: c.logKeys()},
		{Title: "Shells and ports", Bindings: c.shellKeys()},
		{Title: "Forms and questions", Bindings: c.formKeys()},
		{Title: "Getting around", Bindings: append(c.viewKeys(), c.generalKeys()...)},
	}
}

func keys(names ...string) []string { return names }

func (c *console) findingKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.Triage, Help: "show the whole finding",
			Disabled: c.triage.RequireFinding, Do: c.triage.OpenFinding,
		},
		{
			Keys: keys("a"), Scope: keymap.Triage, Hint: "ack", Help: "acknowledge the finding, or undo that",
			Mutates: true, Disabled: c.triage.RequireOpenFinding, Do: c.triage.ToggleAcknowledged,
		},
		{
			Keys: keys("z"), Scope: keymap.Triage, Hint: "silence", Help: "silence the finding for a time, or undo that",
			Mutates: true, Disabled: c.triage.RequireOpenFinding, Do: c.triage.ToggleSilence,
		},
		{
			Keys: keys("y"), Scope: keymap.Triage, Hint: "copy", Help: "copy an incident summary, as plain text",
			Do: c.triage.CopyIncident,
		},
		{
			Keys: keys("t"), Scope: keymap.Triage, Hint: "timeline",
			Help: "switch the timeline: 6 hours, a day, a week, or off",
			Do:   c.triage.NextSpan,
		},
		{
			Keys: keys("u"), Scope: keymap.Triage, Help: "show what could not be checked, and why",
			Do: c.triage.OpenUnchecked,
		},
	}
}

func (c *console) jobKeys() []keymap.Binding {
	const listOrPage = keymap.JobList | keymap.JobPage
	const jobOrTask = listOrPage | keymap.TaskPage | keymap.Log
	return []keymap.Binding{
		{Keys: keys("s"), Scope: keymap.Lists, Hint: "submit", Help: "submit a job", Mutates: true, Do: c.openForm},
		{
			Keys: keys("enter"), Scope: keymap.JobList | keymap.TaskPage | keymap.Log, Hint: "details",
			Help:     "show a job's details and every node's verdict, or an array's tasks",
			Disabled: c.needJob(nil), Do: c.onJob(jobs.OpenDetails),
		},
		{
			Keys: keys("l"), Scope: keymap.Lists | keymap.JobPage | keymap.TaskPage, Hint: "log", Help: "show the job's log",
			Disabled: c.needJob(nil), Do: c.withJob(c.openLog),
		},
		{
			Keys: keys("a"), Scope: jobOrTask, Hint: "attach", Help: "attach to the job, if it runs in tmux; Ctrl-] detaches",
			Mutates: true, Disabled: c.needJob(jobs.MustHaveTerminal), Do: c.onJob(jobs.Attach),
		},
		{
			Keys: keys("x"), Scope: jobOrTask, Hint: "cancel", Help: "cancel the job (asks)",
			Mutates: true, Disabled: c.needJob(jobs.MustBeActive), Do: c.onJob(jobs.Cancel),
		},
		{
			Keys: keys("R"), Scope: jobOrTask, Hint: "retry", Help: "run the job again",
			Mutates: true, Disabled: c.needJob(jobs.MustHaveEnded), Do: c.withJob(c.jobs.Retry),
		},
		{
			Keys: keys("T"), Scope: jobOrTask | keymap.Triage, Hint: "sample",
			Help:     "sample the job to see where its time goes",
			Disabled: c.needJobToSample, Do: c.sampleJob,
		},
		{
			Keys: keys("F"), Scope: listOrPage,
			Help:    "fetch the job's files into this directory, or deliver its waiting results (asks)",
			Mutates: true, Disabled: c.needJob(nil), Do: c.onJob(files.Fetch),
		},
		{
			Keys: keys("C"), Scope: listOrPage, Help: "delete the job's files and logs from its nodes (asks)",
			Mutates: true, Disabled: c.needJob(jobs.MustHaveEnded), Do: c.onJob(files.CleanJob),
		},
		{
			Keys: keys("+", "="), Scope: listOrPage, Hint: "sooner", Help: "raise the job's priority",
			Mutates: true, Disabled: c.needJob(jobs.MustBeQueued), Do: c.withJob(c.jobs.RaisePriority),
		},
		{
			Keys: keys("-"), Scope: listOrPage, Help: "lower the job's priority",
			Mutates: true, Disabled: c.needJob(jobs.MustBeQueued), Do: c.withJob(c.jobs.LowerPriority),
		},
		{
			Keys: keys("H"), Scope: listOrPage, Help: "hold the job, or release it",
			Mutates: true, Disabled: c.needJob(jobs.MustBeQueued), Do: c.onJob(jobs.ToggleHold),
		},
		{Keys: keys("o"), Scope: keymap.JobList, Hint: "order", Help: "change the order of the list", Do: c.jobs.NextOrder},
	}
}

func (c *console) shellKeys() []keymap.Binding {
	const jobOrTask = keymap.JobList | keymap.JobPage | keymap.TaskPage | keymap.Log
	return []keymap.Binding{
		{
			Keys: keys("n"), Scope: keymap.Lists | keymap.NodePage, Hint: "new shell",
			Help: "open a shell as a job (asks for its flags)", Mutates: true, Do: c.askForShell,
		},
		{
			Keys: keys("S"), Scope: jobOrTask, Hint: "shell", Help: "open a shell in the job's directory and environment",
			Mutates: true, Disabled: c.needJob(jobs.MustBeReachable), Do: c.onJob(jobs.Enter),
		},
		{
			Keys: keys("p"), Scope: jobOrTask, Hint: "port", Help: "forward the job's port to this machine, or stop that",
			Mutates: true, Disabled: c.needJob(jobs.MustBeReachable), Do: c.onJob(c.jobs.Forwards.Toggle),
		},
	}
}

func (c *console) taskKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("i"), Scope: keymap.TaskPage, Hint: "array", Help: "show the array's details",
			Do: onTop(c, (*jobs.TaskPage).OpenArray),
		},
		{
			Keys: keys("f"), Scope: keymap.TaskPage, Hint: "which",
			Help: "show all, unsuccessful or running tasks",
			Do:   onTop(c, (*jobs.TaskPage).NextFilter),
		},
		{
			Keys: keys("o"), Scope: keymap.TaskPage, Hint: "best first",
			Help: "sort by the next metric, best first", Do: onTop(c, (*jobs.TaskPage).NextOrder),
		},
		{
			Keys: keys("O"), Scope: keymap.TaskPage, Help: "reverse the order",
			Do: onTop(c, (*jobs.TaskPage).ReverseOrder),
		},
		{
			Keys: keys("m"), Scope: keymap.TaskPage, Help: "name the JSON file that has each task's metrics",
			Do: onTop(c, (*jobs.TaskPage).AskForMetrics),
		},
	}
}

func (c *console) nodeKeys() []keymap.Binding {
	const listOrPage = keymap.NodeList | keymap.NodePage
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.NodeList, Hint: "details", Help: "show the node's whole profile and load",
			Disabled: c.needNode(nil), Do: c.onNode(nodes.OpenPage),
		},
		{
			Keys: keys("a"), Scope: listOrPage, Hint: "add", Help: "add the selected machine, or ask for another",
			Mutates: true, Do: c.addNode,
		},
		{
			Keys: keys("L"), Scope: listOrPage | keymap.Triage, Hint: "login",
			Help:    "log in to a node that prompts for a login",
			Mutates: true, Disabled: c.needNode(nodes.MustNeedLogin), Do: c.onNode(nodes.Login),
		},
		{
			Keys: keys("D"), Scope: listOrPage | keymap.Swarm | keymap.Triage, Hint: "drain",
			Help:    "drain or resume the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.ToggleDrain),
		},
		{
			Keys: keys("Z"), Scope: listOrPage | keymap.Swarm | keymap.Triage, Help: "start or stop the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.TogglePower),
		},
		{
			Keys: keys("S"), Scope: listOrPage | keymap.Triage, Hint: "shell", Help: "open a shell on the node",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.Shell),
		},
		{
			Keys: keys("!"), Scope: listOrPage | keymap.Triage, Hint: "run",
			Help:    "run a command on the node; in Triage, the finding's advised command",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.runCommand,
		},
		{
			Keys: keys("P"), Scope: listOrPage, Help: "profile the node again",
			Mutates: true, Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(nodes.Reprofile),
		},
		{
			Keys: keys("w"), Scope: listOrPage, Hint: "who",
			Help: "show who has what: all users' holds, bookings and usage",
			Do:   func() { nodes.OpenWho(c) },
		},
		{
			Keys: keys("U"), Scope: listOrPage | keymap.Triage, Help: "show hecate's disk use on the node, by job",
			Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(files.OpenDiskUse),
		},
		{
			Keys: keys("C"), Scope: listOrPage | keymap.Triage, Help: "delete the node's caches and fetched results (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(files.CleanNode),
		},
		{
			Keys: keys("X"), Scope: listOrPage, Help: "remove the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.Remove),
		},
	}
}

func (c *console) capacityKeys() []keymap.Binding {
	whatIf := func(loadPercent, nodes int) func() {
		return func() { c.capacity.AdjustWhatIf(loadPercent, nodes) }
	}
	return []keymap.Binding{
		{
			Keys: keys("w"), Scope: keymap.Capacity, Hint: "window", Help: "switch to the next time window",
			Do: c.capacity.NextWindow,
		},
		{
			Keys: keys("+", "="), Scope: keymap.Capacity, Hint: "more load", Help: "what if: 10% more load",
			Disabled: c.capacity.RequireModel, Do: whatIf(+10, 0),
		},
		{
			Keys: keys("-"), Scope: keymap.Capacity, Hint: "less", Help: "what if: 10% less load",
			Disabled: c.capacity.RequireModel, Do: whatIf(-10, 0),
		},
		{
			Keys: keys("]"), Scope: keymap.Capacity, Hint: "add node", Help: "what if: one more node, of median size",
			Disabled: c.capacity.RequireModel, Do: whatIf(0, +1),
		},
		{
			Keys: keys("["), Scope: keymap.Capacity, Hint: "lose one", Help: "what if: one node fewer, the largest first",
			Disabled: c.capacity.RequireModel, Do: whatIf(0, -1),
		},
		{Keys: keys("esc"), Scope: keymap.Capacity, Help: "clear the what-if changes", Do: c.capacity.ClearWhatIf},
		{
			Keys: keys("enter"), Scope: keymap.Capacity, Hint: "details", Help: "show all of a type's figures and plots",
			Disabled: c.capacity.RequireData, Do: c.capacity.OpenDetails,
		},
		{
			Keys: keys("L"), Scope: keymap.Capacity, Hint: "load test", Help: "show the current or last load test",
			Disabled: c.capacity.RequireLoadTest, Do: c.capacity.OpenLoadTest,
		},
	}
}

func (c *console) logKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("/"), Scope: keymap.Log, Hint: "search",
			Help: "search the whole log: up from the end, or down from where it is paused",
			Do:   onTop(c, (*logview.View).Search),
		},
		{Keys: keys("n"), Scope: keymap.Log, Help: "go to the match below", Do: onTop(c, (*logview.View).MatchBelow)},
		{Keys: keys("N"), Scope: keymap.Log, Help: "go to the match above", Do: onTop(c, (*logview.View).MatchAbove)},
		{
			Keys: keys("tab"), Scope: keymap.Log, Help: "show the output of the job's next node",
			Do: onTop(c, (*logview.View).NextPart),
		},
		{
			Keys: keys("w"), Scope: keymap.Log, Hint: "wrap", Help: "wrap long lines, or cut them",
			Do: onTop(c, (*logview.View).ToggleWrap),
		},
	}
}

func (c *console) formKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.Form, Hint: "submit", Help: "submit the job",
			Do: onTop(c, (*submit.Form).Submit),
		},
		{
			Keys: keys("tab"), Scope: keymap.Form, Hint: "next field", Help: "accept the completion and go to the next field",
			Do: onTop(c, (*submit.Form).NextField),
		},
		{
			Keys: keys("shift+tab"), Scope: keymap.Form, Help: "go to the previous field",
			Do: onTop(c, (*submit.Form).PreviousField),
		},
		{
			Keys: keys("up"), Scope: keymap.Form, Hint: "earlier",
			Help: "show an earlier command, or the field's previous choice",
			Do:   onTop(c, (*submit.Form).PreviousChoice),
		},
		{
			Keys: keys("down"), Scope: keymap.Form, Help: "show a later command, or the field's next choice",
			Do: onTop(c, (*submit.Form).NextChoice),
		},
		{
			Keys: keys("enter"), Scope: keymap.Prompt, Hint: "done", Help: "accept what is typed",
			Do: onTop(c, (*dialog.Prompt).Accept),
		},
		{
			Keys: keys("y", "Y"), Scope: keymap.Question, Hint: "yes", Help: "answer yes",
			Do: onTop(c, (*dialog.Question).Yes),
		},
		{Keys: keys("n", "N", "enter", "q"), Scope: keymap.Question, Hint: "no", Help: "answer no", Do: c.back},
	}
}

// viewKeys gives each view a number key.
func (c *console) viewKeys() (bindings []keymap.Binding) {
	for i, view := range Views() {
		bindings = append(bindings, keymap.Binding{
			Keys: keys(strconv.Itoa(i + 1)), Scope: keymap.Browsing, Help: "the " + view.title() + " view",
			Do: func() { c.switchView(view) },
		})
	}
	return bindings
}

func (c *console) generalKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("tab", "shift+tab"), Scope: keymap.Swarm, Hint: "pane", Help: "switch between nodes and jobs",
			Do: c.swarm.SwitchFocus,
		},
		{Keys: keys("j", "down"), Scope: keymap.Browsing, Help: "move down", Do: func() { c.scroll(+1) }},
		{Keys: keys("k", "up"), Scope: keymap.Browsing, Help: "move up", Do: func() { c.scroll(-1) }},
		{Keys: keys("pgdown", " "), Scope: keymap.Browsing, Help: "a page down", Do: func() { c.scroll(c.pageRows()) }},
		{Keys: keys("pgup"), Scope: keymap.Browsing, Help: "a page up", Do: func() { c.scroll(-c.pageRows()) }},
		{Keys: keys("g", "home"), Scope: keymap.Browsing, Help: "go to the top", Do: func() { c.scroll(screen.ToTop) }},
		{
			Keys: keys("G", "end"), Scope: keymap.Browsing, Help: "go to the end; in a log, follow it",
			Do: func() { c.scroll(screen.ToEnd) },
		},
		{Keys: keys("/"), Scope: keymap.Lists | keymap.Triage, Hint: "filter", Help: "filter the list", Do: c.editFilter},
		{
			Keys: keys("esc"), Scope: keymap.Pages | keymap.Typing | keymap.Question, Hint: "back", Help: "go back one step",
			Do: c.back,
		},
		{
			Keys: keys("esc"), Scope: keymap.Lists | keymap.Triage, Help: "clear the filter, or the last message",
			Do: c.clearFilterOrStatus,
		},
		{
			Keys: keys("E"), Scope: keymap.Browsing, Help: "edit the routing table with $EDITOR",
			Mutates: true, Do: c.editTable,
		},
		{Keys: keys("ctrl+l"), Scope: keymap.Browsing, Help: "redraw the screen", Do: c.terminal.Reset},
		{Keys: keys("ctrl+c"), Scope: keymap.Typing | keymap.Question, Do: c.back},
		{Keys: keys("?"), Scope: keymap.Browsing &^ keymap.Help, Hint: "help", Help: "this help", Do: c.openHelp},
		{Keys: keys("?"), Scope: keymap.Help, Do: c.back},
		{Keys: keys("q", "ctrl+c"), Scope: keymap.Browsing, Hint: "quit", Help: "quit; jobs keep running", Do: c.quit},
	}
}
