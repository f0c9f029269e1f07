package proc

import (
	"sync"

	"github.com/ebitengine/purego"
)

// rusage is the system's rusage_info_v0.
type rusage struct {
	_                   [16]byte
	_                   [6]uint64
	resident, footprint uint64
	_                   [2]uint64
}

var pidRusage = sync.OnceValue(func() (call func(pid, flavor int32, into *rusage) int32) {
	if system, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY); err == nil {
		purego.RegisterLibFunc(&call, system, "proc_pid_rusage")
	}
	return call
})

// Memory returns the sum of the processes' footprints, which is what Activity Monitor shows.
// mapped is the largest amount of other resident memory in any one process; that memory is page cache.
func Memory(processes []Process) (used, mapped int64) {
	for _, p := range processes {
		var usage rusage
		if call := pidRusage(); call != nil && call(int32(p.PID), 0, &usage) == 0 {
			used += int64(usage.footprint)
			mapped = max(mapped, int64(usage.resident)-int64(usage.footprint))
		}
	}
	return used, mapped
}
