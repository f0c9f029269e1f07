package bench

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hecate/internal/render/units"
)

// triad sets a[i] = b[i] + s*c[i]. The length is a positive multiple of 8.
type triad func(a, b, c []float64, s float64)

func triadPortable(a, b, c []float64, s float64) {
	b, c = b[:len(a)], c[:len(a)]
	for i := range a {
		a[i] = b[i] + s*c[i]
	}
}

const (
	triadTime      = 80 * time.Millisecond
	minTriadRounds = 3
)

// TriadSize returns how many bytes the three arrays take together: four times
// the cache, within 128 MB and 2 GB, and never over a quarter of what is available.
func TriadSize(cache, available int64) (int64, error) {
	size := min(max(4*cache, 128*units.MB), 2*units.GB, available/4)
	if size < max(2*cache, 8*units.MB) && size < 2*units.GB {
		return 0, fmt.Errorf("only %s of memory is available, too little to get past the cache", units.Bytes(available))
	}
	return size, nil
}

// Triad returns the GB/s of each round, counting 24 bytes an element as STREAM
// does, and the size of the arrays.
func Triad(threads int, cache, available int64) (rounds []float64, size int64, err error) {
	if size, err = TriadSize(cache, available); err != nil {
		return nil, 0, err
	}
	memory, err := mapMemory(int(size))
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = unix.Munmap(memory) }()
	defer withThreads(threads)()

	all := unsafe.Slice((*float64)(unsafe.Pointer(&memory[0])), len(memory)/8)
	n := (len(all) / threads / 3) &^ 7
	array := func(thread, which int) []float64 { return all[(3*thread+which)*n:][:n] }
	run := fastestTriad()
	parallel(threads, func(thread int) { // a page belongs to the NUMA node that first writes it
		for own, i := all[3*thread*n:][:3*n], 0; i < len(own); i += 512 {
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
