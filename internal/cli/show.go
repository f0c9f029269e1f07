package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/route"
)

func (a jobCommands) showCommand() *cobra.Command {
	return a.withJSON(a.command("show ID", "Show a job's request, timing and efficiency", 1, 1, a.show))
}

func (a jobCommands) show(ctx context.Context, args []string) error {
	detail, err := a.jobDetail(ctx, args[0])
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(jsonout.ShowOf(detail, a.client.Now()))
	}
	heading := describe.Rows{{Label: "job", Value: detail.Ref.String()}}
	return printRows(append(heading, describe.Job(detail, a.client.Now())...))
}

func (a jobCommands) whyCommand() *cobra.Command {
	return a.withJSON(a.command("why ID", "Show every node's verdict on a job", 1, 1, a.why))
}

func (a jobCommands) why(ctx context.Context, args []string) error {
	detail, err := a.jobDetail(ctx, args[0])
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(jsonout.DecisionOf(detail.Decision, detail.Request))
	}
	return a.printVerdicts(detail)
}

func (a jobCommands) jobDetail(ctx context.Context, id string) (clientapi.JobDetail, error) {
	ref, err := parseRef(id)
	if err != nil {
		return clientapi.JobDetail{}, err
	}
	return client.Ask(ctx, a.client, clientapi.Show, ref)
}

func (a jobCommands) printVerdicts(detail clientapi.JobDetail) error {
	d := detail.Decision
	lines := []string{d.Line()}
	if detail.State == job.Queued && d.Action == route.Run { // the job has a node, and is waiting there
		lines = append(lines, detail.Reason)
	}
	if standing := describe.Standing(detail.Job, a.client.Now()); standing != "" {
		lines = append(lines, standing)
	}
	if d.Undecided != "" {
		lines = append(lines, "history did not decide: "+d.Undecided)
	}
	if err := printLines(lines); err != nil || len(d.Verdicts) == 0 {
		return err
	}
	rows := [][]string{{}, {"NODE", "STEP", "VERDICT", "DETAIL"}}
	for _, v := range d.Verdicts {
		rows = append(rows, []string{v.Node, fmt.Sprintf("%d %s", int(v.Step), v.Step), string(v.Code), v.Detail})
	}
	return printTable(rows)
}
