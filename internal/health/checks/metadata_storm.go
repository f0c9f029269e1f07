package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var metadataStorm = Check{
	Code: "metadata-storm", Area: Storage, Grace: 30 * time.Second,
	Hides:       []Code{"system-time"},
	needs:       counters.ShareProbe,
	formatLevel: perSecond,
	evaluate:    checkMetadataStorm,
}

func checkMetadataStorm(e *Evaluation) {
	e.eachShare(func(now, before counters.Share) {
		calls := e.rate(now.Metadata, before.Metadata)
		e.recordLevel(calls)
		if calls < 2000 {
			return
		}
		e.report(Symptom{
			Severity: Warning,
			Subject:  now.Name,
			Summary:  perSecond(calls) + " metadata calls go to " + now.Name,
			Evidence: evidence("%s opens, stats and lookups on %s, which slow every client of its server",
				perSecond(calls), now.Name),
			Cause:   "a job that walks a large tree, imports many modules or polls for files",
			Next:    "find the job with `hecate triage JOB`, and stage its files on local disk with --workdir copy or --in",
			Command: shareStatsCommand(now),
			Remote:  true,
		})
	})
}

// shareStatsCommand returns the command that prints a network file system's client statistics.
func shareStatsCommand(s counters.Share) string {
	if s.Lustre {
		return "lfs check servers; lctl get_param 'mdc.*.md_stats'"
	}
	return "nfsstat -c"
}
