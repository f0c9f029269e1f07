package proc

import (
	"os"
	"strconv"
	"strings"
)

// Memory returns the bytes of anonymous and shared memory that processes use together, with each page counted once.
// mapped is the most that one of them has resident of files, which is page cache.
func Memory(processes []Process) (used, mapped int64) {
	// Pss divides a page among its users. One process needs no such slow walk of its page tables.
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
	// A process that has exited meanwhile left its share to those that were read after it. So
	// each counts for no more than it holds once all have been read.
	for _, p := range processes {
		status := readSizes(p.PID, "status")
		held := status["RssAnon"] + status["RssShmem"]
		if share, known := shares[p.PID]; known {
			held = min(held, share)
		}
		used, mapped = used+held, max(mapped, status["RssFile"])
	}
	return used, mapped
}

// readSizes returns the lines such as "RssAnon: 12 kB" of a process's file, in bytes.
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
