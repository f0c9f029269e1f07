package files

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// CleanNode asks for confirmation, and then deletes what a node keeps but does not need.
func CleanNode(h screen.Host, n clientapi.Node) {
	const effect = "Its caches and idle workspaces are deleted. Logs stay, and so do results that nobody has fetched."
	dialog.Confirm(h, "Clean "+n.Name+"?", func() { clean(h, clientapi.CleanRequest{Nodes: []string{n.Name}}) }, effect)
}

// CleanJob asks for confirmation, and then deletes a job's files and logs from its nodes.
func CleanJob(h screen.Host, j clientapi.Job) {
	const effect = "What has not been fetched is gone for good. Results that are waiting stay."
	question := "Delete the files and logs of job " + j.Ref.Job.String() + " from its nodes?"
	onYes := func() { clean(h, clientapi.CleanRequest{Job: j.Ref.Job}) }
	dialog.Confirm(h, question, onYes, append([]string{effect}, j.Notes...)...)
}

func clean(h screen.Host, request clientapi.CleanRequest) {
	screen.Act(h, clientapi.Clean, request, func(results []clientapi.Cleaned) {
		var outcomes []string
		for _, r := range results {
			if r.Freed > 0 || r.Spared > 0 || r.Error != "" || len(results) == 1 {
				outcomes = append(outcomes, r.Node+": "+r.Outcome())
			}
		}
		screen.Say(h, style.Plain, cmp.Or(strings.Join(outcomes, "; "), "there was nothing to free"))
	})
}

// OpenDiskUse opens a page that lists the disk space that hecate takes on a node.
func OpenDiskUse(h screen.Host, n clientapi.Node) {
	fetch := func(ctx context.Context, coordinator *client.Client) (dialog.Body, error) {
		disks, err := client.Ask(ctx, coordinator, clientapi.DiskUse, []string{n.Name})
		return func(c widget.Canvas, width int) []string { return diskLines(c, disks, width) }, err
	}
	dialog.OpenPending(h, "What hecate keeps on "+n.Name, "Measuring it.", fetch)
}

// diskLines draws the table of describe.Disks without its first column, the node, which is the same in every row.
func diskLines(c widget.Canvas, disks []clientapi.Disk, width int) []string {
	const hint = "C on a node frees its cache, idle workspaces and fetched files. " +
		"C on a job deletes that job's files and logs."
	var columns []draw.Column
	for i, title := range describe.DiskTitles {
		columns = append(columns, draw.Column{Title: title, Right: i == describe.DiskSizeColumn})
	}
	var rows [][]string
	for _, row := range describe.Disks(disks)[1:] { // the first row holds the titles
		for i := range row {
			row[i] = text.Clean(row[i])
		}
		rows = append(rows, row[1:])
	}
	table := c.WrappedTable(columns[1:], rows, width)
	return slices.Concat(table, []string{""}, widget.Paragraph(style.Faint, hint, width))
}
