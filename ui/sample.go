package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
)

// sampleTarget returns the selected job or, among findings, the first that the selected one affects.
func (c *console) sampleTarget() (ref job.Ref, hindrance string) {
	if c.top() != screen(c.triage) {
		j, _ := c.job()
		return j.Ref, unlessJob(func(j clientapi.Job) string { return when(j.State != job.Running, "is not running") })(c)
	} else if f, _ := c.triage.current(); f.Open() && len(f.Jobs) > 0 {
		return f.Jobs[0], ""
	}
	return ref, "no running job is affected"
}

func nothingToSample(c *console) string {
	_, hindrance := c.sampleTarget()
	return hindrance
}

func (c *console) sample() tea.Cmd {
	ref, _ := c.sampleTarget()
	return c.openPending("Where the time of job "+ref.String()+" goes", "Sampling it for three seconds.", func() (func(int) []string, error) {
		sampled, err := client.Ask(c.ctx, c.client, clientapi.Sample, ref)
		return func(width int) []string { return c.sampleLines(sampled, width) }, err
	})
}

func (c *console) sampleLines(s clientapi.Sampled, width int) []string {
	f := describe.Sampled(s, c.now)
	lines := append(paragraph(strong, text.Clean(f.Summary+", on "+s.Node), width), "")
	for _, state := range sampler.States {
		filled, empty := c.Bar(s.Shares[state], min(40, width-28))
		lines = append(lines, " "+c.Fit(string(state), 20)+active.Render(filled)+faint.Render(empty)+c.Right(units.Percent(s.Shares[state]), 5))
	}
	var advice describe.Rows
	for _, line := range describe.Details(s.Sample) {
		advice.Add("seen", line)
	}
	advice.Add("cause", f.Cause)
	advice.Add("next", f.Next)
	columns := make([]draw.Column, len(describe.ProcessTitles))
	for i, title := range describe.ProcessTitles {
		columns[i] = draw.Column{Title: title, Right: title != "PROCESS" && title != "MOSTLY", Most: 16}
	}
	columns[0].Drop, columns[len(columns)-1].Least = 1, 12
	var rows [][]string
	for _, p := range s.Processes {
		rows = append(rows, describe.Process(p))
	}
	table, _ := c.table(columns, rows, width, -1, false)
	return slices.Concat(lines, []string{""}, c.facts(advice, width), []string{""}, table)
}
