package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var numaRemote = Check{
	Code: "numa-remote", Area: Compute, Grace: time.Minute, needs: counters.NUMAProbe, unit: percent,
	judge: func(e *Exam) {
		remote, local := e.rate(e.Now.NUMA.Remote, e.Before.NUMA.Remote), e.rate(e.Now.NUMA.Local, e.Before.NUMA.Local)
		if share := e.measure(ratio(remote, remote+local)); remote >= 5000 && e.standsOut(share, 0.2, 0.6) {
			e.report(Symptom{
				Severity: Warning, Summary: percent(share) + " of new memory comes from another socket",
				Evidence: evidence("%s pages from another NUMA node, %s from the core's own", perSecond(remote), perSecond(local)),
				Cause:    "one socket's memory is full, or a job is bound to the wrong one", Next: "bind the job's cores and memory together, with numactl",
				Command: "grep MemFree /sys/devices/system/node/node*/meminfo", Remote: true,
			})
		}
	},
}
