package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/route"
)

func (a *app) jobsCommand() *cobra.Command {
	var query clientapi.JobQuery
	var states []string
	cmd := a.command("jobs [--all] [--state S] [ID]", "List the active and the recent jobs, or an array's tasks", 0, 1, func(ctx context.Context, args []string) error {
		for _, word := range states {
			state, err := text.OneOf("state", word, job.States...)
			if query.States = append(query.States, state); err != nil {
				return wire.Invalid.Wrap(err)
			}
		}
		if len(args) == 1 {
			ref, err := parseRef(args[0])
			if query.Ref = &ref; err != nil {
				return err
			}
		}
		return a.jobs(ctx, query)
	})
	cmd.Flags().BoolVarP(&query.All, "all", "a", false, "list every job of the last 30 days")
	cmd.Flags().StringSliceVar(&states, "state", nil, "list the jobs in these `STATES`")
	return a.withJSON(cmd)
}

func (a *app) jobs(ctx context.Context, query clientapi.JobQuery) error {
	defer a.warnOfTrouble()
	if a.json {
		return a.jobsAsJSON(ctx, query)
	}
	rows := [][]string{describe.ListTitles}
	if err := client.Each(ctx, a.client, clientapi.Listing, query, func(lines string) error {
		for line := range strings.Lines(lines) {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
		return nil
	}); err != nil {
		return err
	}
	return printTable(rows, 0, 4)
}

func (a *app) jobsAsJSON(ctx context.Context, query clientapi.JobQuery) error {
	jobs := []jsonout.Job{}
	if err := client.Each(ctx, a.client, clientapi.Jobs, query, func(batch []clientapi.Job) error {
		jobs = append(jobs, jsonout.Map(batch, jsonout.JobOf)...)
		return nil
	}); err != nil {
		return err
	}
	return printJSON(jobs)
}

func (a *app) detail(ctx context.Context, arg string) (clientapi.JobDetail, error) {
	ref, err := parseRef(arg)
	if err != nil {
		return clientapi.JobDetail{}, err
	}
	return client.Ask(ctx, a.client, clientapi.Show, ref)
}

func (a *app) showCommand() *cobra.Command {
	return a.withJSON(a.command("show ID", "Show a job's request, timing and efficiency", 1, 1, func(ctx context.Context, args []string) error {
		detail, err := a.detail(ctx, args[0])
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(jsonout.ShowOf(detail))
		}
		return printRows(append(describe.Rows{{Label: "job", Value: detail.Ref.String()}}, describe.Job(detail, time.Now())...))
	}))
}

func (a *app) whyCommand() *cobra.Command {
	return a.withJSON(a.command("why ID", "Show every node's verdict on a job", 1, 1, func(ctx context.Context, args []string) error {
		detail, err := a.detail(ctx, args[0])
		switch {
		case err != nil:
			return err
		case a.json:
			return printJSON(jsonout.DecisionOf(detail.Decision, detail.Request))
		}
		return printVerdicts(detail)
	}))
}

func printVerdicts(detail clientapi.JobDetail) error {
	d := detail.Decision
	lines := [][]string{{d.Line()}}
	if detail.State == job.Queued && d.Action == route.Run { // it has a node, and waits there
		lines = append(lines, []string{detail.Reason})
	}
	if standing := describe.Standing(detail.Job, time.Now()); standing != "" {
		lines = append(lines, []string{standing})
	}
	if d.Undecided != "" {
		lines = append(lines, []string{"history did not decide: " + d.Undecided})
	}
	if err := printTable(lines); err != nil || len(d.Verdicts) == 0 {
		return err
	}
	rows := [][]string{{}, {"NODE", "STEP", "VERDICT", "DETAIL"}}
	for _, v := range d.Verdicts {
		rows = append(rows, []string{v.Node, fmt.Sprintf("%d %s", int(v.Step), v.Step), string(v.Code), v.Detail})
	}
	return printTable(rows)
}

func (a *app) waitCommand() *cobra.Command {
	cmd := a.command("wait ID...", "Wait for jobs to end", 1, -1, func(ctx context.Context, args []string) error {
		refs, err := parseRefs(args)
		if err != nil {
			return err
		}
		for _, ref := range refs { // a wrong id fails before the wait, not after it
			if _, err := client.Ask(ctx, a.client, clientapi.Follow, ref); err != nil {
				return err
			}
		}
		ended, err := a.waitAll(ctx, refs)
		if err == nil && a.json {
			err = printJSON(jsonout.Map(ended, jsonout.JobOf))
		}
		for _, j := range ended {
			if err = cmp.Or(err, exitOf(j)); j.State != job.Done {
				notice("job %s %s", j.Ref, describe.Outcome(j))
			}
			tellOfFiles(j)
		}
		return err
	})
	cmd.Long = cmd.Short + ".\nIt exits with the code of the first of them that did not succeed."
	return a.withJSON(cmd)
}

func (a *app) waitAll(ctx context.Context, refs []job.Ref) (ended []clientapi.Job, err error) {
	for _, ref := range refs {
		j, err := a.client.Wait(ctx, ref)
		if err != nil {
			return nil, err
		}
		ended = append(ended, j)
	}
	return ended, nil
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := a.command("cancel ID...", "End jobs, with all their processes", 1, -1, func(ctx context.Context, args []string) error {
		refs, err := parseRefs(args)
		if err != nil {
			return err
		}
		if _, err := client.Ask(ctx, a.client, clientapi.Cancel, refs); err != nil {
			return err
		}
		ended, err := a.waitAll(ctx, refs)
		for _, j := range ended {
			if j.State == job.Cancelled {
				notice("job %s %s", j.Ref, describe.Outcome(j))
			} else {
				notice("job %s had already ended: %s", j.Ref, j.State)
			}
		}
		if err == nil && a.json {
			return printJSON(jsonout.Map(ended, jsonout.JobOf))
		}
		return err
	})
	cmd.Long = cmd.Short + ".\nThey get SIGTERM, and SIGKILL 10 s later. It returns when they are gone, or at once if their node is away."
	return a.withJSON(cmd)
}
