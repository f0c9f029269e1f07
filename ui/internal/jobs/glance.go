package jobs

import (
	"context"
	"time"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/logbuf"
	"hecate/ui/internal/style"
)

const (
	// glanceBytes is how much of a log's end the pane reads. It reads that again each time, so that a job which prints
	// without pause costs no more than a quiet one.
	glanceBytes = 8 << 10
	// glanceTimeout keeps a node that has just gone silent from holding up the pane.
	glanceTimeout = 3 * time.Second
)

// Glance is what the pane shows of one job, beyond its row.
type Glance struct {
	Ref      job.Ref
	Detail   *clientapi.JobDetail
	Activity clientapi.JobActivity
	// Log holds the last lines of LogOf, which is the job or its task that has run longest. They are safe to draw.
	Log   []string
	LogOf job.Ref

	err error
}

// hasOutput reports whether a job can have written anything.
func hasOutput(j clientapi.Job) bool {
	ranTasks := j.Tasks != nil && j.Node != ""
	return j.State == job.Running || j.Travel != nil || j.ExitCode != nil || ranTasks || j.State == job.Queued && j.Attempt > 1
}

// fetchGlance asks about a job. It asks for the details only if detail is nil.
func fetchGlance(ctx context.Context, coordinator *client.Client, j clientapi.Job, detail *clientapi.JobDetail) Glance {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	g := Glance{Ref: j.Ref, Detail: detail}
	if detail == nil {
		fetched, err := client.Ask(ctx, coordinator, clientapi.Show, j.Ref)
		if err != nil {
			return Glance{Ref: j.Ref, err: err}
		}
		g.Detail = &fetched
	}
	if j.State == job.Running {
		// This fails while the job is between attempts or tasks, and then there is nothing to plot.
		g.Activity, _ = client.Ask(ctx, coordinator, clientapi.Activity, j.Ref)
	}
	if g.LogOf = g.Activity.Key.Ref; j.Tasks == nil && hasOutput(j) {
		g.LogOf = j.Ref
	}
	if g.LogOf.Job != 0 {
		g.Log = lastLines(ctx, coordinator, g.LogOf)
	}
	return g
}

// lastLines returns the end of a log. Its last line is any reason why that is incomplete.
func lastLines(ctx context.Context, coordinator *client.Client, ref job.Ref) (lines []string) {
	var buffer logbuf.Buffer
	request := clientapi.LogRequest{Ref: ref, Offset: -glanceBytes, Limit: 2 * glanceBytes}
	err := coordinator.Log(ctx, request, func(part clientapi.LogPart) error {
		if part.Notice != "" {
			buffer.Note(style.Unusual.Render("hecate: " + text.Clean(part.Notice)))
		}
		for _, chunk := range part.Chunks {
			buffer.SkipTo(chunk.Offset)
			buffer.Write(chunk.Data)
		}
		return nil
	})
	if ctx.Err() != nil {
		buffer.Note(style.Unusual.Render("hecate: its node does not answer"))
	} else if err != nil {
		buffer.Note(style.Bad.Render("hecate: " + text.Clean(err.Error())))
	}
	for i := range buffer.Len() {
		lines = append(lines, buffer.Line(i))
	}
	return lines
}
