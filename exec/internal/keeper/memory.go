package keeper

import (
	"sync/atomic"

	"hecate/exec/internal/cgroup"
	"hecate/internal/host/proc"
	"hecate/internal/render/units"
)

// MemoryMethod is how an attempt's memory was measured and held to its limit.
type MemoryMethod string

// The methods. Each counts anonymous and shared memory, and no page cache.
const (
	// ByCgroup leaves both to the kernel.
	ByCgroup MemoryMethod = "cgroup"
	// BySampling has the keeper add up the processes, and kill them.
	BySampling MemoryMethod = "sampled"
	// BySlurm samples too, and leaves the limit to Slurm.
	BySlurm MemoryMethod = "slurm"
)

// meter measures one attempt's memory.
type meter struct {
	method MemoryMethod
	limit  int64
	group  *cgroup.Group // nil unless the method is ByCgroup

	present atomic.Int64
	// previous is the last sample, and cache the most page cache that one has seen.
	previous, peak, cache int64
}

// start chooses the method. scope may be nil.
func (m *meter) start(spec Spec, scope *cgroup.Scope) {
	m.method, m.limit = BySampling, spec.limits().Memory
	if spec.Batch != nil {
		m.method = BySlurm
	} else if scope != nil {
		if m.group, _ = scope.Group(m.limit); m.group != nil { // sampling needs no group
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
	// A child of vfork shows all its parent's memory for a moment, so a sum counts only once it is seen twice.
	steady := min(used, m.previous)
	if m.group != nil || len(members) == 1 {
		m.peak = max(m.peak, used)
	}
	m.previous, m.peak, m.cache = used, max(m.peak, steady), max(m.cache, cache)
	return m.suspect() && steady > m.limit
}

// suspect reports whether the last sample was over a limit that the keeper enforces.
func (m *meter) suspect() bool { return m.method == BySampling && m.limit > 0 && m.previous > m.limit }

// finalPeak adds what the kernel knows of the time between samples. largest is the peak of the largest process.
// The kernel's figures include page cache, so the most of that which was seen comes off.
func (m *meter) finalPeak(largest int64) int64 {
	if m.group != nil {
		m.sample(nil)
		largest = m.group.Peak()
	} else if m.cache > largest/8 { // it maps large files, and may have read more of them since the last sample
		return m.peak
	}
	return max(m.peak, largest-m.cache)
}

// kernelKilled says why the kernel has killed a process of the attempt, or is empty. atLimit is set if the cause was its own limit.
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
