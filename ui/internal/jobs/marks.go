package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// ToggleMark marks the selected job or unmarks it, and selects the next.
func (l *List) ToggleMark(j clientapi.Job) {
	if l.marked[j.Ref.Job] {
		delete(l.marked, j.Ref.Job)
	} else {
		l.marked[j.Ref.Job] = true
	}
	l.cursor.Select(j.Ref.Job)
	l.cursor.Move(+1)
}

// MarkListed marks every job that matches the filter. If they are all marked already, it unmarks them.
func (l *List) MarkListed() {
	l.sync()
	unmark := !slices.ContainsFunc(l.ids, func(id job.ID) bool { return !l.marked[id] })
	for _, id := range l.ids {
		if l.marked[id] = true; unmark {
			delete(l.marked, id)
		}
	}
}

// ClearMarks reports whether any job was marked.
func (l *List) ClearMarks() bool {
	had := l.HasMarks()
	clear(l.marked)
	return had
}

// HasMarks reports whether any job is marked, even one that the filter hides.
func (l *List) HasMarks() bool { return len(l.marked) > 0 }

// Marked returns the marked jobs that meet a requirement, oldest first.
func (l *List) Marked(requirement Requirement) (jobs []clientapi.Job) {
	for _, id := range slices.Sorted(maps.Keys(l.marked)) {
		if j := l.host.Swarm().Job(id); j != nil && requirement(*j) == "" {
			jobs = append(jobs, *j)
		}
	}
	return jobs
}

// AnyMarked is like Marked, but only says whether there are some.
func (l *List) AnyMarked(requirement Requirement) bool {
	for id := range l.marked {
		if j := l.host.Swarm().Job(id); j != nil && requirement(*j) == "" {
			return true
		}
	}
	return false
}

// CancelMarked asks for confirmation, and then cancels the marked jobs that have not ended.
func (l *List) CancelMarked() {
	jobs := l.Marked(MustBeActive)
	dialog.Confirm(l.host, "Cancel "+text.Count(len(jobs), "job")+"?", func() {
		l.applyTo(jobs, "cancelled", func(ctx context.Context, coordinator *client.Client, ref job.Ref) error {
			_, err := client.Ask(ctx, coordinator, clientapi.Cancel, []job.Ref{ref})
			return err
		})
	}, l.describeMarked(jobs, "ended already")+warnOfDescendants(l.host, jobs...))
}

// RetryMarked asks for confirmation, and then runs the marked jobs that have ended again.
func (l *List) RetryMarked() {
	jobs := l.Marked(MustHaveEnded)
	dialog.Confirm(l.host, "Run "+text.Count(len(jobs), "job")+" again?", func() {
		l.applyTo(jobs, "retried", func(ctx context.Context, coordinator *client.Client, ref job.Ref) error {
			_, err := coordinator.Retry(ctx, clientapi.Amendment{Ref: ref})
			return err
		})
	}, l.describeMarked(jobs, "not ended yet"))
}

// ToggleHoldMarked holds the marked jobs that wait. If they are all held, it releases them.
func (l *List) ToggleHoldMarked() {
	jobs, hold, outcome := l.Marked(MustBeQueued), true, "held"
	if AllHeld(jobs) {
		hold, outcome = false, "released"
	}
	l.applyTo(jobs, outcome, func(ctx context.Context, coordinator *client.Client, ref job.Ref) error {
		_, err := coordinator.Hold(ctx, ref, hold)
		return err
	})
}

// AllHeld reports whether none of the jobs lacks a hold.
func AllHeld(jobs []clientapi.Job) bool {
	return !slices.ContainsFunc(jobs, func(j clientapi.Job) bool { return !j.Held })
}

// describeMarked names the jobs that an action applies to. why says why it leaves out the other marked ones.
func (l *List) describeMarked(jobs []clientapi.Job, why string) string {
	var names []string
	for _, j := range jobs {
		names = append(names, j.Ref.String()+" ("+text.Clip(j.Name, 20)+")")
	}
	skipped := len(l.marked) - len(jobs)
	return text.List(names, 6) + "." + draw.When(skipped > 0, " Left out: "+text.Count(skipped, "marked job")+", "+why+".")
}

// applyTo applies an action to each job in turn. The jobs for which it fails stay marked.
func (l *List) applyTo(jobs []clientapi.Job, outcome string, action func(context.Context, *client.Client, job.Ref) error) {
	clear(l.marked)
	l.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		var failed []job.ID
		var lastErr error
		for _, j := range jobs {
			if err := action(ctx, coordinator, j.Ref); err != nil {
				failed, lastErr = append(failed, j.Ref.Job), err
			}
		}
		return func() {
			words := outcome + " " + text.Count(len(jobs)-len(failed), "job")
			if lastErr == nil {
				screen.Say(l.host, style.Plain, words)
				return
			}
			for _, id := range failed {
				l.marked[id] = true
			}
			screen.Fail(l.host, fmt.Errorf("%s, but not the %d still marked: %w", words, len(failed), lastErr))
		}
	})
}
