package bench

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hecate/internal/render/units"
	"hecate/profile/internal/kernels"
)

const (
	triadTime      = 80 * time.Millisecond
	minTriadRounds = 3
)

// TriadSize returns the total size of the three arrays, in bytes. That is four times the cache, clamped to between
// 128 MB and 2 GB, and at most a quarter of the available memory.
func TriadSize(cache, available int64) (int64, error) {
	size := min(max(4*cache, 128*units.MB), 2*units.GB, available/4)
	if size < max(2*cache, 8*units.MB) && size < 2*units.GB {
		return 0, fmt.Errorf("only %s of memory is available, too little to exceed the CPU cache", units.Bytes(available))
	}
	return size, nil
}

// Triad returns the GB/s of each round, and the total size of the arrays. Like STREAM, it counts 24 bytes for each
// element.
func Triad(threads int, cache, available int64) (rounds []float64, size int64, err error) {
	size, err = TriadSize(cache, available)
	if err != nil {
		return nil, 0, err
	}
	memory, err := mapMemory(int(size))
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = unix.Munmap(memory) }()
	defer withThreads(threads)()

	all := unsafe.Slice((*float64)(unsafe.Pointer(&memory[0])), len(memory)/8)
	n := (len(all) / threads / 3) &^ 7 // elements in each array of each thread, a multiple of 8
	array := func(thread, which int) []float64 { return all[(3*thread+which)*n:][:n] }
	run := kernels.FastestTriad()
	parallel(threads, func(thread int) { // the first write places a page on the writer's NUMA node
		own := all[3*thread*n:][:3*n]
		for i := 0; i < len(own); i += 512 { // one write in each 4 KB page
			own[i] = 1
		}
	})
	for begin := time.Now(); len(rounds) < minTriadRounds || time.Since(begin) < triadTime; {
		start := time.Now()
		parallel(threads, func(thread int) { run(array(thread, 0), array(thread, 1), array(thread, 2), 3) })
		rounds = append(rounds, float64(24*n*threads)/float64(time.Since(start).Nanoseconds()))
	}
	return rounds, size, nil
}

// mapMemory returns page-aligned memory that goes back to the system when unmapped.
func mapMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		preferHugePages(memory)
	}
	return memory, err
}
