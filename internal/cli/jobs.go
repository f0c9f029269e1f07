package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

func (a jobCommands) jobsCommand() *cobra.Command {
	var all bool
	var states []string
	var ranking ranking
	cmd := a.command("jobs [--all] [--state S] [ID [--metrics FILE] [--sort NAME]]",
		"List the active and the recent jobs, or an array's tasks", 0, 1,
		func(ctx context.Context, args []string) error {
			query, err := parseJobQuery(all, states, args)
			if err != nil {
				return err
			}
			defer a.printCoordinatorWarnings()
			if ranking.file != "" || ranking.order != "" {
				return a.listRanked(ctx, query, ranking)
			}
			if a.json {
				return a.listJobsAsJSON(ctx, query)
			}
			return a.listJobs(ctx, query)
		})
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every job of the last 30 days")
	cmd.Flags().StringSliceVar(&states, "state", nil, "list the jobs in these `STATES`")
	cmd.Flags().StringVar(&ranking.file, "metrics", "", "add a column for each number in this JSON `FILE` of each task")
	cmd.Flags().StringVar(&ranking.order, "sort", "",
		"sort the tasks by this metric or parameter; -`NAME` puts the highest first")
	return a.withJSON(cmd)
}

func parseJobQuery(all bool, states, args []string) (clientapi.JobQuery, error) {
	query := clientapi.JobQuery{All: all}
	for _, word := range states {
		state, err := text.OneOf("state", word, job.States...)
		if err != nil {
			return query, wire.Invalid.Wrap(err)
		}
		query.States = append(query.States, state)
	}
	if len(args) == 1 {
		ref, err := parseRef(args[0])
		if err != nil {
			return query, err
		}
		query.Ref = &ref
	}
	return query, nil
}

// listJobs prints the job list. The coordinator sends the rows already formatted, as lines of tab-separated cells.
func (a jobCommands) listJobs(ctx context.Context, query clientapi.JobQuery) error {
	rows := [][]string{describe.ListTitles}
	err := client.Each(ctx, a.client, clientapi.Listing, query, func(lines string) error {
		for line := range strings.Lines(lines) {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return printTable(rows, 0, 4)
}

func (a jobCommands) listJobsAsJSON(ctx context.Context, query clientapi.JobQuery) error {
	jobs := []jsonout.Job{} // printed as [], not null
	err := client.Each(ctx, a.client, clientapi.Jobs, query, func(batch []clientapi.Job) error {
		jobs = append(jobs, jsonout.JobsOf(batch, a.client.Now())...)
		return nil
	})
	if err != nil {
		return err
	}
	return printJSON(jobs)
}
