package keeper

import (
	"sync/atomic"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/proc"
	"hecate/internal/render/units"
)

// MemoryMethod is how an attempt's memory was measured and limited.
type MemoryMethod string

// The methods. Each counts anonymous and shared memory, and no page cache.
const (
	// ByCgroup has the kernel measure the memory and enforce the limit.
	ByCgroup MemoryMethod = "cgroup"
	// BySampling has the keeper add up the processes' memory, and kill them at the limit.
	BySampling MemoryMethod = "sampled"
	// BySlurm measures by sampling, and leaves the limit to Slurm.
	BySlurm MemoryMethod = "slurm"
)

// meter measures one attempt's memory.
type meter struct {
	method MemoryMethod
	limit  int64
	group  *cgroup.Group // nil unless the method is ByCgroup

	present  atomic.Int64 // the last sample, for other goroutines
	previous int64        // the last sample
	peak     int64
	cache    int64 // the most page cache in any sample
}

// start chooses the method. scope may be nil.
func (m *meter) start(spec Spec, scope *cgroup.Scope) {
	m.method, m.limit = BySampling, spec.limits().Memory
	if spec.Batch != nil {
		m.method = BySlurm
	} else if scope != nil && !spec.Container.Escapes() {
		m.group, _ = scope.Group(m.limit) // after a failure, fall back on sampling
		if m.group != nil {
			m.method = ByCgroup
		}
	}
}

// sample measures the processes, and reports whether the keeper must kill them.
func (m *meter) sample(members []proc.Process) (over bool) {
	var used, cache int64
	if m.group != nil {
		used, cache = m.group.Memory()
	} else {
		used, cache = proc.Memory(members)
	}
	m.present.Store(used)
	// A vfork child briefly shows all its parent's memory, so a sum counts only if two samples in a row reach it.
	steady := min(used, m.previous)
	if m.group != nil || len(members) == 1 {
		m.peak = max(m.peak, used)
	}
	m.previous = used
	m.peak = max(m.peak, steady)
	m.cache = max(m.cache, cache)
	return m.lastOverLimit() && steady > m.limit
}

// lastOverLimit reports whether the last sample was over a limit that the keeper enforces.
func (m *meter) lastOverLimit() bool {
	return m.method == BySampling && m.limit > 0 && m.previous > m.limit
}

// finalPeak combines the sampled peak with the kernel's, which covers the time between samples. largest is the peak
// of the largest process. The kernel's figures include page cache, so the most cache that was sampled is subtracted.
func (m *meter) finalPeak(largest int64) int64 {
	if m.group != nil {
		m.sample(nil)
		largest = m.group.Peak()
	} else if m.cache > largest/8 { // the job maps large files, and may have read more of them since the last sample
		return m.peak
	}
	return max(m.peak, largest-m.cache)
}

// kernelKilled says why the kernel has killed a process of the attempt, or returns "". atLimit is set if the cause
// was the attempt's own limit.
func (m *meter) kernelKilled() (cause string, atLimit bool) {
	var oom cgroup.OOM
	if m.group != nil {
		oom = m.group.OOM()
	}
	switch {
	case oom.Kills > 0 && oom.AtLimit > 0:
		return "killed for needing more memory; it asked for " + units.Bytes(m.limit), true
	case oom.Kills > 0:
		return "the node ran out of memory, and the kernel killed a process of this job", false
	}
	return "", false
}
