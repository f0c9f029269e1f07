package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/units"
)

func (a *app) duCommand() *cobra.Command {
	cmd := a.command("du [NODE...]", "Show the disk space that hecate takes, by job, workspace and cache", 0, -1,
		func(ctx context.Context, args []string) error {
			nodes, err := expand(args)
			if err != nil {
				return err
			}
			disks, err := client.Ask(ctx, a.client, clientapi.DiskUse, nodes)
			if err != nil {
				return err
			} else if a.json {
				return printJSON(jsonout.Map(disks, jsonout.DiskOf))
			}
			return printTable(describe.Disks(disks), describe.DiskSizeColumn)
		})
	return a.withJSON(cmd)
}

// cleaner is one `hecate clean`.
type cleaner struct {
	*app
	clientapi.CleanRequest
	yes bool
}

func (a *app) cleanCommand() *cobra.Command {
	c := &cleaner{app: a}
	cmd := a.command("clean [--logs] [--results | --job ID] [NODE...]", "Free disk space on nodes", 0, -1, c.clean)
	cmd.Long = cmd.Short + ": caches, idle workspaces and results that have been fetched.\n" +
		"Nothing of a running job is removed, nor any result that is still owed to a job.\n" +
		"On a terminal, it lists the files that nobody has fetched and asks before it deletes them."
	cmd.Flags().BoolVar(&c.Logs, "logs", false, "also delete the logs of finished jobs")
	cmd.Flags().BoolVar(&c.Unfetched, "results", false, "also delete results that nobody has fetched")
	parsedFlag(cmd, &c.Job, "job", "delete only the files and logs of job `ID`", func(value string) (job.ID, error) {
		ref, err := job.ParseRef(value)
		if err == nil && (ref.Task != job.Whole || ref.Job == 0) {
			err = errors.New("name a whole job, as in 7; an array's tasks share their files")
		}
		return ref.Job, err
	})
	cmd.Flags().BoolVar(&c.Force, "force", false, "with --job, also give up its results that could not be delivered")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	return a.withJSON(cmd)
}

func (c *cleaner) clean(ctx context.Context, args []string) (err error) {
	if c.Force && c.Job == 0 {
		return wire.Invalid.Errorf("--force needs --job")
	} else if c.Nodes, err = expand(args); err != nil {
		return err
	}
	if (c.Unfetched || c.Job != 0) && !c.yes && isTerminal(os.Stdin) {
		if err := c.agree(ctx); err != nil {
			return err
		}
	}
	all, err := client.Ask(ctx, c.client, clientapi.Clean, c.CleanRequest)
	switch {
	case err != nil:
		return err
	case c.json:
		err = printJSON(jsonout.Map(all, jsonout.CleanedOf))
	default:
		err = printTable(jsonout.Map(all, func(c clientapi.Cleaned) []string { return []string{c.Node, c.Outcome()} }))
	}
	if err == nil && c.Job != 0 && slices.ContainsFunc(all, func(c clientapi.Cleaned) bool { return c.Spared > 0 }) {
		return fmt.Errorf("the results of job %s have not been delivered; `hecate get %[1]s` does that, and --force deletes them", c.Job)
	}
	return err
}

// agree lists the files that exist nowhere else and would go, and asks. Only those that it has listed go.
func (c *cleaner) agree(ctx context.Context) error {
	disks, err := client.Ask(ctx, c.client, clientapi.DiskUse, c.Nodes)
	if err != nil {
		return err
	}
	rows, total := [][]string{describe.DiskTitles}, int64(0)
	for _, disk := range disks {
		for _, item := range disk.Items {
			if !c.wouldLose(item) {
				continue
			} else if c.Job == 0 { // its log stays, or goes by --logs
				item.Logs = 0
			}
			rows, total, c.Agreed = append(rows, describe.DiskRow(disk.Node, item)), total+item.Bytes(), append(c.Agreed, item.Job)
		}
	}
	if c.Unfetched = false; len(c.Agreed) == 0 {
		return nil
	}
	if err := writeTable(os.Stderr, rows, describe.DiskSizeColumn); err != nil {
		return err
	}
	if !confirm(ctx, bufio.NewReader(os.Stdin), "Delete these "+units.Bytes(total)+" for good? [y/N] ") {
		return cmp.Or(ctx.Err(), errors.New("nothing was deleted"))
	}
	return nil
}

func (c *cleaner) wouldLose(item clientapi.DiskItem) bool {
	if item.Kind != agentapi.JobItem || c.Job != 0 && (!item.Own || item.Job.Job != c.Job) {
		return false
	}
	return item.State == agentapi.Unfetched || item.State == agentapi.Owed && c.Force
}
