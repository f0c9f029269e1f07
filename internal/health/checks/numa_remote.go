package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var numaRemote = Check{
	Code: "numa-remote", Area: Compute, Grace: time.Minute,
	needs:       counters.NUMAProbe,
	formatLevel: percent,
	evaluate:    checkNUMARemote,
}

func checkNUMARemote(e *Evaluation) {
	remote := e.rate(e.Now.NUMA.Remote, e.Before.NUMA.Remote)
	local := e.rate(e.Now.NUMA.Local, e.Before.NUMA.Local)
	share := ratio(remote, remote+local)
	e.recordLevel(share)
	if remote < 5000 || !e.isHigh(share, 0.2, 0.6) {
		return
	}
	e.report(Symptom{
		Severity: Warning,
		Summary:  percent(share) + " of new memory comes from another socket",
		Evidence: evidence("%s pages are allocated on a remote NUMA node, and %s on the local one",
			perSecond(remote), perSecond(local)),
		Cause:   "one socket's memory is full, or a job is bound to the wrong socket",
		Next:    "bind the job's cores and memory to the same socket with numactl",
		Command: "grep MemFree /sys/devices/system/node/node*/meminfo",
		Remote:  true,
	})
}
