package checks

import (
	"time"

	"hecate/internal/health/counters"
)

var gpuErrors = Check{
	Code: "gpu-errors", Area: Compute, Grace: 10 * time.Second, Fault: true,
	Hides:    []Code{"failing-node", "gpu-throttled"},
	evaluate: checkGPUErrors,
}

const gpuErrorsCommand = "nvidia-smi -q -d ECC,PAGE_RETIREMENT,ROW_REMAPPER"

func checkGPUErrors(e *Evaluation) {
	if e.Profile != nil && e.Profile.Host.GPUError != "" {
		e.report(Symptom{
			Severity: Critical,
			Summary:  "the GPU driver is not working",
			Evidence: []string{e.Profile.Host.GPUError},
			Cause:    "a GPU has hung or fallen off the bus, or the driver was upgraded without a reboot",
			Next:     "drain the node and reboot it",
			Command:  gpuErrorsCommand,
			Remote:   true,
		})
		return
	}
	gpus := e.requireGPUs()
	if gpus == nil {
		return
	}
	var uncorrected uint64
	for _, gpu := range gpus {
		uncorrected += gpu.Uncorrected
	}
	logged := e.Now.Log[counters.LogGPU]
	added := increase(logged.Count, e.Before.Log[counters.LogGPU].Count)
	if e.History.Trend != nil { // the first run only records the counter's starting value
		added += increase(uncorrected, e.History.lastCounter)
	}
	e.History.lastCounter = uncorrected
	recent := e.countEvents(added)
	if recent.count == 0 {
		return
	}
	s := Symptom{
		Severity: Warning,
		Summary:  count(recent.count, "GPU error") + " in the last 15m",
		Evidence: evidence("%d uncorrected memory errors since the driver was loaded", uncorrected),
		Cause:    "failing GPU memory, or a program that crashed on the GPU",
		Next:     "look up the Xid error code; if more than one program triggers it, drain the node",
		Command:  gpuErrorsCommand,
		Remote:   true,
		Since:    recent.first,
		Latest:   recent.last,
	}
	s.addKernelLine(logged)
	e.report(s)
}
