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

// ReadMemory returns the memory that this process's cgroup, or else the machine, has.
func ReadMemory(root fs.FS) Memory {
	stat, err := mem.VirtualMemory()
	if err != nil {
		return Memory{}
	}
	return limitMemory(root, Memory{Total: int64(stat.Total), Available: int64(stat.Available)})
}

// LastCache returns the size of all last-level caches together, or zero.
func LastCache(root fs.FS) int64 {
	dirs, _ := fs.Glob(root, "sys/devices/system/cpu/cpu[0-9]*/cache/index[23]")
	byLevel, counted := map[string]int64{}, map[string]bool{}
	for _, dir := range dirs {
		level := Text(root, dir+"/level")
		cache := level + ":" + Text(root, dir+"/shared_cpu_list")
		if size, err := units.ParseBytes(Text(root, dir+"/size")); err == nil && !counted[cache] {
			byLevel[level], counted[cache] = byLevel[level]+size, true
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

// ReadPressure returns nil where the kernel keeps no such figures.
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
