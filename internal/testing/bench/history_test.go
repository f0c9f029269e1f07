//go:build linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/client"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
)

var finishedJobs = flag.Int("history.jobs", 1_000_000, "how many finished jobs BenchmarkHistory stores")

// BenchmarkHistory measures a coordinator whose database holds a million finished jobs.
func BenchmarkHistory(b *testing.B) {
	_, desk := newDesk(b, "")
	desk.Write(".config/hecate/routing.toml", "[guard]\nenabled = false\n") // so that the desk runs jobs
	self, _ := os.Executable()
	desk.Install(self, "simulator")
	desk.Run("BULK=$(printf %01000d 0) hecate run --env BULK -- echo hello && hecate stop")
	for stored := 1; stored < *finishedJobs; stored += copiesPerRun { // in parts, as a command's time is limited
		desk.Run(fmt.Sprint(roleVariable, "=historian simulator ", min(copiesPerRun, *finishedJobs-stored)))
	}
	b.ReportMetric(parseNumber(b, desk.Run("du -m .local/state/hecate/*/state.db | cut -f1")), "database-MB")

	b.ReportMetric(milliseconds(medianTimes(b, desk, 1, 5, "hecate stop", "hecate jobs")[0]), "first-command-ms")
	const crash = "sh -c 'hecate submit true; kill -9 $(pgrep -f \"" + theCoordinator + "\")'"
	b.ReportMetric(milliseconds(medianTimes(b, desk, 1, 5, crash, "hecate jobs")[0]), "first-after-crash-ms")
	for coreShare(b, desk, theCoordinator, time.Second) > 10 { //nolint:revive // until the database has been checked
	}
	b.ReportMetric(cpuTime(b, desk, theCoordinator).Seconds(), "check-cpu-s")

	names := []string{"jobs", "show", "logs", "run", "search"}
	commands := []string{
		"hecate jobs", "hecate show 2", "hecate logs 1", "hecate run --after 2 true", "hecate jobs --state lost",
	}
	for i, median := range medianTimes(b, desk, 1, 5, "", commands...) {
		b.ReportMetric(milliseconds(median), names[i]+"-ms")
	}
	b.ReportMetric(peakMB(b, desk, theCoordinator), "peak-MB")

	wait := desk.Start("hecate jobs --all | wc -l")
	begin := time.Now()
	b.ReportMetric(milliseconds(medianTimes(b, desk, 1, 20, "", "hecate run true")[0]), "run-while-listing-ms")
	if lines, _ := strconv.Atoi(strings.TrimSpace(wait().Stdout)); lines <= *finishedJobs {
		b.Errorf("the list has %d lines", lines)
	}
	b.ReportMetric(time.Since(begin).Seconds(), "list-all-s")
	b.ReportMetric(peakMB(b, desk, theCoordinator), "peak-listing-MB")
}

const copiesPerRun = 100_000

// storeHistory adds copies of job 1 to the database, and has the real state archive them. The program's argument says
// how many.
func storeHistory(ctx context.Context, c *client.Client) error {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, c.Home.Path(statedir.Database))
	if err != nil {
		return err
	}
	defer db.Close()
	saved, err := db.Load(ctx, 1)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(make([]store.Job, count), 10_000) {
		for i := range some {
			saved.Meta.LastJob++
			some[i] = saved.Jobs[0]
			some[i].ID, some[i].Archived = saved.Meta.LastJob, false
		}
		if err := archiveJobs(ctx, db, saved.Meta, some); err != nil {
			return err
		}
	}
	return nil
}

// archiveJobs stores new jobs that have finished, with the summaries that the state gives them and job 1's decision.
func archiveJobs(ctx context.Context, db *store.Store, meta store.Meta, jobs []store.Job) error {
	decision, err := db.Decision(ctx, job.ID(1))
	if err != nil {
		return err
	}
	s := state.New(state.Setup{Snapshot: store.Snapshot{JobSet: store.JobSet{Jobs: jobs}}, Now: time.Now()})
	s.Close()
	all := store.Batch{Meta: &meta}
	for batch, ok := s.Effects.TakeBatch(); ok; batch, ok = s.Effects.TakeBatch() {
		all.Jobs = append(all.Jobs, batch.Jobs...)
		s.Committed(nil)
	}
	for i := range all.Jobs {
		all.Jobs[i].Request, all.Jobs[i].Decision = jobs[0].Request, decision
	}
	slices.SortFunc(all.Jobs, func(a, b store.JobChange) int { return int(a.ID - b.ID) })
	return db.Commit(ctx, all)
}
