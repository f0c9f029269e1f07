package checks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/profile"
)

var gpuThrottled = Check{
	Code: "gpu-throttled", Area: Compute, Scope: OnNode, Grace: 20 * time.Second,
	Hides:    []Code{"straggler"},
	evaluate: checkGPUThrottled,
}

func checkGPUThrottled(e *Evaluation) {
	for i, gpu := range e.requireGPUs() {
		if gpu.Celsius != nil {
			e.recordLevel(*gpu.Celsius)
		}
		// Reaching the power cap is normal for a busy GPU.
		reasons := slices.DeleteFunc(slices.Clone(gpu.Throttles), func(reason string) bool { return reason == "power cap" })
		if len(reasons) == 0 {
			continue
		}
		description := fmt.Sprintf("GPU %d is a %s", i, gpu.Name)
		if gpu.Celsius != nil {
			description += fmt.Sprintf(" at %.0f C", *gpu.Celsius)
		}
		e.report(Symptom{
			Severity: Warning,
			Summary:  fmt.Sprintf("GPU %d is throttled: %s", i, strings.Join(reasons, ", ")),
			Evidence: []string{description},
			Cause:    "poor cooling, or a power supply that cannot keep up",
			Next:     "check the GPU's fans and power cables",
			Command:  "nvidia-smi -q -d TEMPERATURE,PERFORMANCE,POWER",
			Remote:   true,
		})
	}
}

// requireGPUs returns the node's GPUs. If none has a live reading, it marks the evaluation unchecked and returns nil.
func (e *Evaluation) requireGPUs() []profile.GPU {
	if e.Profile == nil || len(e.Profile.Host.GPUs) == 0 {
		e.Unchecked = "it has no GPU"
		return nil
	}
	if e.Sample == nil || !slices.ContainsFunc(e.Sample.GPUs, func(gpu profile.GPU) bool { return gpu.Live }) {
		e.Unchecked = "its GPUs give no reading"
		return nil
	}
	return e.Sample.GPUs
}
