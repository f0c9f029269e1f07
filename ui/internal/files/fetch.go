// Package files holds the actions on files that are kept on nodes: fetching them, deleting them and showing the disk
// space that they take.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// Fetch asks for confirmation, and then delivers a job's waiting results or fetches its files into the working
// directory. If the job has had several attempts, Fetch first asks which one.
func Fetch(h screen.Host, j clientapi.Job) {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	request := clientapi.GetRequest{Job: j.Ref.Job, Dir: dir, Finish: j.ResultsWaiting}
	confirm := func(question, destination string) {
		effect := "They go into " + destination + ". No file of yours is overwritten."
		dialog.Confirm(h, question, func() { transfer(h, request) }, effect)
	}
	id := j.Ref.Job.String()
	switch {
	case j.ResultsWaiting:
		confirm("Deliver the results of job "+id+"?", "its submit directory or, if that is gone, into "+dir)
	case j.Attempt > 1 && j.Ref.Task == job.Whole:
		askAttempt(h, j, func(attempt int) {
			request.Attempt = attempt
			confirm(fmt.Sprintf("Fetch the files of attempt %d of job %s?", attempt, id), dir)
		})
	default:
		confirm("Fetch the files of job "+id+"?", dir)
	}
}

// askAttempt prompts for one of a job's attempts. The default is the latest.
func askAttempt(h screen.Host, j clientapi.Job, then func(attempt int)) {
	latest := strconv.Itoa(j.Attempt)
	dialog.OpenPrompt(h, dialog.PromptOptions{
		Label:       "fetch the files of which attempt (1 to " + latest + ")",
		Placeholder: latest,
		OnAccept: func(typed string) {
			answer := cmp.Or(strings.TrimSpace(typed), latest)
			attempt, err := strconv.Atoi(answer)
			if err != nil || attempt < 1 || attempt > j.Attempt {
				screen.Fail(h, fmt.Errorf("job %s has no attempt %q", j.Ref, answer))
				return
			}
			then(attempt)
		},
	})
}

// transfer runs the request, and shows its progress and then a summary.
func transfer(h screen.Host, request clientapi.GetRequest) {
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		var (
			count  int
			notes  []string
			failed bool
		)
		err := coordinator.Get(ctx, request, func(event clientapi.Fetching) {
			switch {
			case event.Transfer != nil:
				h.Post(func() { screen.Say(h, style.Plain, "fetching: "+event.Transfer.String()) })
			case event.Note != "":
				notes = append(notes, event.Note)
				failed = failed || event.Failed
			default:
				count++
			}
		})
		summary := strings.Join(append([]string{"fetched " + text.Count(count, "file")}, notes...), "; ")
		if err == nil && failed {
			err = errors.New(summary)
		}
		return func() { screen.Report(h, err, summary) }
	})
}
