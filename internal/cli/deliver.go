package cli

import (
	"context"
	"slices"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// deliver writes a job's results, if a remote queue holds them for this machine, and returns the job as it is then.
func (a resultCommands) deliver(ctx context.Context, j clientapi.Job) (clientapi.Job, error) {
	if !a.client.IsRecipient(j) {
		return j, nil
	}
	return a.deliverRef(ctx, j.Ref)
}

func (a resultCommands) deliverRef(ctx context.Context, ref job.Ref) (clientapi.Job, error) {
	defer status.clear()
	return a.client.Deliver(ctx, ref, func(t clientapi.Transfer) {
		status.set("fetching the results of job " + ref.Job.String() + ": " + t.String())
	})
}

// deliverOthers writes all the results that a remote queue still holds for this machine, except those of the command's
// own jobs. A failure does not concern that command, so it is only shown.
func (a resultCommands) deliverOthers(ctx context.Context, own ...job.Ref) {
	ids, err := a.client.Unclaimed(ctx)
	for _, id := range ids {
		if slices.ContainsFunc(own, func(ref job.Ref) bool { return ref.Job == id }) {
			continue
		}
		var j clientapi.Job
		if j, err = a.deliverRef(ctx, id.Ref()); err != nil {
			break
		}
		if !j.ResultsWaiting {
			notice("job %s: its results have arrived", id)
		}
		printJobNotes(j)
	}
	if err != nil && ctx.Err() == nil {
		notice("other jobs' results may still be waiting: %v", err)
	}
}
