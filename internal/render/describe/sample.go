package describe

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// JobTime is the code of the finding that Sampled returns.
const JobTime checks.Code = "job-time"

// stateAdvice holds, for each state in which a job may spend most of its time, the likely cause and the next step.
var stateAdvice = map[sampler.State]struct {
	area        checks.Area
	cause, next string
}{
	sampler.Computing: {
		area:  checks.Compute,
		cause: "it is bound by its cores",
		next:  "more cpus help if it can use them, and a faster node does anyway",
	},
	sampler.Runnable: {
		area:  checks.Compute,
		cause: "more threads want a core than the node has",
		next:  "have it start $HECATE_CPUS threads, or look for other load with `hecate triage NODE`",
	},
	sampler.OnData: {
		area:  checks.Storage,
		cause: "it is bound by a disk, a pipe or the network",
		next:  "more cores will not help; use larger reads and writes, or stage its input with --in",
	},
	sampler.Metadata: {
		area:  checks.Storage,
		cause: "it opens, examines or syncs files more than it uses them",
		next:  "more cores will not help; sync less often, and use fewer, larger files",
	},
	sampler.OnLocks: {
		area:  checks.Compute,
		cause: "its threads wait for each other, or for a file that another process has locked",
		next:  "more cpus will not help; if it uses no CPU at all, it may be deadlocked",
	},
	sampler.Stopped: {
		area:  checks.Compute,
		cause: "a signal or a debugger has stopped it",
		next:  "send it SIGCONT, or cancel it",
	},
	sampler.Asleep: {
		area:  checks.Compute,
		cause: "it waits for a timer or an event",
		next:  "if it should be working, read its log",
	},
}

// Sampled presents a job's sample as a finding.
func Sampled(s clientapi.Sampled, now time.Time) findings.Finding {
	if s.Ranks != nil {
		return sampledRanks(s, now)
	}
	main := s.Main()
	ref := s.Key.Ref
	advice := stateAdvice[main]
	f := findings.Finding{Code: JobTime, Area: advice.area, Nodes: []string{s.Node}, Symptom: checks.Symptom{
		Job: &ref, Since: now.Add(-s.Length), Cause: advice.cause, Next: strings.Replace(advice.next, "NODE", s.Node, 1),
		Summary: fmt.Sprintf("job %s spends %s of its time %s", ref, units.Percent(s.Shares[main]), main),
	}}
	var shares []string
	for _, state := range sampler.States {
		if share := s.Shares[state]; share >= 0.005 {
			shares = append(shares, string(state)+" "+units.Percent(share))
		}
	}
	f.Evidence = append([]string{strings.Join(shares, ", ")}, Details(s.Sample)...)
	inKernel := main == sampler.Computing && s.Kernel >= 0.5
	switch {
	case main == sampler.Runnable && s.Threads < 1.5:
		f.Cause = "other work takes the node's cores"
		f.Next = "`hecate triage " + s.Node + "` may name it"
	case inKernel && s.Shares[sampler.Metadata] >= 0.2: // most of the kernel time is then for metadata calls too
		metadata := stateAdvice[sampler.Metadata]
		f.Area, f.Cause, f.Next = metadata.area, metadata.cause, metadata.next
	case inKernel:
		f.Cause = "it is bound by system calls that do not block, such as small writes or opens of cached files"
		f.Next = "use a buffer, and fewer files"
	}
	judgeGPU(&f, s)
	return f
}

// Details describes a sample's threads and blocking calls.
func Details(s sampler.Sample) (lines []string) {
	if s.Threads >= 0.05 {
		const format = "its busy threads numbered %s on average, and %s of its computing was in the kernel"
		lines = append(lines, fmt.Sprintf(format, units.Number(s.Threads), units.Percent(s.Kernel)))
	}
	if len(s.Calls) > 0 {
		lines = append(lines, "it was blocked in "+text.Clean(text.List(s.Calls, 4)))
	}
	return lines
}

// ProcessTitles holds the column titles for Process.
var ProcessTitles = []string{"PID", "PROCESS", "CPU", "READ", "EACH", "WRITE", "EACH", "MOSTLY"}

// Process returns the table row of one sampled process.
func Process(p sampler.Process) []string {
	readRate, readSize := ioCells(p.HasIO, p.Read, p.Reads)
	writeRate, writeSize := ioCells(p.HasIO, p.Written, p.Writes)
	return []string{
		strconv.Itoa(p.PID), text.Clean(p.Name), units.Percent(p.Cores),
		readRate, readSize, writeRate, writeSize, text.Clean(string(p.State)),
	}
}

// ioCells formats the data rate and the mean size of a call, given bytes and calls per second.
func ioCells(known bool, bytes, calls float64) (rate, size string) {
	switch {
	case !known:
		return "?", "?"
	case calls == 0:
		return "-", "-"
	}
	return units.Bytes(int64(bytes)) + "/s", units.Bytes(int64(bytes / calls))
}
