package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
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
	"hecate/internal/render/units"
)

// Limits on a load test. They are far above what a swarm can do.
const (
	maxSteps = 100
	maxRate  = 10000 // jobs a second
)

func (a capacityCommands) loadtestCommand() *cobra.Command {
	var flags jobFlags
	request := clientapi.LoadRequest{LoadTest: capacity.LoadTest{Length: 10 * time.Second, Target: capacity.DefaultTarget}}
	cmd := a.command("loadtest [JOB FLAGS] --rates N,N... [--step TIME] [--slo TIME] -- CMD...",
		"Offer real jobs at rising rates, and find the knee", 1, unlimited,
		func(ctx context.Context, argv []string) error { return a.loadtest(ctx, request, flags.draft(argv)) })
	addHelp(cmd,
		"Jobs arrive at random times, whether or not the swarm keeps up. Latency counts from when a job was due.",
		"The jobs stay out of the job list and of routing's history, and Ctrl-C removes them.")
	parsedFlag(cmd, &request.Rates, "rates", "jobs a second for each step, as `N,N...`", parseRates)
	durationFlag(cmd, &request.Length, "step", "hold each rate for this `TIME` (default 10s)")
	durationFlag(cmd, &request.SLO, "slo",
		"the `TIME` within which 99 jobs in 100 must succeed (default: the type's slo)")
	parsedFlag(cmd, &request.Target, "target", "the `SHARE` of the knee to plan for (default 0.6)", units.ParseShare)
	cmd.Flags().Uint64Var(&request.Seed, "seed", 0, "repeat the arrivals of another run with the same `N`")
	flags.addTo(cmd)
	return a.withJSON(cmd)
}

func parseRates(list string) (rates []float64, err error) {
	for word := range strings.SplitSeq(list, ",") {
		rate, err := units.ParseRate(word)
		if err != nil {
			return nil, err
		}
		rates = append(rates, rate)
		if rate > maxRate || len(rates) > maxSteps {
			return nil, fmt.Errorf("a load test takes at most %d rates, each of at most %d jobs a second", maxSteps, maxRate)
		}
	}
	return rates, nil
}

// loadtest runs a load test. A signal stops the test, and the steps that were measured until then are still shown.
func (a capacityCommands) loadtest(ctx context.Context, request clientapi.LoadRequest, draft client.Draft) error {
	if len(request.Rates) == 0 {
		return wire.Invalid.Errorf("say how many jobs a second to offer, as in --rates 5,10,20,40")
	}
	prepared, err := a.client.Prepare(ctx, draft)
	if err != nil {
		return err
	}
	if prepared.IsArray() {
		return wire.Invalid.Errorf("a load test offers single jobs, so it takes no --array or --each")
	}
	release, err := prepared.Capture(ctx)
	if err != nil {
		return err
	}
	defer release()
	prepared.OnUpload = showUpload
	if err := prepared.Upload(ctx); err != nil {
		return err
	}
	printNotices(prepared.Notices)
	request.Submission = prepared.Submission
	request.Seed = cmp.Or(request.Seed, rand.Uint64())

	ramp, err := a.runRamp(ctx, request)
	if err != nil {
		return runCommands(a).reportRefusal(err)
	}
	if err := a.printRamp(ramp); err != nil {
		return err
	}
	return ctx.Err()
}

// runRamp starts the load test, and prints each step as it ends. When ctx is cancelled, it asks the coordinator to
// stop, and still waits for the result.
func (a capacityCommands) runRamp(ctx context.Context, request clientapi.LoadRequest) (ramp capacity.LoadTest, err error) {
	session, err := a.client.Session(ctx)
	if err != nil {
		return ramp, err
	}
	call, err := clientapi.LoadTest.Open(context.WithoutCancel(ctx), session, request)
	if err != nil {
		return ramp, err
	}
	defer call.Close()
	unregister := context.AfterFunc(ctx, func() { _ = call.Send(clientapi.LoadRequest{Stop: true}) })
	defer unregister()
	defer status.clear()
	err = call.Each(func(p clientapi.LoadProgress) error {
		if p.Rejected != nil {
			printDecision(*p.Rejected)
			return ExitRejected
		}
		printed := len(ramp.Done())
		ramp = *p.Ramp
		status.set(describe.RampProgress(ramp))
		return a.printSteps(ramp.Done(), printed)
	})
	if errors.Is(err, wire.ErrBroken) {
		return ramp, errors.New("the coordinator went away; the next one removes the load test's jobs")
	}
	return ramp, err
}

// printSteps prints steps[from:]. The columns have fixed widths, since later steps are not known yet.
func (a capacityCommands) printSteps(steps []capacity.Step, from int) error {
	if a.json || from >= len(steps) {
		return nil
	}
	rows := jsonout.Map(steps[from:], describe.Step)
	if from == 0 {
		rows = slices.Insert(rows, 0, describe.StepTitles)
	}
	var lines strings.Builder
	for _, row := range rows {
		last := len(row) - 1
		for i, cell := range row[:last] {
			fmt.Fprintf(&lines, "%*s  ", max(6, len(describe.StepTitles[i])), cell)
		}
		lines.WriteString(row[last] + "\n")
	}
	return newOutputWriter(os.Stdout).write([]byte(lines.String()))
}

// printRamp prints the result of a load test.
func (a capacityCommands) printRamp(ramp capacity.LoadTest) error {
	if a.json {
		return printJSON(jsonout.RampOf(ramp))
	}
	var out printer
	if len(ramp.Steps) > 0 {
		out.charts(describe.RampCharts(ramp)...)
		out.line("")
	}
	out.rows(describe.Knee(ramp))
	return out.err
}
