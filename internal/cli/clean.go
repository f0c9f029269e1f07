package cli

import (
	"bufio"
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

func (a resultCommands) duCommand() *cobra.Command {
	const short = "Show the disk space that hecate takes, by job, workspace and cache"
	return a.withJSON(a.command("du [NODE...]", short, 0, unlimited, a.diskUse))
}

func (a resultCommands) diskUse(ctx context.Context, args []string) error {
	nodes, err := expandNodes(args)
	if err != nil {
		return err
	}
	disks, err := client.Ask(ctx, a.client, clientapi.DiskUse, nodes)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(jsonout.Map(disks, jsonout.DiskOf))
	}
	return printTable(describe.Disks(disks), describe.DiskSizeColumn)
}

// cleaner holds the state of one `hecate clean`.
type cleaner struct {
	*app
	clientapi.CleanRequest
	yes bool
}

func (a resultCommands) cleanCommand() *cobra.Command {
	c := &cleaner{app: a.app}
	cmd := a.command("clean [--logs] [--results | --job ID] [NODE...]", "Free disk space on nodes", 0, unlimited, c.clean)
	addHelp(cmd, "It deletes caches, idle workspaces and results that have been fetched.",
		"It keeps the files of running jobs, and results that have yet to be delivered.",
		"On a terminal, it lists the files that nobody has fetched and asks before it deletes them.")
	cmd.Flags().BoolVar(&c.Logs, "logs", false, "also delete the logs of finished jobs")
	cmd.Flags().BoolVar(&c.Unfetched, "results", false, "also delete results that nobody has fetched")
	parsedFlag(cmd, &c.Job, "job", "delete only the files and logs of job `ID`", parseWholeJob)
	cmd.Flags().BoolVar(&c.Force, "force", false, "with --job, also delete its results that could not be delivered")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	return a.withJSON(cmd)
}

func parseWholeJob(value string) (job.ID, error) {
	ref, err := job.ParseRef(value)
	if err != nil {
		return 0, err
	}
	if ref.Task != job.Whole || ref.Job == 0 {
		return 0, errors.New("name a whole job, as in 7; an array's tasks share their files")
	}
	return ref.Job, nil
}

func (c *cleaner) clean(ctx context.Context, args []string) (err error) {
	if c.Force && c.Job == 0 {
		return wire.Invalid.Errorf("--force needs --job")
	}
	c.Nodes, err = expandNodes(args)
	if err != nil {
		return err
	}
	if (c.Unfetched || c.Job != 0) && !c.yes && isTerminal(os.Stdin) {
		if err := c.confirmDeletion(ctx); err != nil {
			return err
		}
	}
	cleaned, err := client.Ask(ctx, c.client, clientapi.Clean, c.CleanRequest)
	if err != nil {
		return err
	}
	if err := c.printCleaned(cleaned); err != nil {
		return err
	}
	if c.Job != 0 && slices.ContainsFunc(cleaned, func(node clientapi.Cleaned) bool { return node.Spared > 0 }) {
		return fmt.Errorf("the results of job %s have not been delivered; "+
			"`hecate get %[1]s` does that, and --force deletes them", c.Job)
	}
	return nil
}

func (c *cleaner) printCleaned(cleaned []clientapi.Cleaned) error {
	if c.json {
		return printJSON(jsonout.Map(cleaned, jsonout.CleanedOf))
	}
	return printTable(jsonout.Map(cleaned, func(n clientapi.Cleaned) []string { return []string{n.Node, n.Outcome()} }))
}

// confirmDeletion lists the results of which the request would delete the only copy, and asks the user. It narrows
// the request to the listed results, so that any that appear in the meantime are kept.
func (c *cleaner) confirmDeletion(ctx context.Context) error {
	disks, err := client.Ask(ctx, c.client, clientapi.DiskUse, c.Nodes)
	if err != nil {
		return err
	}
	rows := [][]string{describe.DiskTitles}
	var total int64
	for _, disk := range disks {
		for _, item := range disk.Items {
			if !c.deletesOnlyCopy(item) {
				continue
			}
			if c.Job == 0 { // --results does not delete logs, so they do not count
				item.Logs = 0
			}
			rows = append(rows, describe.DiskRow(disk.Node, item))
			total += item.Bytes()
			c.Agreed = append(c.Agreed, item.Job)
		}
	}
	c.Unfetched = false
	if len(c.Agreed) == 0 {
		return nil
	}
	if err := writeTable(os.Stderr, rows, describe.DiskSizeColumn); err != nil {
		return err
	}
	if confirm(ctx, bufio.NewReader(os.Stdin), "Delete these "+units.Bytes(total)+" for good? [y/N] ") {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.New("nothing was deleted")
}

// deletesOnlyCopy reports whether the request deletes item, and item holds results that exist nowhere else.
func (c *cleaner) deletesOnlyCopy(item clientapi.DiskItem) bool {
	if item.Kind != agentapi.JobItem || c.Job != 0 && (!item.Own || item.Job.Job != c.Job) {
		return false
	}
	return item.State == agentapi.Unfetched || item.State == agentapi.Owed && c.Force
}
