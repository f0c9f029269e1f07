package host

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const cgroupMount = "sys/fs/cgroup"

// cgroups lists the directories whose limits apply to this process, for a
// controller of version 1 or for version 2. A container's own group is the root.
func cgroups(root fs.FS, controller string) []string {
	var dirs []string
	for line := range strings.Lines(Text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 || parts[1] != "" && !slices.Contains(strings.Split(parts[1], ","), controller) {
			continue
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			if dirs = append(dirs, path.Join(cgroupMount, parts[1], group)); group == "/" {
				break
			}
		}
	}
	return dirs
}

// cpuQuota returns the tightest limit in cores, or zero, and a reader of the CPU
// time used under it.
func cpuQuota(root fs.FS) (cores float64, usage func() (time.Duration, bool)) {
	for _, dir := range cgroups(root, "cpu") {
		quota, period, v2 := strings.Cut(Text(root, dir+"/cpu.max"), " ")
		if !v2 {
			quota, period = Text(root, dir+"/cpu.cfs_quota_us"), Text(root, dir+"/cpu.cfs_period_us")
		}
		q, _ := strconv.ParseFloat(quota, 64) // "max" and -1 mean no limit
		p, _ := strconv.ParseFloat(period, 64)
		if q > 0 && p > 0 && (cores == 0 || q/p < cores) {
			cores, usage = q/p, func() (time.Duration, bool) { return cpuUsage(root, dir) }
		}
	}
	return cores, usage
}

func cpuUsage(root fs.FS, dir string) (time.Duration, bool) {
	if micros, ok := Keyed(root, dir+"/cpu.stat", "usage_usec"); ok {
		return time.Duration(micros) * time.Microsecond, true
	}
	nanos, ok := Number(root, dir+"/cpuacct.usage")
	if !ok {
		nanos, ok = Number(root, strings.Replace(dir, cgroupMount+"/cpu", cgroupMount+"/cpuacct", 1)+"/cpuacct.usage")
	}
	return time.Duration(nanos), ok
}

// limitMemory lowers the machine's figures to what the cgroups allow.
func limitMemory(root fs.FS, m Memory) Memory {
	machine := m.Total
	for _, dir := range cgroups(root, "memory") {
		for _, names := range [][3]string{
			{"/memory.max", "/memory.current", "inactive_file"},
			{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_inactive_file"},
		} {
			if limit, ok := Number(root, dir+names[0]); ok && limit < machine {
				used, _ := Number(root, dir+names[1])
				reclaimable, _ := Keyed(root, dir+"/memory.stat", names[2])
				m.Total, m.Available = min(m.Total, limit), min(m.Available, max(0, limit-used+reclaimable))
			}
		}
	}
	return m
}
