package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/capacity"
	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

type capacityOptions struct {
	target float64
	// For measured figures.
	window  time.Duration
	jobType string
	// For the calculator.
	rate    float64
	service time.Duration
	servers int
}

func (a capacityCommands) capacityCommand() *cobra.Command {
	o := capacityOptions{target: capacity.DefaultTarget}
	cmd := statelessCommand("capacity [--window TIME] [-t TYPE] | --rate N --service TIME [--servers N]",
		"Show how full the swarm is, and how much more it can take", 0, 0,
		func(ctx context.Context, _ []string) error {
			if o.rate > 0 || o.service > 0 || o.servers > 0 {
				return a.calculate(o)
			}
			if err := a.openClient(); err != nil {
				return err
			}
			return a.showCapacity(ctx, o)
		})
	addHelp(cmd, "With --rate and --service it is a calculator for an M/M/c queue, and needs no swarm.")
	durationFlag(cmd, &o.window, "window", "look back this `TIME` (default 1h, at most 30d)")
	cmd.Flags().StringVarP(&o.jobType, "type", "t", "", "give the details of this job `TYPE`, in place of the swarm's")
	parsedFlag(cmd, &o.target, "target", "the `SHARE` of the servers to plan to use (default 0.6)", units.ParseShare)
	parsedFlag(cmd, &o.rate, "rate", "calculate for `N` jobs a second, or N/min or N/h", units.ParseRate)
	durationFlag(cmd, &o.service, "service", "calculate for jobs that each hold a server for this `TIME`")
	parsedFlag(cmd, &o.servers, "servers", "calculate for `N` servers (default: as many as the target needs)",
		parseServers)
	return a.withJSON(cmd)
}

func (a capacityCommands) showCapacity(ctx context.Context, o capacityOptions) error {
	if o.window > capacity.MaxWindow {
		return wire.Invalid.Errorf("--window: statistics are kept for %s", units.Duration(capacity.MaxWindow))
	}
	measured, err := client.Ask(ctx, a.client, clientapi.Capacity, cmp.Or(o.window, time.Hour))
	if err != nil {
		return err
	}
	report := measured.Report
	detailed := report.Swarm
	if name := strings.ToLower(o.jobType); name != "" {
		otherType := func(row capacity.Row) bool { return row.Type != name }
		report.Types = slices.DeleteFunc(slices.Clone(report.Types), otherType)
		known := a.client.Overview().Types
		switch {
		case len(report.Types) > 0:
			detailed = report.Types[0]
		case !slices.Contains(known, name):
			return wire.Invalid.Wrap(text.Unknown("job type", name, known))
		case !a.json:
			return printLine("No " + name + " job arrived or ended in the last " + units.Duration(report.Window) + ".")
		}
	}
	if a.json {
		out := jsonout.CapacityOf(report, o.target)
		out.Money = jsonout.MoneyOf(measured.Money)
		return printJSON(out)
	}
	return printCapacity(measured, detailed, o.target)
}

// printCapacity prints the rates of the swarm and of every type, and then the details of one row.
func printCapacity(measured clientapi.CapacityReport, detailed capacity.Row, target float64) error {
	r := measured.Report
	observed := min(r.Window, r.Observed.Round(time.Second))
	rates := [][]string{slices.Clone(describe.CapacityTitles), describe.CapacityRow(r.Swarm)}
	rates = append(rates, jsonout.Map(r.Types, describe.CapacityRow)...)
	details := describe.Rows{{Label: "details of", Value: describe.RowName(detailed)}}
	details = slices.Concat(describe.Money(measured.Money), details, describe.Judgement(r, detailed, target))

	var out printer
	out.rows(describe.Present(r, detailed))
	out.line("")
	out.line(fmt.Sprintf("The last %s, of which %s was observed.", units.Duration(r.Window), units.Duration(observed)))
	out.line("")
	out.table(rates, 1, 2, 3, 4, 5, 6, 7, 8)
	out.line("")
	out.rows(details)
	out.line("")
	out.table(describe.Percentiles(detailed), 1, 2, 3)
	out.charts(describe.Charts(detailed, nil)...)
	return out.err
}
