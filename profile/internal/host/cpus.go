// Package host reads what the operating system says about this machine. Readers
// take the root of a file system, so that they can be pointed at fixtures.
package host

import (
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// Root is the real file system.
var Root = os.DirFS("/")

// Text returns a small file's content without surrounding space, or "".
func Text(root fs.FS, path string) string {
	data, _ := fs.ReadFile(root, path)
	return strings.TrimSpace(string(data))
}

// Number returns the integer that a file holds.
func Number(root fs.FS, path string) (int64, bool) {
	n, err := strconv.ParseInt(Text(root, path), 10, 64)
	return n, err == nil
}

// Keyed returns the integer after key in a file of "key value" lines.
func Keyed(root fs.FS, path, key string) (int64, bool) {
	for line := range strings.Lines(Text(root, path)) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == key {
			n, err := strconv.ParseInt(fields[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// CPUs is the part of the processor that this process may use.
type CPUs struct {
	// IDs lists the cores in its affinity mask.
	IDs []int
	// Quota is its cgroup's limit in cores, or zero.
	Quota float64
	usage func() (time.Duration, bool) // of that cgroup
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

// Threads returns how many threads it takes to use all of that.
func (c CPUs) Threads() int { return int(math.Ceil(c.Capacity())) }

// CPUMeter measures the use of some cores between calls.
type CPUMeter struct {
	cpus                CPUs
	busy, total, cgroup time.Duration
}

// NewCPUMeter starts measuring.
func NewCPUMeter(cpus CPUs) *CPUMeter {
	m := &CPUMeter{cpus: cpus}
	m.Read()
	return m
}

// Read returns the CPU time used since the last call, and how much could have been.
func (m *CPUMeter) Read() (used, capacity time.Duration, ok bool) {
	before := *m
	m.busy, m.total = m.times()
	used, capacity = m.busy-before.busy, m.total-before.total
	ok = before.total > 0 && capacity > 0
	if share := m.cpus.Capacity() / float64(len(m.cpus.IDs)); share < 1 {
		// Under a quota, what counts is how much of the quota is used, unless the
		// cores have even less than the rest of it to spare.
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
			busy, total = busy+working, total+working+seconds(t.Idle+t.Iowait)
		}
	}
	return busy, total
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
