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
	"hecate/internal/render/text"
)

func (a resultCommands) getCommand() *cobra.Command {
	var attempt int
	cmd := a.command("get [--attempt N] ID [GLOB...]", "Fetch the files that a job has written", 1, unlimited,
		func(ctx context.Context, args []string) error {
			request, err := newGetRequest(args[0], args[1:], attempt)
			if err != nil {
				return err
			}
			return a.get(ctx, request)
		})
	addHelp(cmd, "The files go into the current directory. The job may still be running.",
		"Your files are never overwritten: the job's version is saved beside yours.",
		"This also delivers results that are waiting.")
	parsedFlag(cmd, &attempt, "attempt", "the files of attempt `N` (default: the latest)", parseAttempt)
	return a.withJSON(cmd)
}

func parseAttempt(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not the number of an attempt; the first is 1", value)
	}
	return n, nil
}

// newGetRequest returns a request to fetch files into the current directory.
func newGetRequest(id string, patterns []string, attempt int) (clientapi.GetRequest, error) {
	var none clientapi.GetRequest
	ref, err := parseRef(id)
	if err != nil {
		return none, err
	}

	dir, err := os.Getwd()
	if err != nil {
		return none, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return none, err
	}
	request := clientapi.GetRequest{Job: ref.Job, Attempt: attempt, Patterns: patterns, Dir: dir}
	if ref.Task != job.Whole {
		request.Task = &ref.Task
	}
	return request, nil
}

// get fetches files, and prints the paths of those that arrived, even if others did not.
func (a resultCommands) get(ctx context.Context, request clientapi.GetRequest) error {
	paths := []string{} // printed as [], not null
	failures := 0
	onEvent := func(event clientapi.Fetching) {
		switch {
		case event.Transfer != nil:
			status.set("fetching: " + event.Transfer.String())
		case event.Note != "":
			notice("%s", event.Note)
			if event.Failed {
				failures++
			}
		default:
			paths = append(paths, event.Path)
		}
	}
	err := a.client.Get(ctx, request, onEvent)
	if wire.Failed.Is(err) && a.hasCheckpoint(ctx, request.Job) { // a node that has just died is now known to be down
		err = a.client.Get(ctx, request, onEvent)
	}
	status.clear()
	if !wire.Away.Is(err) {
		a.deliverOthers(ctx)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	switch {
	case err != nil:
	case failures > 0:
		err = fmt.Errorf("%s could not be fetched", text.Count(failures, "file"))
	case len(paths) == 0:
		err = a.noFilesError(ctx, request)
	}
	if a.json {
		return errors.Join(err, printJSON(paths))
	}
	return errors.Join(err, printLines(paths))
}

func (a resultCommands) hasCheckpoint(ctx context.Context, id job.ID) bool {
	detail, err := client.Ask(ctx, a.client, clientapi.Show, id.Ref())
	return err == nil && detail.Checkpoint != nil
}

// noFilesError explains why a request found nothing, and points to another attempt if that one has files.
func (a resultCommands) noFilesError(ctx context.Context, request clientapi.GetRequest) error {
	none := "no files"
	if len(request.Patterns) > 0 {
		none += " that match"
	}
	detail, _ := client.Ask(ctx, a.client, clientapi.Show, request.Job.Ref()) // a failure only loses the hint
	attempt := cmp.Or(request.Attempt, detail.Attempt)
	for _, files := range slices.Backward(detail.Files) {
		if files.Attempt == attempt && files.Cleaned {
			return fmt.Errorf("job %s has no files on any node; they were cleaned from %s", request.Job, files.Node)
		}
		if files.Attempt != attempt && !files.Cleaned && detail.Tasks == nil {
			return fmt.Errorf("attempt %d of job %s has %s; `hecate get --attempt %d %[2]s` fetches those of attempt %[4]d",
				attempt, request.Job, none, files.Attempt)
		}
	}
	kept := jobspec.Files{}.Kept(detail.Request.Options.Keep)
	if slices.ContainsFunc(request.Patterns, func(pattern string) bool { return workspace.Keeps(kept, pattern) }) {
		return fmt.Errorf("job %s has %s; what is in a kept directory belongs to the workspace, unless --out names it",
			request.Job, none)
	}
	return fmt.Errorf("job %s has %s on any node", request.Job, none)
}
