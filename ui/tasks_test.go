package ui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

func TestAListOfTasksThatLagsNeverContradictsItsHeading(t *testing.T) {
	c := studio(t, 0)
	array := clientapi.Job{Ref: job.Ref{Job: 90, Task: job.Whole}, State: job.Running, Tasks: &clientapi.Tasks{Size: 2, Ended: 1, Counts: map[job.State]int64{job.Failed: 1, job.Queued: 1}}}
	page := &taskPage{console: c, array: array}
	c.open(page)
	fetched := func(states ...job.State) {
		tasks := map[job.Task]clientapi.Job{}
		for i, state := range states {
			tasks[job.Task(i)] = clientapi.Job{Ref: job.Ref{Job: 90, Task: job.Task(i)}, State: state}
		}
		page.list(tasks)
	}
	expect := func(want, unwanted string) {
		t.Helper()
		if screen := ansi.Strip(c.at(80, 12)); !strings.Contains(screen, want) || strings.Contains(screen, unwanted) {
			t.Errorf("want %q and no %q in\n%s", want, unwanted, screen)
		}
	}
	fetched(job.Failed, job.Queued)
	expect("90_1", "No task is")
	c.hit("f")
	expect("90_0", "90_1")
	fetched() // from before the task failed
	expect("unsuccessful", "No task is")
	c.hit("f")
	fetched(job.Failed) // asked for before the key
	expect("No task is running", "90_0")
}
