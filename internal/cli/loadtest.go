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
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/units"
)

// These bound a load test, far above what a swarm can do.
const (
	mostRates   = 100
	highestRate = 10000
)

func (a *app) loadtestCommand() *cobra.Command {
	var flags jobFlags
	request := clientapi.LoadRequest{Ramp: capacity.Ramp{Length: 10 * time.Second, Target: capacity.DefaultTarget}}
	cmd := a.command("loadtest [JOB FLAGS] --rates N,N... [--step TIME] [--slo TIME] -- CMD...", "Offer real jobs at rising rates, and find the knee", 1, -1,
		func(ctx context.Context, argv []string) error {
			if len(request.Rates) == 0 {
				return wire.Invalid.Errorf("say how many jobs a second to offer, as in --rates 5,10,20,40")
			}
			prepared, err := a.prepare(ctx, &flags, argv)
			if err != nil {
				return err
			} else if prepared.IsArray() {
				return wire.Invalid.Errorf("a load test offers single jobs, so it takes no --array or --each")
			}
			release, err := prepared.Capture(ctx)
			if err != nil {
				return err
			}
			defer release()
			printNotices(prepared.Notices)
			request.Submission, request.Seed = prepared.Submission, cmp.Or(request.Seed, rand.Uint64())
			return a.loadtest(ctx, request)
		})
	cmd.Long = cmd.Short + ".\nJobs arrive at random, whatever the swarm does, and each one's latency counts from when it was due.\n" +
		"They stay out of the job list and of routing's history, and Ctrl-C removes them."
	cmd.Flags().SortFlags = false
	parsedFlag(cmd, &request.Rates, "rates", "jobs a second for each step, as `N,N...`", parseRates)
	durationFlag(cmd, &request.Length, "step", "hold each rate for this `TIME` (default 10s)")
	durationFlag(cmd, &request.SLO, "slo", "the `TIME` within which 99 jobs in 100 must succeed (default: the type's slo)")
	parsedFlag(cmd, &request.Target, "target", "the `SHARE` of the knee to plan for (default 0.6)", units.ParseShare)
	cmd.Flags().Uint64Var(&request.Seed, "seed", 0, "repeat the arrivals of another run with the same `N`")
	return a.withJSON(flags.attach(cmd))
}

func parseRates(list string) (rates []float64, err error) {
	for word := range strings.SplitSeq(list, ",") {
		rate, err := units.ParseRate(word)
		if err != nil {
			return nil, err
		} else if rates = append(rates, rate); rate > highestRate || len(rates) > mostRates {
			return nil, fmt.Errorf("the limits are %d rates, of %d a second", mostRates, highestRate)
		}
	}
	return rates, nil
}

// loadtest prints each step as it ends. An interrupt stops the test, and what was measured until then is still shown.
func (a *app) loadtest(interrupted context.Context, request clientapi.LoadRequest) error {
	session, err := a.client.Session(interrupted)
	if err != nil {
		return err
	}
	call, err := clientapi.LoadTest.Open(context.WithoutCancel(interrupted), session, request)
	if err != nil {
		return err
	}
	defer call.Close()
	defer context.AfterFunc(interrupted, func() { _ = call.Send(clientapi.LoadRequest{Stop: true}) })()
	var ramp capacity.Ramp
	err = call.Each(func(p clientapi.LoadProgress) error {
		if p.Rejected != nil {
			printDecision(*p.Rejected)
			return ExitRejected
		}
		shown := len(ramp.Done())
		ramp = *p.Ramp
		status.set(describe.RampProgress(ramp))
		return a.printSteps(ramp.Done(), shown)
	})
	if status.set(""); errors.Is(err, wire.ErrBroken) {
		return errors.New("the coordinator went away; the next one removes the load test's jobs")
	} else if err != nil {
		return a.refusal(err)
	}
	if a.json {
		return cmp.Or(printJSON(jsonout.RampOf(ramp)), interrupted.Err())
	} else if len(ramp.Steps) > 0 {
		err = cmp.Or(printCharts(describe.RampCharts(ramp)...), printLine(""))
	}
	return cmp.Or(err, printRows(describe.Knee(ramp)), interrupted.Err())
}

// printSteps prints those from one on, in columns of a fixed width, since the later ones are not known yet.
func (a *app) printSteps(steps []capacity.Step, from int) error {
	rows := jsonout.Map(steps[min(from, len(steps)):], describe.Step)
	if len(rows) == 0 || a.json {
		return nil
	} else if from == 0 {
		rows = slices.Insert(rows, 0, describe.StepTitles)
	}
	var lines strings.Builder
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			fmt.Fprintf(&lines, "%*s  ", max(6, len(describe.StepTitles[i])), cell)
		}
		lines.WriteString(row[len(row)-1] + "\n")
	}
	return newOutlet(os.Stdout).write([]byte(lines.String()))
}
