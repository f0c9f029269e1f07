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

// cgroups lists the directories of this process's cgroup and all its ancestors. It covers cgroup v2, and the given
// controller of cgroup v1. In a container, the container's own group is mounted as the root.
func cgroups(root fs.FS, controller string) []string {
	var dirs []string
	for line := range strings.Lines(Text(root, "proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3) // ID:CONTROLLERS:PATH
		if len(parts) != 3 || parts[1] != "" && !slices.Contains(strings.Split(parts[1], ","), controller) {
			continue
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			dirs = append(dirs, path.Join(cgroupMount, parts[1], group))
			if group == "/" {
				break
			}
		}
	}
	return dirs
}

// cpuQuota returns the tightest CPU limit in cores, or zero if there is none. usage reads the total CPU time of the
// cgroup that sets that limit.
func cpuQuota(root fs.FS) (cores float64, usage func() (time.Duration, bool)) {
	for _, dir := range cgroups(root, "cpu") {
		quota, period, v2 := strings.Cut(Text(root, dir+"/cpu.max"), " ")
		if !v2 {
			quota, period = Text(root, dir+"/cpu.cfs_quota_us"), Text(root, dir+"/cpu.cfs_period_us")
		}
		q, _ := strconv.ParseFloat(quota, 64) // "max" and -1 mean no limit
		p, _ := strconv.ParseFloat(period, 64)
		if q > 0 && p > 0 && (cores == 0 || q/p < cores) {
			cores = q / p
			usage = func() (time.Duration, bool) { return cpuUsage(root, dir) }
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

// memoryFiles names the files of a memory cgroup, and the key of its reclaimable memory in memory.stat.
var memoryFiles = []struct{ limit, usage, reclaimable string }{
	{"/memory.max", "/memory.current", "inactive_file"},                         // v2
	{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_inactive_file"}, // v1
}

// limitMemory lowers the machine's figures to what the cgroups allow.
func limitMemory(root fs.FS, machine Memory) Memory {
	m := machine
	for _, dir := range cgroups(root, "memory") {
		for _, files := range memoryFiles {
			limit, ok := Number(root, dir+files.limit)
			if !ok || limit >= machine.Total {
				continue
			}
			used, _ := Number(root, dir+files.usage)
			reclaimable, _ := Keyed(root, dir+"/memory.stat", files.reclaimable)
			m.Total = min(m.Total, limit)
			m.Available = min(m.Available, max(0, limit-used+reclaimable))
		}
	}
	return m
}
