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

// Efficiency returns the CPU time over work time and cpus, and the peak memory
// over the request. Each is nil if it is not known.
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

func (r *Rows) efficiency(d clientapi.JobDetail) {
	cpu, memory := Efficiency(d)
	if cpu == nil && d.Usage != nil && d.Usage.Partial {
		r.Add("cpu", "unknown: it started steps with srun, which only Slurm's own accounting measures (seff)")
	}
	if cpu == nil {
		return
	}
	r.Add("cpu", units.Duration(d.Usage.CPU)+", "+units.Percent(*cpu)+" of its cpus")
	if memory != nil {
		r.Add("memory", units.Bytes(d.Usage.Memory)+", "+units.Percent(*memory)+" of its request")
	} else if d.Usage.Memory > 0 {
		r.Add("memory", units.Bytes(d.Usage.Memory))
	}
	if words, known := memoryMethods[d.Usage.Method]; known && (d.Usage.Memory > 0 || d.Request.Options.Memory > 0) {
		if d.Request.Options.Memory > 0 {
			words.measured += "; " + words.enforced
		}
		r.Add("measured", words.measured)
	}
	if d.MeasuredIO {
		r.Add("disk", fmt.Sprintf("read %s, wrote %s, blocked for %s", units.Bytes(d.Usage.Read), units.Bytes(d.Usage.Written), units.Duration(d.Usage.Blocked)))
	}
	if len(d.Spread) > 2 {
		var slowest []string
		for _, task := range d.Spread[2:] {
			slowest = append(slowest, fmt.Sprintf("%s on %s (%s)", task.Ref, task.Node, workOf(task)))
		}
		r.Add("tasks", fmt.Sprintf("%s to %s, median %s", workOf(d.Spread[0]), workOf(d.Spread[2]), workOf(d.Spread[1])))
		r.Add("slowest", strings.Join(slowest, ", "))
	}
	for _, advice := range Advice(d) {
		r.Add("verdict", advice)
	}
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

// judgeable is the least work that says something about the next run.
const judgeable = time.Second

// Advice says plainly how well a job that has ended used what it asked for, and what to ask for next time.
func Advice(d clientapi.JobDetail) (advice []string) {
	cpu, memory := Efficiency(d)
	if cpu == nil || !d.State.Ended() {
		return nil
	}
	switch {
	case len(d.Spread) > 2 && d.Spread[1].Work != nil && *d.Spread[1].Work < judgeable/10:
		advice = []string{"its tasks are so brief that starting them costs more than they do: give each more work, as with --batch"}
	case d.Busy < judgeable:
		advice = []string{"too brief to judge its use of cpus"}
	default:
		advice = []string{cpuAdvice(*cpu, d)}
	}
	if memory == nil {
		return advice
	}
	used, asked := units.Bytes(d.Usage.Memory), units.Bytes(d.Request.Options.Memory)
	if *memory >= 1 {
		return append(advice, fmt.Sprintf("outgrew its %s: try %s", asked, roomFor(2*d.Usage.Memory)))
	} else if *memory < 0.5 && d.Busy >= judgeable {
		return append(advice, fmt.Sprintf("used %s of %s: ask for %s", used, asked, roomFor(d.Usage.Memory*5/4)))
	}
	return advice
}

func cpuAdvice(efficiency float64, d clientapi.JobDetail) string {
	cpus := d.Request.Options.Slots()
	cores, blocked := efficiency*float64(cpus), d.Usage.Blocked.Seconds()/d.Busy.Seconds()
	switch {
	case blocked >= 0.4 && d.Usage.Read >= d.Usage.Written:
		return "waited on disk " + units.Percent(min(blocked, 1)) + " of the time: more cores will not help; stage the input with --in"
	case blocked >= 0.4:
		return "waited on disk " + units.Percent(min(blocked, 1)) + " of the time: more cores will not help; write less often, or sync less"
	case cores > float64(cpus)+0.5:
		return fmt.Sprintf("kept %s cores busy, but asked for %d: ask for --cpus %.0f", units.Number(cores), cpus, math.Round(cores))
	case efficiency < 0.5 && cpus > 1:
		return fmt.Sprintf("used %s of %d cpus: ask for --cpus %.0f", units.Number(cores), cpus, max(1, math.Ceil(cores)))
	case efficiency < 0.25:
		return "mostly waited for something other than a core or a disk: more cores will not help"
	case efficiency < 0.5:
		return "computed for less than half of the time: more cores will not help"
	}
	return "made good use of its cpus"
}

// roomFor rounds a size up to one that a person would ask for.
func roomFor(size int64) string {
	if size > 512*units.MB {
		return fmt.Sprintf("%dG", (size+units.GB-1)/units.GB)
	}
	megabytes := int64(64)
	for megabytes*units.MB < size {
		megabytes *= 2
	}
	return fmt.Sprintf("%dM", megabytes)
}
