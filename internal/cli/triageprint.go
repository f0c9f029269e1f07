package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/units"
)

// printTriage prints a report in the form that the options ask for. sampled is nil unless a job was sampled.
func (a onCallCommands) printTriage(
	headline string, r findings.Report, sampled *clientapi.Sampled, options triageOptions,
) error {
	now := a.client.Now()
	var out printer
	switch {
	case options.unchecked && a.json:
		return printJSON(jsonout.Map(r.Unchecked, jsonout.UncheckedOf))
	case options.unchecked:
		return printRows(describe.Unchecked(r.Unchecked))
	case a.json:
		rows := jsonout.Map(r.Findings, jsonout.FindingOf)
		if sampled != nil {
			first := jsonout.FindingOf(describe.Sampled(*sampled, now))
			if sampled.Ranks != nil {
				first.Ranks = jsonout.RanksOf(sampled.Ranks)
			} else {
				first.Sample = jsonout.SampleOf(sampled.Sample)
			}
			rows = slices.Insert(rows, 0, first)
		}
		return printJSON(rows)
	case options.since > 0:
		out.line(headline)
		printTimeline(&out, r.Findings, options.since, now)
	case sampled != nil && sampled.Ranks != nil:
		printRanks(&out, *sampled, now)
		printFindings(&out, r.Findings, now)
	case sampled != nil:
		printSample(&out, *sampled, now)
		printFindings(&out, r.Findings, now)
	default:
		out.line(headline)
		printFindings(&out, r.Findings, now)
		printUnchecked(&out, describe.Unchecked(r.Unchecked))
	}
	return out.err
}

func printFindings(out *printer, list []findings.Finding, now time.Time) {
	for _, f := range list {
		out.raw("\n" + describe.FindingText(f, now))
	}
}

func printUnchecked(out *printer, rows describe.Rows) {
	if len(rows) == 0 {
		return
	}
	out.line("")
	out.line("Not checked:")
	out.table(jsonout.Map(rows, func(row describe.Row) []string { return []string{"", row.Label, row.Value} }))
}

// printTimeline prints one line for each finding, oldest first.
func printTimeline(out *printer, list []findings.Finding, since time.Duration, now time.Time) {
	if len(list) == 0 {
		out.line("Nothing was found in the last " + units.Duration(since) + ".")
		return
	}
	rows := [][]string{{}, {"BEGAN", "LASTED", "SEVERITY", "NODE", "FINDING", "OUTCOME", "SUMMARY"}}
	for _, f := range slices.Backward(list) {
		lasted := units.Duration(describe.Lasted(f, now).Round(time.Second))
		outcome := cmp.Or(f.Outcome, describe.Attention(f, now), "open")
		rows = append(rows, []string{
			describe.Clock(f.Since, now), lasted, f.Severity.String(), describe.Where(f), string(f.Code), outcome, f.Summary,
		})
	}
	out.table(rows, 1)
}

// printSample prints where a sampled job spent its time, its processes, and what to do.
func printSample(out *printer, s clientapi.Sampled, now time.Time) {
	const barWidth = 30
	var shares [][]string
	for _, state := range sampler.States {
		share := s.Shares[state]
		bar := strings.Repeat("#", int(barWidth*min(1, max(0, share))+0.5))
		shares = append(shares, []string{"", string(state), units.Percent(share), bar})
	}
	processes := [][]string{slices.Clone(describe.ProcessTitles)}
	processes = append(processes, jsonout.Map(s.Processes, describe.Process)...)
	finding := describe.Sampled(s, now)
	var advice describe.Rows
	for _, line := range describe.Details(s.Sample) {
		advice.Add("seen", line)
	}
	advice.Add("cause", finding.Cause)
	advice.Add("next", finding.Next)

	out.line(fmt.Sprintf("%s (sampled on %s for %s)", finding.Summary, s.Node, units.Age(s.Length)))
	out.table(shares, 2)
	out.line("")
	out.table(processes, 0, 2, 3, 4, 5, 6)
	out.line("")
	out.rows(advice)
}

// printRanks prints a gang's ranks side by side. The finding slow-rank follows with the cause, if one is slow.
func printRanks(out *printer, s clientapi.Sampled, now time.Time) {
	finding, table := describe.Sampled(s, now), [][]string{slices.Clone(describe.RankTitles)}
	for _, rank := range s.Ranks.Ranks {
		table = append(table, describe.Rank(s.Ranks, rank))
	}
	out.line(finding.Summary)
	if s.Ranks.Doubt != "" {
		out.line(s.Ranks.Doubt)
	}
	out.line("")
	out.table(table, 0, 2, 3, 4, 5, 6, 7, 8)
}
