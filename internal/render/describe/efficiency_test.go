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

func TestAdvice(t *testing.T) {
	const work = 100 * time.Second
	for want, usage := range map[string]exec.Usage{
		"made good use of its cpus; used 1.2 GB of 16 GB: ask for 2G":                                     {CPU: 380 * time.Second, Memory: 1229 * units.MB},
		"waited on disk 75% of the time: more cores will not help; stage the input with --in":             {CPU: work / 5, Blocked: 75 * time.Second, Read: units.GB},
		"used 1 of 4 cpus: ask for --cpus 1":                                                              {CPU: work, Memory: 12 * units.GB},
		"kept 16 cores busy, but asked for 4: ask for --cpus 16; outgrew its 16 GB: ask for at least 34G": {CPU: 16 * work, Memory: 17 * units.GB},
	} {
		d := clientapi.JobDetail{Job: clientapi.Job{State: job.Done}, Busy: work, Usage: &usage, Request: clientapi.Request{Options: route.Options{CPUs: 4, Memory: 16 * units.GB}}}
		if got := strings.Join(Advice(d), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
