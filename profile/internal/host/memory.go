package host

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"hecate/internal/render/units"
)

// Memory is in bytes. Total is zero if it could not be read.
type Memory struct{ Total, Available int64 }

// ReadMemory returns the machine's memory, reduced to the limits of this process's cgroups.
func ReadMemory(root fs.FS) Memory {
	stat, err := mem.VirtualMemory()
	if err != nil {
		return Memory{}
	}
	return limitMemory(root, Memory{Total: int64(stat.Total), Available: int64(stat.Available)})
}

// LastCache returns the total size of the last-level CPU caches in bytes, or zero if it is unknown.
func LastCache(root fs.FS) int64 {
	dirs, _ := fs.Glob(root, "sys/devices/system/cpu/cpu[0-9]*/cache/index[23]")
	byLevel, counted := map[string]int64{}, map[string]bool{}
	for _, dir := range dirs {
		level := Text(root, dir+"/level")
		cache := level + ":" + Text(root, dir+"/shared_cpu_list")
		if size, err := units.ParseBytes(Text(root, dir+"/size")); err == nil && !counted[cache] {
			byLevel[level] += size
			counted[cache] = true
		}
	}
	return max(byLevel["2"], byLevel["3"])
}

// Pressure is the share of the last ten seconds in which some task stalled on each resource.
type Pressure struct {
	CPU    float64 `cbor:"CPU"`
	Memory float64 `cbor:"Memory"`
	IO     float64 `cbor:"IO"`
}

// ReadPressure reads Linux's pressure stall information. It returns nil if the kernel does not provide it.
func ReadPressure(root fs.FS) *Pressure {
	var p Pressure
	for name, into := range map[string]*float64{"cpu": &p.CPU, "memory": &p.Memory, "io": &p.IO} {
		rest, _ := strings.CutPrefix(Text(root, "proc/pressure/"+name), "some avg10=")
		number, _, _ := strings.Cut(rest, " ")
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return nil
		}
		*into = percent / 100
	}
	return &p
}
