package jobs

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/widget"
)

func TestStaleTaskListNeverContradictsItsHeading(t *testing.T) {
	tasks := &clientapi.Tasks{Size: 2, Ended: 1, Counts: map[job.State]int64{job.Failed: 1, job.Queued: 1}}
	page := &TaskPage{array: clientapi.Job{Ref: job.ID(90).Ref(), State: job.Running, Tasks: tasks}}
	receive := func(states ...job.State) {
		fetched := map[job.Task]clientapi.Job{}
		for i, state := range states {
			fetched[job.Task(i)] = clientapi.Job{Ref: job.Ref{Job: 90, Task: job.Task(i)}, State: state}
		}
		page.setTasks(fetched)
	}
	expect := func(want, unwanted string) {
		t.Helper()
		screen := ansi.Strip(strings.Join(page.Draw(widget.Canvas{Glyphs: draw.Unicode}, 80, 10), "\n"))
		if !strings.Contains(screen, want) || strings.Contains(screen, unwanted) {
			t.Errorf("want %q and no %q in\n%s", want, unwanted, screen)
		}
	}
	receive(job.Failed, job.Queued)
	expect("90_1", "No task is")
	page.NextFilter()
	expect("90_0", "90_1")
	receive() // an answer from before the task failed
	expect("unsuccessful", "No task is")
	page.NextFilter()
	receive(job.Failed) // an answer for the previous filter
	expect("No task is running", "90_0")
}
