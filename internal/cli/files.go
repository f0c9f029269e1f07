package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"hecate/internal/api"
	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/schema"
	"hecate/internal/text"
	"hecate/internal/wire"
)

func (a *app) getCommand() *cobra.Command {
	cmd := a.command("get ID [GLOB...]", "Fetch the files that a job has written", 1, -1, func(ctx context.Context, args []string) error {
		ref, err := parseRef(args[0])
		if err != nil {
			return err
		} else if ref.Task != job.Whole {
			return wire.Invalid.Errorf("an array's tasks share their files; `hecate get %s GLOB` picks some", ref.Job)
		}
		request := api.GetRequest{Job: ref.Job, Patterns: args[1:]}
		if request.Dir, err = os.Getwd(); err == nil {
			request.Dir, err = filepath.EvalSymlinks(request.Dir)
		}
		if err != nil {
			return err
		}
		return a.get(ctx, request)
	})
	cmd.Long = cmd.Short + ", into this directory, also while it runs.\nA file of yours is never overwritten: the job's is put beside it."
	return a.withJSON(cmd)
}

func (a *app) get(ctx context.Context, request api.GetRequest) error {
	paths, failures := []string{}, 0
	err := client.Each(ctx, a.client, api.Get, request, func(event api.Fetching) error {
		switch {
		case event.Transfer != nil:
			status.set("fetching: " + event.Transfer.String())
		case event.Note != "":
			if notice("%s", event.Note); event.Failed {
				failures++
			}
		default:
			paths = append(paths, event.Path)
		}
		return nil
	})
	status.set("")
	slices.Sort(paths)
	paths = slices.Compact(paths)
	switch {
	case err == nil && failures > 0:
		err = fmt.Errorf("%s could not be fetched", text.Count(failures, "file"))
	case err == nil && len(paths) == 0:
		err = fmt.Errorf("job %s has no files%s on any node", request.Job, map[bool]string{true: " that match"}[len(request.Patterns) > 0])
	}
	if a.json {
		return errors.Join(err, printJSON(paths))
	}
	return errors.Join(err, printTable(schema.Map(paths, func(path string) []string { return []string{path} })))
}

type cleanedJSON struct {
	Node  string  `json:"node"`
	Freed int64   `json:"freed_bytes"`
	Error *string `json:"error"`
}

func (a *app) cleanCommand() *cobra.Command {
	var request api.CleanRequest
	cmd := a.command("clean [--logs] [--results] [NODE...]", "Free disk space on nodes", 0, -1, func(ctx context.Context, args []string) (err error) {
		if request.Nodes, err = expand(args); err != nil {
			return err
		}
		all, err := client.Ask(ctx, a.client, api.Clean, request)
		if err != nil {
			return err
		} else if a.json {
			return printJSON(schema.Map(all, func(c api.Cleaned) cleanedJSON { return cleanedJSON{c.Node, c.Freed, schema.Known(c.Error)} }))
		}
		return printTable(schema.Map(all, func(c api.Cleaned) []string { return []string{c.Node, c.Outcome()} }))
	})
	cmd.Long = cmd.Short + ": caches, idle workspaces and results that have been fetched.\nNothing of a running job is removed."
	cmd.Flags().BoolVar(&request.Logs, "logs", false, "also delete the logs of finished jobs")
	cmd.Flags().BoolVar(&request.Unfetched, "results", false, "also delete results that nobody has fetched")
	return a.withJSON(cmd)
}
