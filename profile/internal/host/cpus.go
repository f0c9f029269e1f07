package host

import (
	"io/fs"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// CPUs describes the cores that this process may use.
type CPUs struct {
	// IDs lists the cores in the process's affinity mask.
	IDs []int
	// Quota is the cgroup's CPU limit in cores, or zero if there is none.
	Quota float64
	usage func() (time.Duration, bool) // reads the total CPU time of the cgroup that sets Quota
}

// UsableCPUs reads the affinity mask and the cgroup limit.
func UsableCPUs(root fs.FS) CPUs {
	cpus := CPUs{IDs: affinity()}
	if len(cpus.IDs) == 0 {
		for id := range runtime.NumCPU() {
			cpus.IDs = append(cpus.IDs, id)
		}
	}
	cpus.Quota, cpus.usage = cpuQuota(root)
	return cpus
}

// Capacity returns how many cores' worth of time can be used.
func (c CPUs) Capacity() float64 {
	if c.Quota > 0 {
		return min(c.Quota, float64(len(c.IDs)))
	}
	return float64(len(c.IDs))
}

// Threads returns the number of threads needed to use the whole capacity.
func (c CPUs) Threads() int { return int(math.Ceil(c.Capacity())) }

// CPUMeter measures the use of some cores between calls.
type CPUMeter struct {
	cpus                CPUs
	busy, total, cgroup time.Duration // totals at the last Read
}

// NewCPUMeter starts measuring.
func NewCPUMeter(cpus CPUs) *CPUMeter {
	m := &CPUMeter{cpus: cpus}
	m.Read()
	return m
}

// Read returns the CPU time used since the last call, and the CPU time that was available. ok is false if the kernel
// reported no times.
func (m *CPUMeter) Read() (used, capacity time.Duration, ok bool) {
	before := *m
	m.busy, m.total = m.times()
	used, capacity = m.busy-before.busy, m.total-before.total
	ok = before.total > 0 && capacity > 0
	if share := m.cpus.Capacity() / float64(len(m.cpus.IDs)); share < 1 {
		// Under a quota, report how much of the quota is used. If the cores have less idle time than the quota has
		// left, report the idle time as the unused part.
		idle := capacity - used
		capacity = time.Duration(share * float64(capacity))
		m.cgroup, _ = m.cpus.usage()
		used = max(m.cgroup-before.cgroup, capacity-idle)
	}
	return used, capacity, ok
}

func (m *CPUMeter) times() (busy, total time.Duration) {
	cores, _ := cpu.Times(true) // it may return nothing, with or without an error
	for _, t := range cores {
		if id, err := strconv.Atoi(strings.TrimPrefix(t.CPU, "cpu")); err == nil && slices.Contains(m.cpus.IDs, id) {
			working := seconds(t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal)
			busy += working
			total += working + seconds(t.Idle+t.Iowait)
		}
	}
	return busy, total
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
