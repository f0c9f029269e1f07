package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var metadataStorm = Check{
	Code: "metadata-storm", Area: Storage, Grace: 30 * time.Second, Hides: []Code{"system-time"}, needs: counters.ShareProbe, unit: perSecond,
	judge: func(e *Exam) {
		paired(e.Now.Shares, e.Before.Shares, shareName, func(now, before counters.Share) {
			if calls := e.measure(e.rate(now.Metadata, before.Metadata)); calls >= 2000 {
				e.report(Symptom{
					Severity: Warning, Subject: now.Name, Summary: perSecond(calls) + " metadata calls go to " + now.Name,
					Evidence: evidence("%s opens, stats and lookups on %s, which slow every client of its server", perSecond(calls), now.Name),
					Cause:    "a job that walks a large tree, imports many modules or polls for files", Next: "`hecate triage JOB` finds it; stage its files on local disk with --workdir copy or --in",
					Command: shareStats(now), Remote: true,
				})
			}
		})
	},
}

func shareStats(s counters.Share) string {
	if s.Lustre {
		return "lfs check servers; lctl get_param 'mdc.*.md_stats'"
	}
	return "nfsstat -c"
}
