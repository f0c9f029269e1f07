package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/units"
)

// exitUnknown is a monitoring plugin's status when it could not check.
const exitUnknown Exit = 3

type triageOptions struct {
	since          time.Duration
	all, unchecked bool
}

func (a *app) triageCommand() *cobra.Command {
	var options triageOptions
	cmd := a.withJSON(a.command("triage [--since TIME] [NODE... | JOB]", "Say what is wrong, where, since when, and what to do", 0, -1,
		func(ctx context.Context, args []string) error { return a.triage(ctx, args, options) }))
	cmd.Long = cmd.Short + ".\nGiven a running job, it samples that for three seconds and says where its time goes.\n" +
		"It exits with 0, 1 or 2 for healthy, warning or critical, and with 3 if it could not check."
	durationFlag(cmd, &options.since, "since", "tell all that happened in this `TIME`, as in 6h")
	cmd.Flags().BoolVarP(&options.all, "all", "a", false, "also list what is silenced")
	cmd.Flags().BoolVar(&options.unchecked, "unchecked", false, "list only what could not be checked")
	// To a monitor 1 and 2 are findings, so hecate's own failures are 3, a mistyped flag among them.
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.unknown(run(cmd, args)) }
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return a.unknown(flagError(cmd, err)) })
	return cmd
}

func (a *app) unknown(err error) error {
	if _, isExit := errors.AsType[Exit](err); err == nil || isExit || errors.Is(err, context.Canceled) {
		return err
	}
	if notice("%v", err); !a.json {
		_ = printLine("UNKNOWN: could not check")
	}
	return exitUnknown
}

func (a *app) triage(ctx context.Context, args []string, options triageOptions) error {
	query := findings.Query{Since: options.since}
	var sampled *clientapi.Sampled
	var err error
	if ref, isJob := a.jobAmong(ctx, args); isJob && options.since == 0 {
		status.set("sampling job " + ref.String())
		one, err := client.Ask(ctx, a.client, clientapi.Sample, ref)
		if status.set(""); err != nil {
			return err
		}
		sampled, query.Job, query.Nodes = &one, ref.Job, []string{one.Node}
	} else if isJob {
		query.Job = ref.Job
	} else if query.Nodes, err = expandAll(args); err != nil {
		return err
	}
	report, err := client.Ask(ctx, a.client, clientapi.Triage, clientapi.TriageRequest{Query: query, Patient: true})
	if err != nil {
		return err
	}
	word, exit := verdictOf(report)
	head := word + ": " + describe.Status(report)
	if !options.all && options.since == 0 {
		report.Findings = slices.DeleteFunc(report.Findings, func(f findings.Finding) bool { return !f.Silenced.IsZero() })
	}
	return cmp.Or(a.printTriage(head, report, sampled, options), exit)
}

// jobAmong returns the job that the arguments are, unless a node has that name.
func (a *app) jobAmong(ctx context.Context, args []string) (job.Ref, bool) {
	ref, err := job.ParseRef(strings.Join(args, " "))
	if err != nil {
		return ref, false
	}
	_, err = client.Ask(ctx, a.client, clientapi.Inspect, args[0])
	return ref, err != nil
}

func verdictOf(r findings.Report) (word string, exit error) {
	if worst := r.Worst(); worst > checks.Info {
		return strings.ToUpper(worst.String()), Exit(worst)
	} else if len(r.Blind) > 0 || len(r.Checked) == 0 {
		return "UNKNOWN", exitUnknown
	}
	return "OK", nil
}

func (a *app) printTriage(head string, r findings.Report, sampled *clientapi.Sampled, options triageOptions) error {
	now := time.Now()
	switch {
	case options.unchecked && a.json:
		return printJSON(jsonout.Map(r.Unchecked, jsonout.UncheckedOf))
	case options.unchecked:
		return printRows(describe.Unchecked(r.Unchecked))
	case a.json:
		rows := jsonout.Map(r.Findings, jsonout.FindingOf)
		if sampled != nil {
			rows = slices.Insert(rows, 0, jsonout.FindingOf(describe.Sampled(*sampled, now)))
			rows[0].Sample = jsonout.SampleOf(sampled.Sample)
		}
		return printJSON(rows)
	case options.since > 0:
		return cmp.Or(printLine(head), printTimeline(r.Findings, options.since, now))
	case sampled != nil:
		return cmp.Or(printSample(*sampled, now), printFindings(r.Findings, now))
	}
	err := cmp.Or(printLine(head), printFindings(r.Findings, now))
	if rows := describe.Unchecked(r.Unchecked); err == nil && len(rows) > 0 {
		return cmp.Or(printLine(""), printLine("Not checked:"), printTable(jsonout.Map(rows, func(row describe.Row) []string { return []string{"", row.Label, row.Value} })))
	}
	return err
}

func printFindings(findings []findings.Finding, now time.Time) error {
	for _, f := range findings {
		if _, err := io.WriteString(os.Stdout, "\n"+describe.FindingText(f, now)); err != nil {
			return err
		}
	}
	return nil
}

// printTimeline has the oldest first, as a log does.
func printTimeline(findings []findings.Finding, since time.Duration, now time.Time) error {
	if len(findings) == 0 {
		return printLine("Nothing was found in the last " + units.Duration(since) + ".")
	}
	rows := [][]string{{}, {"BEGAN", "LASTED", "SEVERITY", "NODE", "FINDING", "OUTCOME", "SUMMARY"}}
	for _, f := range slices.Backward(findings) {
		rows = append(rows, []string{
			describe.Clock(f.Since, now), units.Duration(describe.Lasted(f, now).Round(time.Second)), f.Severity.String(), describe.Where(f), string(f.Code),
			cmp.Or(f.Outcome, describe.Attention(f, now), "open"), f.Summary,
		})
	}
	return printTable(rows, 1)
}

func printSample(s clientapi.Sampled, now time.Time) error {
	f := describe.Sampled(s, now)
	shares := [][]string{}
	for _, state := range sampler.States {
		shares = append(shares, []string{"", string(state), units.Percent(s.Shares[state]), strings.Repeat("#", int(30*min(1, max(0, s.Shares[state]))+0.5))})
	}
	var advice describe.Rows
	for _, line := range describe.Details(s.Sample) {
		advice.Add("seen", line)
	}
	advice.Add("cause", f.Cause)
	advice.Add("next", f.Next)
	processes := append([][]string{slices.Clone(describe.ProcessTitles)}, jsonout.Map(s.Processes, describe.Process)...)
	return cmp.Or(printLine(fmt.Sprintf("%s (sampled on %s for %s)", f.Summary, s.Node, units.Age(s.Length))), printTable(shares, 2),
		printLine(""), printTable(processes, 0, 2, 3, 4, 5, 6), printLine(""), printRows(advice))
}
