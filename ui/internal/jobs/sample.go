package jobs

import (
	"context"
	"slices"

	"hecate/internal/client"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Sample samples a running job's processes, and opens a page that shows where its time goes.
func Sample(h screen.Host, ref job.Ref) {
	fetch := func(ctx context.Context, coordinator *client.Client) (dialog.Body, error) {
		sampled, err := client.Ask(ctx, coordinator, clientapi.Sample, ref)
		return SampleBody(sampled), err
	}
	dialog.OpenPending(h, "Where the time of job "+ref.String()+" goes", "Sampling it for three seconds.", fetch)
}

// SampleBody returns the content of the page that Sample opens.
func SampleBody(s clientapi.Sampled) dialog.Body {
	if s.Ranks != nil {
		return ranksBody(s)
	}
	return func(c widget.Canvas, width int) []string {
		diagnosis := describe.Sampled(s, c.Now)
		lines := append(widget.Paragraph(style.Strong, text.Clean(diagnosis.Summary+", on "+s.Node), width), "")
		for _, state := range sampler.States {
			bar := c.Meter(style.Active, s.Shares[state], min(40, width-28))
			lines = append(lines, " "+c.Fit(string(state), 20)+bar+c.Right(units.Percent(s.Shares[state]), 5))
		}
		var advice describe.Rows
		for _, line := range describe.Details(s.Sample) {
			advice.Add("seen", line)
		}
		advice.Add("cause", diagnosis.Cause)
		advice.Add("next", diagnosis.Next)
		blank := []string{""}
		return slices.Concat(lines, blank, c.Facts(advice, width), blank, processTable(c, s.Processes, width))
	}
}

func processTable(c widget.Canvas, processes []sampler.Process, width int) []string {
	columns := make([]draw.Column, len(describe.ProcessTitles))
	for i, title := range describe.ProcessTitles {
		columns[i] = draw.Column{Title: title, Right: title != "PROCESS" && title != "MOSTLY", Max: 16}
	}
	columns[0].Drop = 1
	columns[len(columns)-1].Min = 12
	var rows [][]string
	for _, p := range processes {
		rows = append(rows, describe.Process(p))
	}
	return c.Table(columns, rows, width)
}

// ranksBody shows a gang's ranks side by side.
func ranksBody(s clientapi.Sampled) dialog.Body {
	return func(c widget.Canvas, width int) []string {
		diagnosis := describe.Sampled(s, c.Now)
		var advice describe.Rows
		for _, line := range diagnosis.Evidence {
			advice.Add("seen", line)
		}
		advice.Add("cause", diagnosis.Cause)
		advice.Add("next", diagnosis.Next)
		columns := make([]draw.Column, len(describe.RankTitles))
		for i, title := range describe.RankTitles {
			columns[i] = draw.Column{Title: title, Right: title != "NODE" && title != "", Max: 16}
			if title == "ASLEEP" || title == "GPU" {
				columns[i].Drop = 1
			}
		}
		var rows [][]string
		for _, rank := range s.Ranks.Ranks {
			rows = append(rows, describe.Rank(s.Ranks, rank))
		}
		summary, blank := widget.Paragraph(style.Strong, text.Clean(diagnosis.Summary), width), []string{""}
		return slices.Concat(summary, blank, c.Facts(advice, width), blank, c.Table(columns, rows, width))
	}
}
