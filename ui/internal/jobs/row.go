package jobs

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Indexes of listColumns.
const (
	colMark = iota
	colID
	colType
	colName
	colState
	colNode
	colPriority
	colAccount
	colSubmitted
	colWait
	colTravel
	colTime
	colWhy
	columnCount
)

func listColumns(width int) []draw.Column {
	columns := []draw.Column{
		colMark:      {Sparse: true},
		colID:        {Title: "ID", Right: true},
		colType:      {Title: "TYPE", Max: 16, Drop: 1, Sparse: true},
		colName:      {Title: "JOB", Max: 12, Drop: 5},
		colState:     {Title: "STATE", Min: 7},
		colNode:      {Title: "NODE", Max: 14, Drop: 4},
		colPriority:  {Title: "PRIO", Right: true, Drop: 2, Sparse: true},
		colAccount:   {Title: "ACCOUNT", Max: 12, Drop: 1, Sparse: true},
		colSubmitted: {Title: "SUBMITTED", Right: true, Drop: 1, Sparse: true},
		colWait:      {Title: "WAIT", Right: true, Drop: 1, Sparse: true},
		colTravel:    {Title: "TRAVEL", Right: true, Drop: 1, Sparse: true},
		colTime:      {Title: "TIME", Right: true, Min: 5, Drop: 3},
		colWhy:       {Title: "WHY", Min: min(32, width/2-3)},
	}
	if width >= widget.Medium {
		columns[colName].Max = width / 4
		columns[colWhy].Min = 45
	}
	return columns
}

func cells(c widget.Canvas, j *clientapi.Job, urls string, depth, width int) []string {
	row := make([]string, columnCount)
	row[colID] = j.Ref.String()
	row[colState] = stateCell(j)
	row[colNode] = nodeCell(j, c.Now)
	row[colPriority] = draw.When(j.Priority != 0, strconv.Itoa(j.Priority))
	row[colTime] = describe.Elapsed(*j, c.Now)
	row[colWhy] = progressBar(c, j) + portsCell(j, urls) + describe.Reason(*j, c.Now) + withNotes("", j)

	jobType := draw.When(j.Type != route.DefaultType, j.Type)
	if width >= widget.Medium {
		row[colType] = jobType
		row[colName] = text.Clean(j.Name)
	} else { // one column for both
		row[colName] = text.Clean(cmp.Or(jobType, j.Name))
	}
	row[colName] = describe.Nested(row[colName], depth)
	if width >= widget.Wide {
		row[colAccount] = text.Clean(j.Account)
		row[colSubmitted] = describe.Clock(j.Submitted, c.Now)
		row[colWait] = optionalDuration(j.Wait)
		row[colTravel] = optionalDuration(j.Travel)
	}
	return row
}

func stateCell(j *clientapi.Job) string {
	if j.ResultsWaiting && j.State == job.Done {
		return style.Waiting.Render(string(j.State))
	}
	return style.Job(j.State).Render(string(j.State))
}

// nodeCell returns a job's node or, while the job waits, its place in the queue and its estimated start: "#2 ~4m".
func nodeCell(j *clientapi.Job, now time.Time) string {
	if j.Place == 0 && j.Start.IsZero() {
		return cmp.Or(j.Where(), "-")
	}
	cell := "#" + strconv.Itoa(j.Place)
	if j.Place == 0 {
		cell = "Slurm"
	}
	if !j.Start.IsZero() {
		cell += " ~" + describe.Roughly(j.Start.Sub(now))
	}
	return style.Waiting.Render(cell)
}

// portsCell returns the URLs that the console forwards a job's ports to, or else their numbers.
func portsCell(j *clientapi.Job, urls string) string {
	ports := describe.Ports(*j)
	words := cmp.Or(urls, draw.When(ports != "", "port "+ports))
	return draw.When(words != "", style.Active.Render(words)+"; ")
}

// withNotes appends a job's notes to words, and makes the result safe to draw.
func withNotes(words string, j *clientapi.Job) string {
	return text.Clean(strings.Join(append([]string{words}, j.Notes...), "; "))
}

func optionalDuration(d *time.Duration) string {
	if d == nil {
		return ""
	}
	return units.Duration(*d)
}

// progressBar returns a bar for a file transfer or a running array, and "" for any other job.
func progressBar(c widget.Canvas, j *clientapi.Job) string {
	var fraction float64
	switch {
	case j.Transfer != nil:
		fraction = float64(j.Transfer.Done) / float64(j.Transfer.Total)
	case j.Tasks != nil && j.State == job.Running:
		fraction = float64(j.Tasks.Ended) / float64(j.Tasks.Size)
	default:
		return ""
	}
	return c.Meter(style.Active, fraction, 8) + " "
}
