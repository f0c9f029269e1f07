package proc

import (
	"os"
	"strconv"
	"strings"
)

// Memory returns the bytes of anonymous and shared memory that the processes use together, counting each page once.
// mapped is the largest amount of file-backed resident memory in any one process; that memory is page cache.
func Memory(processes []Process) (used, mapped int64) {
	// Pss divides each page among the processes that share it. Reading it is slow, and needless for a single process.
	shares := map[int]int64{}
	if len(processes) > 1 {
		for _, p := range processes {
			rollup := readSizes(p.PID, "smaps_rollup")
			if anonymous, split := rollup["Pss_Anon"]; split { // since Linux 5.3
				shares[p.PID] = anonymous + rollup["Pss_Shmem"]
			} else if all, read := rollup["Pss"]; read {
				shares[p.PID] = all
			}
		}
	}
	// If a process exited during the loop above, its shared pages were counted again for the processes read after it.
	// So limit each share to what the process holds now.
	for _, p := range processes {
		status := readSizes(p.PID, "status")
		held := status["RssAnon"] + status["RssShmem"]
		if share, known := shares[p.PID]; known {
			held = min(held, share)
		}
		used += held
		mapped = max(mapped, status["RssFile"])
	}
	return used, mapped
}

// readSizes parses the lines such as "RssAnon: 12 kB" in a file of /proc/PID, and returns the sizes in bytes.
func readSizes(pid int, file string) map[string]int64 {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	sizes := map[string]int64{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == "kB" {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			sizes[strings.TrimSuffix(fields[0], ":")] = n * 1024
		}
	}
	return sizes
}
