package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
)

func (a jobCommands) holdCommand() *cobra.Command {
	cmd := a.command("hold ID...", "Keep waiting jobs from starting", 1, unlimited,
		func(ctx context.Context, ids []string) error { return a.setHeld(ctx, ids, true) })
	addHelp(cmd, "A held job stays queued. An array's running tasks go on, and no others start.")
	return a.withJSON(cmd)
}

func (a jobCommands) releaseCommand() *cobra.Command {
	return a.withJSON(a.command("release ID...", "Let held jobs start", 1, unlimited,
		func(ctx context.Context, ids []string) error { return a.setHeld(ctx, ids, false) }))
}

// setHeld holds or releases jobs. One that it cannot change does not keep it from changing the rest.
func (a jobCommands) setHeld(ctx context.Context, ids []string, held bool) error {
	refs, err := parseRefs(ids)
	if err != nil {
		return err
	}
	var changed []clientapi.Job
	var failures error
	for _, ref := range refs {
		if receipt, err := a.client.Hold(ctx, ref, held); err != nil {
			failures = errors.Join(failures, err)
		} else {
			changed = append(changed, receipt.Job)
			a.printStanding(receipt.Job)
		}
	}
	if a.json {
		return errors.Join(failures, printJSON(jsonout.JobsOf(changed, a.client.Now())))
	}
	return failures
}

func (a jobCommands) updateCommand() *cobra.Command {
	flags := jobFlags{amending: true}
	cmd := a.command("update ID JOB FLAGS", "Change a waiting job, or the time limit of a running one", 1, 1,
		func(ctx context.Context, args []string) error { return a.update(ctx, args[0], &flags) })
	addHelp(cmd, "The job keeps its id and its place in the queue. An empty value, as in --node '', removes that flag.")
	flags.addTo(cmd)
	return a.withJSON(cmd)
}

func (a jobCommands) update(ctx context.Context, id string, flags *jobFlags) error {
	amendment, err := flags.amendment(id)
	if err != nil {
		return err
	}
	if amendment.Type == "" && len(amendment.Flags) == 0 {
		return wire.Invalid.Errorf("give a flag to change, as in `hecate update %s --time 2h`", id)
	}
	receipt, err := a.client.Update(ctx, amendment)
	if err != nil {
		return err
	}
	printWarning(receipt)
	if a.json {
		return printJSON(jsonout.JobOf(receipt.Job, a.client.Now()))
	}
	notice("job %s asks for %s", receipt.Job.Ref, receipt.Request.Options.Describe())
	a.printStanding(receipt.Job)
	return nil
}

func (a jobCommands) printStanding(j clientapi.Job) {
	if !a.json {
		notice("job %s is %s: %s", j.Ref, j.State, describe.Why(j, a.client.Now()))
	}
}
