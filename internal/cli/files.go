package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
)

func (a *app) getCommand() *cobra.Command {
	var request clientapi.GetRequest
	cmd := a.command("get [--attempt N] ID [GLOB...]", "Fetch the files that a job has written", 1, -1, func(ctx context.Context, args []string) error {
		ref, err := parseRef(args[0])
		if err != nil {
			return err
		} else if ref.Task != job.Whole {
			return wire.Invalid.Errorf("an array's tasks share their files; `hecate get %s GLOB` picks some", ref.Job)
		}
		request.Job, request.Patterns = ref.Job, args[1:]
		if request.Dir, err = os.Getwd(); err == nil {
			request.Dir, err = filepath.EvalSymlinks(request.Dir)
		}
		if err != nil {
			return err
		}
		return a.get(ctx, request)
	})
	cmd.Long = cmd.Short + ", into this directory, also while it runs.\n" +
		"A file of yours is never overwritten: the job's is put beside it. This also delivers results that are waiting."
	parsedFlag(cmd, &request.Attempt, "attempt", "the files of attempt `N` (default: the latest)", func(value string) (int, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("%q is not the number of an attempt; the first is 1", value)
		}
		return n, nil
	})
	return a.withJSON(cmd)
}

func (a *app) get(ctx context.Context, request clientapi.GetRequest) error {
	paths, failures := []string{}, 0
	err := client.Each(ctx, a.client, clientapi.Get, request, func(event clientapi.Fetching) error {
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
		err = a.noFiles(ctx, request)
	}
	if a.json {
		return errors.Join(err, printJSON(paths))
	}
	return errors.Join(err, printTable(jsonout.Map(paths, func(path string) []string { return []string{path} })))
}

// noFiles is the error of a get that found nothing. It points to another attempt that has files.
func (a *app) noFiles(ctx context.Context, request clientapi.GetRequest) error {
	none := "no files"
	if len(request.Patterns) > 0 {
		none += " that match"
	}
	detail, _ := client.Ask(ctx, a.client, clientapi.Show, request.Job.Ref()) // without it there is only no hint
	asked := cmp.Or(request.Attempt, detail.Attempt)
	for _, files := range slices.Backward(detail.Files) {
		if files.Attempt == asked && files.Cleaned {
			return fmt.Errorf("job %s has no files on any node; they were cleaned from %s", request.Job, files.Node)
		} else if files.Attempt != asked && !files.Cleaned && detail.Tasks == nil {
			return fmt.Errorf("attempt %d of job %s has %s; `hecate get --attempt %d %[2]s` fetches those of attempt %[4]d",
				asked, request.Job, none, files.Attempt)
		}
	}
	kept := jobspec.Files{}.Kept(detail.Request.Options.Keep)
	if slices.ContainsFunc(request.Patterns, func(pattern string) bool { return workspace.Keeps(kept, pattern) }) {
		return fmt.Errorf("job %s has %s; what is in a kept directory belongs to the workspace, unless --out names it", request.Job, none)
	}
	return fmt.Errorf("job %s has %s on any node", request.Job, none)
}
