package ui

import (
	"hecate/ui/internal/files"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/logview"
)

func (c controls) jobKeys() []keymap.Binding {
	const listOrPage = keymap.JobList | keymap.JobPage
	const jobOrTask = listOrPage | keymap.TaskPage | keymap.Log
	return []keymap.Binding{
		{
			Keys: keys("s"), Scope: keymap.Lists | keymap.GPUs, Hint: "submit", Help: "submit a job",
			Mutates: true, Do: c.openForm,
			Names: "run", Command: command("submit -- CMD"),
		},
		{
			Keys: keys("enter"), Scope: keymap.JobList | keymap.TaskPage | keymap.Log, Hint: "details",
			Help:     "show a job's details and every node's verdict, or an array's tasks",
			Disabled: c.needJob(nil), Do: c.onJob(jobs.OpenDetails),
			On: keymap.OnJob, Names: "why", Command: c.jobCommand("show {}"),
		},
		{
			Keys: keys("l"), Scope: keymap.Lists | keymap.JobPage | keymap.TaskPage | keymap.GPUs, Hint: "log",
			Help:     "show the job's log",
			Disabled: c.needJob(nil), Do: c.withJob(c.openLog),
			On: keymap.OnJob, Names: "logs output", Command: c.jobCommand("logs -f {}"),
		},
		{
			Keys: keys("a"), Scope: jobOrTask, Hint: "attach", Help: "attach to the job, if it runs in tmux; Ctrl-] detaches",
			Mutates: true, Disabled: c.needJob(jobs.MustHaveTerminal), Do: c.onJob(jobs.Attach),
			On: keymap.OnJob, Command: c.jobCommand("attach {}"),
		},
		c.onSeveral(
			keymap.Binding{
				Keys: keys("x"), Scope: jobOrTask, Hint: "cancel", Names: "kill stop",
				Help: "cancel the job, or the marked jobs (asks)",
			},
			jobs.MustBeActive, c.onJob(jobs.Cancel), c.jobs.CancelMarked, cancelCommand),
		c.onSeveral(
			keymap.Binding{Keys: keys("R"), Scope: jobOrTask, Hint: "retry", Help: "run the job again, or the marked jobs"},
			jobs.MustHaveEnded, c.withJob(c.jobs.Retry), c.jobs.RetryMarked, retryCommand),
		{
			Keys: keys("m"), Scope: keymap.JobList, Hint: "mark", Help: "mark the job for x, R or H, or unmark it",
			Disabled: c.needJob(nil), Do: c.withJob(c.jobs.ToggleMark),
		},
		{
			Keys: keys("*"), Scope: keymap.JobList, Help: "mark every job that matches the filter, or unmark them",
			Disabled: c.needJob(nil), Do: c.jobs.MarkListed,
		},
		{
			Keys: keys("T"), Scope: jobOrTask | keymap.Triage, Hint: "sample",
			Help:     "sample the job to see where its time goes",
			Disabled: c.needJobToSample, Do: c.sampleJob,
			On: keymap.OnJob, Command: c.sampleCommand,
		},
		{
			Keys: keys("F"), Scope: listOrPage,
			Help:    "fetch the job's files into this directory, or deliver its waiting results (asks)",
			Mutates: true, Disabled: c.needJob(nil), Do: c.onJob(files.Fetch),
			On: keymap.OnJob, Names: "get", Command: c.jobCommand("get {}"),
		},
		{
			Keys: keys("C"), Scope: listOrPage, Help: "delete the job's files and logs from its nodes (asks)",
			Mutates: true, Disabled: c.needJob(jobs.MustHaveEnded), Do: c.onJob(files.CleanJob),
			On: keymap.OnJob, Names: "clean", Command: c.jobCommand("clean --job {}"),
		},
	}
}

// queueKeys change a job's place in the queue, and how the jobs are listed.
func (c controls) queueKeys() []keymap.Binding {
	const listOrPage = keymap.JobList | keymap.JobPage
	return []keymap.Binding{
		{
			Keys: keys("+", "="), Scope: listOrPage, Hint: "sooner", Help: "raise the job's priority",
			Mutates: true, Disabled: c.needJob(jobs.MustBeQueued), Do: c.withJob(c.jobs.RaisePriority),
			On: keymap.OnJob, Command: c.priorityCommand(+1),
		},
		{
			Keys: keys("-"), Scope: listOrPage, Help: "lower the job's priority",
			Mutates: true, Disabled: c.needJob(jobs.MustBeQueued), Do: c.withJob(c.jobs.LowerPriority),
			On: keymap.OnJob, Command: c.priorityCommand(-1),
		},
		c.onSeveral(
			keymap.Binding{
				Keys: keys("H"), Scope: listOrPage, Sides: c.holdSides(),
				Help: "hold or release the job, or the marked jobs",
			},
			jobs.MustBeQueued, c.onJob(jobs.ToggleHold), c.jobs.ToggleHoldMarked, holdCommand),
		{Keys: keys("v"), Scope: keymap.Jobs, Help: "hide the pane under the list, or show it", Do: c.jobsView.TogglePane},
		{Keys: keys("o"), Scope: keymap.JobList, Hint: "order", Help: "change the order of the list", Do: c.jobs.NextOrder},
	}
}

func (c controls) shellKeys() []keymap.Binding {
	const jobOrTask = keymap.JobList | keymap.JobPage | keymap.TaskPage | keymap.Log
	return []keymap.Binding{
		{
			Keys: keys("n"), Scope: keymap.Lists | keymap.NodePage | keymap.GPUs, Hint: "new shell",
			Help: "open a shell as a job (asks for its flags)", Mutates: true, Do: c.askForShell,
			Command: func() string { return "shell " + c.shellFlags() },
		},
		{
			Keys: keys("S"), Scope: jobOrTask, Hint: "shell", Help: "open a shell in the job's directory and environment",
			Mutates: true, Disabled: c.needJob(jobs.MustBeReachable), Do: c.onJob(jobs.Enter),
			On: keymap.OnJob, Command: c.jobCommand("shell {}"),
		},
		{
			Keys: keys("p"), Scope: jobOrTask, Hint: "port", Help: "forward the job's port to this machine, or stop that",
			Mutates: true, Disabled: c.needJob(jobs.MustBeReachable), Do: c.onJob(c.jobs.Forwards.Toggle),
			On: keymap.OnJob, Sides: c.forwardSides(), Command: c.jobCommand("forward {}"),
		},
	}
}

func (c controls) taskKeys() []keymap.Binding {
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

func (c controls) logKeys() []keymap.Binding {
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
