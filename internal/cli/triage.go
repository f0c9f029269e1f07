package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
)

// exitUnknown is the status by which a monitoring plugin says that it could not check.
const exitUnknown Exit = 3

type triageOptions struct {
	since     time.Duration
	all       bool
	unchecked bool
}

func (a onCallCommands) triageCommand() *cobra.Command {
	var options triageOptions
	cmd := a.command("triage [--since TIME] [NODE... | JOB]", "Say what is wrong, where, since when, and what to do",
		0, unlimited, func(ctx context.Context, args []string) error { return a.triage(ctx, args, options) })
	addHelp(cmd, "Given a running job, it samples the job for three seconds and says where its time goes.",
		"For a job on several nodes, it names the rank that holds the others up.",
		"It exits with 0, 1 or 2 for healthy, warning or critical, and with 3 if it could not check.")
	durationFlag(cmd, &options.since, "since", "list all findings of the last `TIME`, as in 6h")
	cmd.Flags().BoolVarP(&options.all, "all", "a", false, "also list what is silenced")
	cmd.Flags().BoolVar(&options.unchecked, "unchecked", false, "list only what could not be checked")
	// A monitor reads the statuses 1 and 2 as findings, so every failure of hecate itself must exit with 3.
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.failAsUnknown(run(cmd, args)) }
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return a.failAsUnknown(flagError(cmd, err)) })
	return a.withJSON(cmd)
}

// failAsUnknown prints a failure and returns exitUnknown. It leaves nil, an Exit and an interrupt unchanged.
func (a onCallCommands) failAsUnknown(err error) error {
	if _, isExit := errors.AsType[Exit](err); err == nil || isExit || errors.Is(err, context.Canceled) {
		return err
	}
	notice("%v", err)
	if !a.json {
		_ = printLine("UNKNOWN: could not check")
	}
	return exitUnknown
}

func (a onCallCommands) triage(ctx context.Context, args []string, options triageOptions) error {
	query, sampled, err := a.triageQuery(ctx, args, options.since)
	if err != nil {
		return err
	}
	report, err := client.Ask(ctx, a.client, clientapi.Triage, clientapi.TriageRequest{Query: query, Patient: true})
	if err != nil {
		return err
	}
	word, exit := monitorStatus(report)
	headline := word + ": " + describe.Status(report)
	if !options.all && options.since == 0 {
		report.Findings = slices.DeleteFunc(report.Findings, func(f findings.Finding) bool { return !f.SilencedUntil.IsZero() })
	}
	if err := a.printTriage(headline, report, sampled, options); err != nil {
		return err
	}
	return exit
}

// triageQuery builds the query for the arguments. For a job without --since, it also samples the job, and limits the
// query to the job's nodes. Otherwise the sample is nil.
func (a onCallCommands) triageQuery(
	ctx context.Context, args []string, since time.Duration,
) (findings.Query, *clientapi.Sampled, error) {
	ref, isJob := a.argsAsJob(ctx, args)
	if !isJob {
		nodes, err := expandNodesOrAll(args)
		return findings.Query{Since: since, Nodes: nodes}, nil, err
	}
	if since != 0 {
		return findings.Query{Since: since, Job: ref.Job}, nil, nil
	}
	status.set("sampling job " + ref.String())
	defer status.clear()
	sampled, err := client.Ask(ctx, a.client, clientapi.Sample, ref)
	nodes := []string{sampled.Node}
	for _, part := range sampled.Parts {
		nodes = append(nodes, part.Node)
	}
	return findings.Query{Job: ref.Job, Nodes: slices.Compact(nodes)}, &sampled, err
}

// argsAsJob reads the arguments as one job id. A node of the same name takes precedence.
func (a onCallCommands) argsAsJob(ctx context.Context, args []string) (ref job.Ref, ok bool) {
	ref, err := job.ParseRef(strings.Join(args, " "))
	if err != nil {
		return ref, false
	}
	_, err = client.Ask(ctx, a.client, clientapi.Inspect, args[0])
	return ref, err != nil
}

// monitorStatus returns a report's status word and exit status, by the convention of monitoring plugins.
func monitorStatus(r findings.Report) (word string, exit error) {
	if worst := r.Worst(); worst > checks.Info {
		return strings.ToUpper(worst.String()), Exit(worst)
	}
	if len(r.Unknown) > 0 || len(r.Checked) == 0 {
		return "UNKNOWN", exitUnknown
	}
	return "OK", nil
}
