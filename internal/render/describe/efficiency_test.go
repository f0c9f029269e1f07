package describe

import (
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/route"
)

const work = 100 * time.Second

// finishedJob returns a job that ran for the duration of work.
func finishedJob(options route.Options, usage exec.Usage) clientapi.JobDetail {
	return clientapi.JobDetail{
		Job:     clientapi.Job{State: job.Done},
		Request: clientapi.Request{Options: options},
		Busy:    work,
		Usage:   &usage,
	}
}

func valueOf(rows Rows, label string) string {
	for _, row := range rows {
		if row.Label == label {
			return row.Value
		}
	}
	return ""
}

func TestAdvice(t *testing.T) {
	for _, c := range []struct {
		cpus  int
		usage exec.Usage
		want  string
	}{
		{
			4, exec.Usage{CPU: 380 * time.Second, Memory: 1229 * units.MB},
			"made good use of its cpus; used 1.2 GB of 16 GB: ask for 2G",
		},
		{
			4, exec.Usage{CPU: work / 5, Blocked: 75 * time.Second, Read: units.GB},
			"waited on disk 75% of the time: more cores will not help; stage the input with --in",
		},
		{
			4, exec.Usage{CPU: 16 * work, Memory: 17 * units.GB},
			"kept 16 cores busy, but asked for 4: ask for --cpus 16; outgrew its 16 GB: try 34G",
		},
		{4, exec.Usage{CPU: work, Memory: 12 * units.GB}, "used 1 of 4 cpus: ask for --cpus 1"},
		{1, exec.Usage{CPU: 29 * time.Second}, "computed for less than half of the time: more cores will not help"},
		{1, exec.Usage{CPU: 90 * time.Second}, "made good use of its cpus"},
	} {
		d := finishedJob(route.Options{CPUs: c.cpus, Memory: 16 * units.GB}, c.usage)
		if got := strings.Join(Advice(d), "; "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestEnforcementIsMentionedOnlyForAJobWithAMemoryLimit(t *testing.T) {
	for limit, want := range map[int64]string{0: "by its cgroup", units.GB: "by its cgroup; the kernel enforces --mem"} {
		d := finishedJob(route.Options{Memory: limit}, exec.Usage{Memory: units.MB, Method: exec.ByCgroup})
		if got := valueOf(Job(d, time.Time{}), "measured"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestJobShowsItsSetupLine(t *testing.T) {
	d := finishedJob(route.Options{Setup: "module load gcc"}, exec.Usage{})
	if got := valueOf(Job(d, time.Time{}), "setup"); got != "module load gcc" {
		t.Errorf("got %q", got)
	}
}
