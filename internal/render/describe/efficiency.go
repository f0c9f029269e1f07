package describe

import (
	"fmt"
	"math"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
)

// Efficiency returns a job's CPU time divided by its work time and cpus, and its peak memory divided by its request.
// Each is nil if unknown.
func Efficiency(d clientapi.JobDetail) (cpu, memory *float64) {
	if d.Usage == nil || d.Usage.Partial {
		return nil, nil
	}
	if d.Busy > 0 {
		cpu = new(d.Usage.CPU.Seconds() / d.Busy.Seconds() / float64(d.Request.Options.Slots()))
	}
	if asked := d.Request.Options.Memory; asked > 0 && d.Usage.Memory > 0 {
		memory = new(float64(d.Usage.Memory) / float64(asked))
	}
	return cpu, memory
}

// efficiency adds the rows about a job's use of resources.
func (r *Rows) efficiency(d clientapi.JobDetail) {
	if d.Usage != nil && d.Usage.Partial {
		r.Add("cpu", "unknown: it started steps with srun, which only Slurm's own accounting measures (seff)")
	}
	cpu, memory := Efficiency(d)
	if cpu == nil {
		return
	}
	r.Add("cpu", units.Duration(d.Usage.CPU)+", "+units.Percent(*cpu)+" of its cpus")
	if memory != nil {
		r.Add("memory", units.Bytes(d.Usage.Memory)+", "+units.Percent(*memory)+" of its request")
	} else if d.Usage.Memory > 0 {
		r.Add("memory", units.Bytes(d.Usage.Memory))
	}
	r.Add("measured", memoryMethod(d))
	if d.MeasuredIO {
		r.Add("disk", fmt.Sprintf("read %s, wrote %s, blocked for %s",
			units.Bytes(d.Usage.Read), units.Bytes(d.Usage.Written), units.Duration(d.Usage.Blocked)))
	}
	r.taskTimes(d.Spread)
	for _, advice := range Advice(d) {
		r.Add("verdict", advice)
	}
}

// taskTimes adds the rows about the work times of an array's tasks. spread is JobDetail.Spread.
func (r *Rows) taskTimes(spread []clientapi.Job) {
	if len(spread) < 3 {
		return
	}
	fastest, median, slowest := spread[0], spread[1], spread[2:]
	r.Add("tasks", fmt.Sprintf("%s to %s, median %s", workOf(fastest), workOf(slowest[0]), workOf(median)))
	var tasks []string
	for _, task := range slowest {
		tasks = append(tasks, fmt.Sprintf("%s on %s (%s)", task.Ref, task.Node, workOf(task)))
	}
	r.Add("slowest", strings.Join(tasks, ", "))
}

// memoryMethod says how a job's memory was measured and, if the job has a limit, what enforces the limit.
func memoryMethod(d clientapi.JobDetail) string {
	method, known := memoryMethods[d.Usage.Method]
	switch {
	case known && d.Request.Options.Memory > 0:
		return method.measured + "; " + method.enforced
	case d.Usage.Memory > 0:
		return method.measured
	}
	return ""
}

var memoryMethods = map[exec.MemoryMethod]struct{ measured, enforced string }{
	exec.ByCgroup:   {"by its cgroup", "the kernel enforces --mem"},
	exec.BySampling: {"by sampling its processes, as it has no cgroup of its own", "hecate enforces --mem"},
	exec.BySlurm:    {"by sampling its processes", "enforcing --mem is left to Slurm"},
}

func workOf(j clientapi.Job) string {
	if j.Work == nil {
		return "?"
	}
	return units.Duration(*j.Work)
}

// leastRequest is the least memory that is advised, in bytes.
const leastRequest = 64 * units.MB

// minWork is the shortest work time from which advice for the next run is drawn.
const minWork = time.Second

// Advice says how well an ended job used the resources that it requested, and what to request next time.
func Advice(d clientapi.JobDetail) (advice []string) {
	cpu, memory := Efficiency(d)
	if cpu == nil || !d.State.Ended() {
		return nil
	}
	switch {
	case len(d.Spread) > 2 && d.Spread[1].Work != nil && *d.Spread[1].Work < minWork/10:
		advice = []string{"its tasks are so brief that starting them costs more than they do: " +
			"give each more work, as --batch does for --each"}
	case d.Gang.MPI: // its ranks spin while they wait
	case d.Busy < minWork:
		advice = []string{"too brief to judge its use of cpus"}
	default:
		// With a card, the cpus matter only as far as they keep it busy.
		if advice = gpuAdvice(d, *cpu); advice == nil {
			advice = []string{cpuAdvice(*cpu, d)}
		}
	}
	if memory == nil {
		return advice
	}
	used, asked := units.Bytes(d.Usage.Memory), units.Bytes(d.Request.Options.Memory)
	if *memory >= 1 {
		return append(advice, fmt.Sprintf("outgrew its %s: try %s", asked, roundedRequest(2*d.Usage.Memory)))
	}
	if *memory < 0.5 && d.Busy >= minWork && d.Request.Options.Memory > leastRequest {
		return append(advice, fmt.Sprintf("used %s of %s: ask for %s", used, asked, roundedRequest(d.Usage.Memory*5/4)))
	}
	return advice
}

func cpuAdvice(efficiency float64, d clientapi.JobDetail) string {
	cpus := d.Request.Options.Slots()
	cores := efficiency * float64(cpus)
	blocked := d.Usage.Blocked.Seconds() / d.Busy.Seconds()
	waited := "waited on disk " + units.Percent(min(blocked, 1)) + " of the time: more cores will not help"
	switch {
	case blocked >= 0.4 && d.Usage.Read >= d.Usage.Written:
		return waited + "; stage the input with --in"
	case blocked >= 0.4:
		return waited + "; write less often, or sync less"
	case cores > float64(cpus)+0.5:
		return fmt.Sprintf("kept %s cores busy, but asked for %d: ask for --cpus %.0f",
			units.Number(cores), cpus, math.Round(cores))
	case efficiency < 0.5 && cpus > 1:
		return fmt.Sprintf("used %s of %d cpus: ask for --cpus %.0f", units.Number(cores), cpus, max(1, math.Ceil(cores)))
	case efficiency < 0.25:
		return "mostly waited for something other than a core or a disk: more cores will not help"
	case efficiency < 0.5:
		return "computed for less than half of the time: more cores will not help"
	}
	return "made good use of its cpus"
}

// roundedRequest rounds a size up to a value for --mem: a power of two from 64M to 512M, or else whole GB.
func roundedRequest(size int64) string {
	if size > 512*units.MB {
		return fmt.Sprintf("%dG", (size+units.GB-1)/units.GB)
	}
	megabytes := leastRequest / units.MB
	for megabytes*units.MB < size {
		megabytes *= 2
	}
	return fmt.Sprintf("%dM", megabytes)
}
