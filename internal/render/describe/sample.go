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

// JobTime is the code of the finding that stands for a sample.
const JobTime checks.Code = "job-time"

// stateAdvice holds the likely cause of a job being mostly in each state, and what to do.
var stateAdvice = map[sampler.State]struct {
	area        checks.Area
	cause, next string
}{
	sampler.Computing: {checks.Compute, "it is bound by its cores", "more cpus help if it can use them, and a faster node does anyway"},
	sampler.Runnable:  {checks.Compute, "more threads want a core than the node has", "have it start $HECATE_CPUS threads, or look for other load with `hecate triage NODE`"},
	sampler.OnData:    {checks.Storage, "it is bound by a disk, a pipe or the network", "more cores will not help; use larger reads and writes, or stage its input with --in"},
	sampler.Metadata:  {checks.Storage, "it opens, examines or syncs files more than it uses them", "more cores will not help; sync less often, and use fewer, larger files"},
	sampler.OnLocks:   {checks.Compute, "its threads wait for each other, or for a file that another process has locked", "more cpus will not help; if it uses no CPU at all, it may be deadlocked"},
	sampler.Asleep:    {checks.Compute, "it waits for a timer or an event", "if it should be working, read its log"},
}

// Sampled words a sample as a finding.
func Sampled(s clientapi.Sampled, now time.Time) findings.Finding {
	main, ref := s.Main(), s.Key.Ref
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
	switch inKernel := main == sampler.Computing && s.Kernel >= 0.5; {
	case main == sampler.Runnable && s.Threads < 1.5:
		f.Cause, f.Next = "other work takes the node's cores", "`hecate triage "+s.Node+"` may name it"
	case inKernel && s.Shares[sampler.Metadata] >= 0.2: // the kernel's work is then mostly those calls' too
		f.Area, f.Cause, f.Next = checks.Storage, stateAdvice[sampler.Metadata].cause, stateAdvice[sampler.Metadata].next
	case inKernel:
		f.Cause, f.Next = "it is bound by system calls that do not block, such as small writes or opens of cached files", "use a buffer, and fewer files"
	}
	return f
}

// Details says what a sample shows besides its shares.
func Details(s sampler.Sample) (lines []string) {
	if s.Threads >= 0.05 {
		lines = append(lines, fmt.Sprintf("its busy threads numbered %s on average, and %s of its computing was in the kernel", units.Number(s.Threads), units.Percent(s.Kernel)))
	}
	if len(s.Calls) > 0 {
		lines = append(lines, "it was blocked in "+text.Clean(text.List(s.Calls, 4)))
	}
	return lines
}

// ProcessTitles heads the cells that Process returns.
var ProcessTitles = []string{"PID", "PROCESS", "CPU", "READ", "EACH", "WRITE", "EACH", "MOSTLY"}

// Process gives what one process did: its I/O as a rate, and as the mean size of a call.
func Process(p sampler.Process) []string {
	cells := []string{strconv.Itoa(p.PID), text.Clean(p.Name), units.Percent(p.Cores)}
	for _, io := range [][2]float64{{p.Read, p.Reads}, {p.Written, p.Writes}} {
		switch {
		case !p.HasIO:
			cells = append(cells, "?", "?")
		case io[1] == 0:
			cells = append(cells, "-", "-")
		default:
			cells = append(cells, units.Bytes(int64(io[0]))+"/s", units.Bytes(int64(io[0]/io[1])))
		}
	}
	return append(cells, text.Clean(string(p.State)))
}
