package cli

import (
	"context"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

func (a resultCommands) waitCommand() *cobra.Command {
	cmd := a.command("wait ID...", "Wait for jobs to end", 1, unlimited, a.wait)
	addHelp(cmd, "It exits with the code of the first listed job that did not succeed.")
	return a.withJSON(cmd)
}

func (a resultCommands) wait(ctx context.Context, args []string) error {
	refs, err := parseRefs(args)
	if err != nil {
		return err
	}
	for _, ref := range refs { // report an unknown id before waiting for any job
		if _, err := client.Ask(ctx, a.client, clientapi.Follow, ref); err != nil {
			return err
		}
	}
	a.deliverOthers(ctx, refs...)
	ended, err := a.waitAll(ctx, refs, func() { a.deliverOthers(ctx, refs...) }) // such as the jobs that they came after
	if err != nil {
		return err
	}
	var result error // the first failure
	if a.json {
		result = printJSON(jsonout.JobsOf(ended, a.client.Now()))
	}
	for _, j := range ended {
		if j.State != job.Done {
			notice("job %s %s", j.Ref, describe.Outcome(j))
		}
		printJobNotes(j)
		if result == nil {
			result = jobExit(j)
		}
	}
	return result
}

// waitAll waits for each job in turn. When one has ended, it calls onEnd and then delivers that job's results.
func (a resultCommands) waitAll(ctx context.Context, refs []job.Ref, onEnd func()) (ended []clientapi.Job, err error) {
	for _, ref := range refs {
		j, err := a.client.Wait(ctx, ref)
		if err == nil {
			onEnd()
			j, err = a.deliver(ctx, j)
		}
		if err != nil {
			return nil, err
		}
		ended = append(ended, j)
	}
	return ended, nil
}

func (a resultCommands) cancelCommand() *cobra.Command {
	cmd := a.command("cancel ID...", "End jobs, with all their processes and descendants", 1, unlimited, a.cancel)
	addHelp(cmd, "The processes get SIGTERM, and SIGKILL 10 s later.",
		"The command returns when they have exited, or at once if their node is unreachable.")
	return a.withJSON(cmd)
}

func (a resultCommands) cancel(ctx context.Context, args []string) error {
	refs, err := parseRefs(args)
	if err != nil {
		return err
	}
	cancelled, err := client.Ask(ctx, a.client, clientapi.Cancel, refs)
	if err != nil {
		return err
	}
	named := len(refs)
	for _, descendant := range cancelled[min(named, len(cancelled)):] {
		refs = append(refs, descendant.Ref)
	}
	ended, err := a.waitAll(ctx, refs, func() {})
	if err != nil {
		return err
	}
	if ended = ended[:named]; len(refs) > named {
		defer notice("cancelled %s too", text.Count(len(refs)-named, "descendant"))
	}
	for _, j := range ended {
		if j.State == job.Cancelled {
			notice("job %s %s", j.Ref, describe.Outcome(j))
		} else {
			notice("job %s had already ended: %s", j.Ref, j.State)
		}
	}
	if a.json {
		return printJSON(jsonout.JobsOf(ended, a.client.Now()))
	}
	return nil
}
