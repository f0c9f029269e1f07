package ui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// askFetch offers to deliver a job's waiting results or to fetch its files, first asking of which attempt if it has had several.
func (c *console) askFetch() {
	j, _ := c.job()
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	request := clientapi.GetRequest{Job: j.Ref.Job, Dir: dir, Finish: j.ResultsWaiting}
	fetch := func() tea.Cmd { return c.fetch(request) }
	const safety = "No file of yours is overwritten."
	switch {
	case j.ResultsWaiting:
		c.askWhether("Deliver the results of job "+j.Ref.Job.String()+"?", fetch,
			"They go into its submit directory or, if that is gone, into "+dir+". "+safety)
	case j.Attempt > 1 && j.Ref.Task == job.Whole:
		latest := strconv.Itoa(j.Attempt)
		p := c.newPrompt("fetch the files of which attempt (1 to "+latest+")", "", func(answer string) tea.Cmd {
			answer = cmp.Or(strings.TrimSpace(answer), latest)
			if request.Attempt, _ = strconv.Atoi(answer); request.Attempt < 1 || request.Attempt > j.Attempt {
				c.fail(fmt.Errorf("job %s has no attempt %q", j.Ref, answer))
			} else {
				c.askWhether("Fetch the files of attempt "+answer+" of job "+j.Ref.String()+"?", fetch, "They go into "+dir+". "+safety)
			}
			return nil
		})
		p.input.Placeholder = latest
		c.open(p)
	default:
		c.askWhether("Fetch the files of job "+j.Ref.Job.String()+"?", fetch, "They go into "+dir+". "+safety)
	}
}

func (c *console) fetch(request clientapi.GetRequest) tea.Cmd {
	return func() tea.Msg {
		var notes []string
		files, failed := 0, false
		err := client.Each(c.ctx, c.client, clientapi.Get, request, func(event clientapi.Fetching) error {
			switch {
			case event.Transfer != nil:
				c.post(func() { c.say(plain, "fetching: "+event.Transfer.String()) })
			case event.Note != "":
				notes, failed = append(notes, event.Note), failed || event.Failed
			default:
				files++
			}
			return nil
		})
		summary := strings.Join(append([]string{"fetched " + text.Count(files, "file")}, notes...), "; ")
		if err == nil && failed {
			err = errors.New(summary)
		}
		return c.outcomeOf(err, summary)
	}
}

func (c *console) askClean() {
	n, _ := c.node()
	c.askWhether("Clean "+n.Name+"?", func() tea.Cmd { return c.clean(clientapi.CleanRequest{Nodes: []string{n.Name}}) },
		"Its caches and idle workspaces go. Logs stay, and so do results that nobody has fetched.")
}

func (c *console) askCleanJob() {
	j, _ := c.job()
	c.askWhether("Delete the files and logs of job "+j.Ref.Job.String()+" from its nodes?",
		func() tea.Cmd { return c.clean(clientapi.CleanRequest{Job: j.Ref.Job}) },
		slices.Concat([]string{"What has not been fetched is gone for good. Results that are waiting stay."}, j.Notes)...)
}

func (c *console) clean(request clientapi.CleanRequest) tea.Cmd {
	return act(c, clientapi.Clean, request, func(all []clientapi.Cleaned) {
		var outcomes []string
		for _, cleaned := range all {
			if cleaned.Freed > 0 || cleaned.Spared > 0 || cleaned.Error != "" || len(all) == 1 {
				outcomes = append(outcomes, cleaned.Node+": "+cleaned.Outcome())
			}
		}
		c.say(plain, cmp.Or(strings.Join(outcomes, "; "), "there was nothing to free"))
	})
}

func (c *console) openDiskUse() tea.Cmd {
	n, _ := c.node()
	return c.openPending("What hecate keeps on "+n.Name, "Measuring it.", func() (func(int) []string, error) {
		disks, err := client.Ask(c.ctx, c.client, clientapi.DiskUse, []string{n.Name})
		return func(width int) []string { return c.diskLines(disks, width) }, err
	})
}

// diskLines leaves out the first column of describe's list, as the page is of one node.
func (c *console) diskLines(disks []clientapi.Disk, width int) []string {
	var columns []draw.Column
	for i, title := range describe.DiskTitles[1:] {
		columns = append(columns, draw.Column{Title: title, Right: i+1 == describe.DiskSizeColumn})
	}
	var rows [][]string
	for _, row := range describe.Disks(disks)[1:] {
		for i := range row {
			row[i] = text.Clean(row[i])
		}
		rows = append(rows, row[1:])
	}
	const hint = "C on a node frees its cache, idle workspaces and fetched files. C on a job deletes that job's files and logs."
	return slices.Concat(c.wrappedTable(columns, rows, width), []string{""}, paragraph(faint, hint, width))
}
