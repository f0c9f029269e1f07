package jobs

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// Requirement is a precondition of an action. It returns the reason why the job does not meet it, or "".
type Requirement func(clientapi.Job) string

// label names a job in a message: "job 12".
func label(j clientapi.Job) string { return "job " + j.Ref.String() }

// MustBeActive requires a job that has not ended.
func MustBeActive(j clientapi.Job) string {
	return draw.When(j.State.Ended(), label(j)+" has already ended")
}

// MustHaveEnded requires a job that has ended.
func MustHaveEnded(j clientapi.Job) string {
	return draw.When(!j.State.Ended(), label(j)+" is still "+string(j.State))
}

// MustBeRunning requires a running job.
func MustBeRunning(j clientapi.Job) string {
	return draw.When(j.State != job.Running, label(j)+" is not running")
}

// MustBeQueued requires a queued job, or an array that has not ended and so may still have queued tasks.
func MustBeQueued(j clientapi.Job) string {
	queued := j.State == job.Queued || j.Tasks != nil && !j.State.Ended()
	return draw.When(!queued, label(j)+" is not queued")
}

// MustHaveTerminal requires a job that is running in tmux.
func MustHaveTerminal(j clientapi.Job) string {
	switch {
	case j.Executor == route.Slurm:
		return label(j) + " is a Slurm batch job, and those have no terminal; l shows its log"
	case j.State != job.Running: // the same key adds a node, which may be what the user meant
		return label(j) + " is not running; to add a node, tab goes to the nodes"
	case j.Executor != route.Tmux:
		return label(j) + " has no terminal, as it does not run in tmux; l shows its log"
	}
	return ""
}

// Attach hands the terminal to a job's tmux session.
func Attach(h screen.Host, j clientapi.Job) {
	h.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		return coordinator.Attach(ctx, j.Ref)
	}, "back from "+label(j))
}

// Cancel asks for confirmation, and then cancels a job.
func Cancel(h screen.Host, j clientapi.Job) {
	state := j.Name + " is " + string(j.State) + draw.When(j.Node != "", " on "+j.Where())
	state += draw.When(j.State == job.Queued && j.Reason != "", ": "+text.Clip(j.Reason, 120)) + "."
	dialog.Confirm(h, "Cancel "+label(j)+"?", func() {
		screen.Act(h, clientapi.Cancel, []job.Ref{j.Ref}, func(cancelled []clientapi.Job) {
			others := draw.When(len(cancelled) > 1, " and "+text.Count(len(cancelled)-1, "descendant"))
			screen.Say(h, style.Plain, "cancelled "+label(j)+others)
		})
	}, state+warnOfDescendants(h, j))
}

// warnOfDescendants returns a sentence about the jobs that cancelling some would also end, or "".
func warnOfDescendants(h screen.Host, cancelled ...clientapi.Job) string {
	covered := func(ref job.Ref) bool {
		return slices.ContainsFunc(cancelled, func(j clientapi.Job) bool { return j.Ref.Covers(ref) })
	}
	count := 0
	for _, other := range h.Swarm().NewestFirst() {
		if !other.State.Ended() && slices.ContainsFunc(other.Ancestors, covered) && !covered(other.Ref) {
			count++
		}
	}
	return draw.When(count > 0, " That also ends "+text.Count(count, "descendant")+".")
}

// Retry runs a job again, and keeps it selected when its row moves.
func (l *List) Retry(j clientapi.Job) {
	l.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		r, err := coordinator.Retry(ctx, clientapi.Amendment{Ref: j.Ref})
		return func() {
			if err != nil {
				screen.Fail(l.host, err)
				return
			}
			l.host.SetStatus(screen.DecisionStatus(r.Decision))
			l.cursor.Select(j.Ref.Job)
		}
	})
}

// ToggleHold holds a waiting job, or releases one that is held.
func ToggleHold(h screen.Host, j clientapi.Job) {
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		_, err := coordinator.Hold(ctx, j.Ref, !j.Held)
		return func() { screen.Report(h, err, label(j)+" is "+cmp.Or(draw.When(j.Held, "released"), "held")) }
	})
}

// RaisePriority adds one to a job's priority.
func (l *List) RaisePriority(j clientapi.Job) { l.changePriority(j, +1) }

// LowerPriority subtracts one from a job's priority.
func (l *List) LowerPriority(j clientapi.Job) { l.changePriority(j, -1) }

// changePriority updates the mirror at once, so that a second key press builds on the first without waiting for the
// coordinator. Each request carries an absolute priority, so the requests are sent one at a time, in order.
func (l *List) changePriority(j clientapi.Job, delta int) {
	priority := j.Priority + delta
	if row := l.host.Swarm().Job(j.Ref.Job); row != nil {
		row.Priority += delta
		priority = row.Priority
	}
	l.cursor.Select(j.Ref.Job)
	amendment := clientapi.Amendment{
		Ref:   j.Ref.Job.Ref(),
		Flags: []route.Setting{{Key: "priority", Value: strconv.Itoa(priority)}},
	}
	previous := l.lastAmendment
	done := make(chan struct{})
	l.lastAmendment = done
	l.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		r, err := client.Ask(ctx, coordinator, clientapi.Amend, amendment)
		return func() { screen.Report(l.host, err, label(j)+" has priority "+strconv.Itoa(r.Job.Priority)) }
	})
}
