package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/route"
)

const commandHelp = "A command of one word is a line for sh. Several words are passed on untouched.\n" +
	"Without --, a first word that names a script is sent with the job, and its #SBATCH lines apply."

func (a runCommands) submitCommand() *cobra.Command {
	var flags jobFlags
	cmd := a.command("submit [JOB FLAGS] SCRIPT [ARG...] | -- CMD...", "Queue a job, print its id, and return",
		1, unlimited, func(ctx context.Context, argv []string) error {
			receipt, err := a.submit(ctx, flags.draft(argv))
			if err != nil {
				return a.reportRefusal(err)
			}
			if j := receipt.Job; len(j.Ports) > 0 && j.Tasks == nil {
				notice("`hecate forward %s` forwards its port", j.Ref)
			}
			return a.printReceipt(receipt)
		})
	addHelp(cmd, commandHelp)
	cmd.Flags().Bool("parsable", false, "accepted for compatibility with sbatch; only the id is ever printed")
	flags.addTo(cmd)
	return a.withJSON(cmd)
}

// submit submits a job, and prints the notices about its script and files.
func (a runCommands) submit(ctx context.Context, draft client.Draft) (clientapi.Receipt, error) {
	prepared, err := a.client.Prepare(ctx, draft)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	prepared.OnUpload = showUpload
	receipt, err := prepared.Submit(ctx)
	status.clear()
	printNotices(prepared.Notices)
	printWarning(receipt)
	return receipt, err
}

func printWarning(receipt clientapi.Receipt) {
	if receipt.Warning != "" {
		notice("warning: %s", receipt.Warning)
	}
}

func showUpload(t clientapi.Transfer) { status.set("sending files to the queue: " + t.String()) }

func (a runCommands) retryCommand() *cobra.Command {
	flags := jobFlags{amending: true}
	cmd := a.command("retry [JOB FLAGS] ID", "Run a finished job again", 1, 1,
		func(ctx context.Context, args []string) error { return a.retry(ctx, args[0], &flags) })
	addHelp(cmd, "The job keeps its id. Flags change its request; an empty value, as in --node '', removes that flag.")
	flags.addTo(cmd)
	return a.withJSON(cmd)
}

func (a runCommands) retry(ctx context.Context, id string, flags *jobFlags) error {
	amendment, err := flags.amendment(id)
	if err != nil {
		return err
	}
	receipt, err := a.client.Retry(ctx, amendment)
	if err != nil {
		return a.reportRefusal(err)
	}
	printWarning(receipt)
	return a.printReceipt(receipt)
}

func (a runCommands) routeCommand() *cobra.Command {
	var flags jobFlags
	cmd := a.command("route [JOB FLAGS] [SCRIPT | -- CMD...]", "Show where a job would run, changing nothing",
		0, unlimited, func(ctx context.Context, argv []string) error { return a.route(ctx, flags.draft(argv)) })
	flags.addTo(cmd)
	return a.withJSON(cmd)
}

func (a runCommands) route(ctx context.Context, draft client.Draft) error {
	draft.Attended = true
	prepared, err := a.client.Prepare(ctx, draft)
	if err != nil {
		return err
	}
	printNotices(prepared.Notices)
	receipt, err := client.Ask(ctx, a.client, clientapi.Route, prepared.Submission)
	if err != nil {
		return a.reportRefusal(err)
	}
	if a.json {
		err = printJSON(jsonout.DecisionOf(&receipt.Decision, receipt.Request))
	} else {
		err = printLine(receipt.Decision.Line())
	}
	if err != nil {
		return err
	}
	return decisionExit(receipt.Decision)
}

// printReceipt prints the decision on stderr and the job's id on stdout. It returns ExitRejected for a rejected job.
func (a runCommands) printReceipt(receipt clientapi.Receipt) (err error) {
	decision := receipt.Decision
	printDecision(decision)
	if a.json {
		row := jsonout.JobOf(receipt.Job, a.client.Now())
		err = printJSON(jsonout.Receipt{Job: row, Action: decision.Action, Line: decision.Line()})
	} else {
		err = printLine(receipt.Job.Ref.String())
	}
	if err != nil {
		return err
	}
	return decisionExit(decision)
}

// reportRefusal returns err. With --json, it first prints a try-later error as JSON, so that a script can read how
// long to wait.
func (a runCommands) reportRefusal(err error) error {
	if e := wire.AsError(err); a.json && e.Kind == wire.TryLater {
		return errors.Join(err, printJSON(jsonout.Refusal{Error: e.Message, RetryAfter: e.RetryAfter.Seconds()}))
	}
	return err
}

func printDecision(d route.Decision) { fmt.Fprintln(os.Stderr, text.Clean(d.Line())) }
