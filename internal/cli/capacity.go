package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hecate/internal/capacity"
	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/plot"
	"hecate/internal/render/prometheus"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// mostServers bounds the calculator, whose time grows with them.
const mostServers = 1_000_000

type capacityOptions struct {
	window, service time.Duration
	rate, target    float64
	servers         int
	jobType         string
}

func (a *app) capacityCommand() *cobra.Command {
	o := capacityOptions{target: capacity.DefaultTarget}
	cmd := a.withJSON(a.command("capacity [--window TIME] [-t TYPE] | --rate N --service TIME [--servers N]", "Show how full the swarm is, and how much more it can take", 0, 0,
		func(ctx context.Context, _ []string) error { return a.capacity(ctx, o) }))
	cmd.Long = cmd.Short + ".\nWith --rate and --service it is a calculator for an M/M/c queue, and needs no swarm."
	durationFlag(cmd, &o.window, "window", "look back this `TIME` (default 1h, at most 30d)")
	cmd.Flags().StringVarP(&o.jobType, "type", "t", "", "give the details of this job `TYPE`, in place of the swarm's")
	parsedFlag(cmd, &o.target, "target", "the `SHARE` of the servers to plan to use (default 0.6)", units.ParseShare)
	parsedFlag(cmd, &o.rate, "rate", "calculate for `N` jobs a second, or N/min or N/h", units.ParseRate)
	durationFlag(cmd, &o.service, "service", "each of which holds a server for this `TIME`")
	parsedFlag(cmd, &o.servers, "servers", "with `N` servers (default: as many as the target needs)", func(value string) (int, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > mostServers {
			return 0, fmt.Errorf("%q is not a whole number from 1 to %d", value, mostServers)
		}
		return n, nil
	})
	measured := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.rate > 0 || o.service > 0 || o.servers > 0 { // which needs no state directory
			return a.calculate(o)
		}
		return measured(cmd, args)
	}
	return cmd
}

func (a *app) calculate(o capacityOptions) error {
	q := capacity.Queue{Rate: o.rate, Service: o.service.Seconds(), Servers: o.servers, Variability: 1}
	switch {
	case o.rate == 0 || o.service == 0:
		return wire.Invalid.Errorf("the calculator needs both --rate and --service, as in --rate 100 --service 6ms")
	case o.window > 0 || o.jobType != "":
		return wire.Invalid.Errorf("--window and --type are for measured figures, and --rate for the calculator")
	case q.Load()/o.target > 1e15 || o.servers == 0 && q.ServersFor(o.target) > mostServers:
		return wire.Invalid.Errorf("that load needs more than %d servers, which is the calculator's limit", mostServers)
	}
	q.Servers = cmp.Or(q.Servers, q.ServersFor(o.target))
	c := jsonout.CalculationOf(q, o.target)
	if a.json {
		return printJSON(c)
	}
	var rows describe.Rows
	if rows.Add("utilisation", units.Percent(c.Utilization)+" of "+text.Count(q.Servers, "server")); q.Stable() {
		rows.Add("wait", units.Seconds(*c.Wait)+" on average; "+units.Percent(*c.Delayed)+" of jobs wait at all")
		rows.Add("in the system", units.Seconds(*c.TimeInSystem)+" on average, and "+units.Seconds(*c.P99)+" at p99")
	} else {
		rows.Add("wait", "no prediction at or above 100%: the queue grows by "+units.Rate(q.Growth()))
	}
	rows.Add("servers needed", strconv.Itoa(c.Needed)+" for a target of "+units.Percent(o.target)+", with no spare")
	return cmp.Or(printRows(rows), printCharts(describe.WaitingCurve(q, nil)))
}

func (a *app) capacity(ctx context.Context, o capacityOptions) error {
	if o.window > capacity.Longest {
		return wire.Invalid.Errorf("--window: statistics are kept for %s", units.Duration(capacity.Longest))
	}
	picture, err := client.Ask(ctx, a.client, clientapi.Capacity, cmp.Or(o.window, time.Hour))
	if err != nil {
		return err
	}
	r, chosen := picture.Report, picture.Swarm
	if name := strings.ToLower(o.jobType); name != "" {
		if r.Types = slices.DeleteFunc(slices.Clone(r.Types), func(row capacity.Row) bool { return row.Type != name }); len(r.Types) > 0 {
			chosen = r.Types[0]
		} else if known := a.client.Overview().Types; !slices.Contains(known, name) {
			return wire.Invalid.Wrap(text.Unknown("job type", name, known))
		} else if !a.json {
			return printLine("No " + name + " job came or went in the last " + units.Duration(r.Window) + ".")
		}
	}
	if a.json {
		return printJSON(jsonout.CapacityOf(r, o.target))
	}
	return printCapacity(picture.Report, chosen, o.target)
}

func printCapacity(r capacity.Report, chosen capacity.Row, target float64) error {
	rates := [][]string{slices.Clone(describe.CapacityTitles), describe.CapacityRow(r.Swarm)}
	return cmp.Or(
		printLine(fmt.Sprintf("The last %s, of which %s was observed.", units.Duration(r.Window), units.Duration(min(r.Window, r.Observed.Round(time.Second))))), printLine(""),
		printTable(append(rates, jsonout.Map(r.Types, describe.CapacityRow)...), 1, 2, 3, 4, 5, 6, 7, 8), printLine(""),
		printRows(append(describe.Rows{{Label: "details of", Value: describe.RowName(chosen)}}, describe.Judgement(r, chosen, target)...)), printLine(""),
		printTable(describe.Percentiles(chosen), 1, 2, 3), printCharts(describe.Charts(chosen, nil)...),
	)
}

// printCharts sets them side by side, as far as the terminal has room.
func printCharts(charts ...plot.Chart) error {
	const width, height = 39, 10
	glyphs := plot.ASCII
	if plot.UTF8(os.Getenv) {
		glyphs = plot.Unicode
	}
	columns, _, _ := term.GetSize(int(os.Stdout.Fd()))
	for group := range slices.Chunk(charts, max(1, cmp.Or(columns, 80)/(width+1))) {
		rows := make([][]string, height+1)
		for _, chart := range group {
			for i, line := range chart.Draw(glyphs, width, height, func(s string) string { return s }) {
				rows[i+1] = append(rows[i+1], line)
			}
		}
		if err := printTable(rows); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) metricsCommand() *cobra.Command {
	var out string
	cmd := a.command("metrics [--out FILE]", "Print the swarm's metrics, for Prometheus", 0, 0, func(ctx context.Context, _ []string) error {
		gauges, err := client.Ask(ctx, a.client, clientapi.Metrics, wire.None{})
		var all bytes.Buffer
		if err == nil {
			err = prometheus.Write(&all, gauges, a.client.Overview().Types)
		}
		if err == nil && out != "" {
			return statedir.Replace(out, &all, 0o644)
		} else if err == nil {
			_, err = all.WriteTo(os.Stdout)
		}
		return err
	})
	cmd.Flags().StringVar(&out, "out", "", "replace `FILE` in one step, as node_exporter's textfile collector needs")
	return cmd
}
