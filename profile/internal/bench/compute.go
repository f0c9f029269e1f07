// Package bench holds the benchmarks of a profile. Each one has a time limit, and returns the rate of every round so
// that the caller can compute a median and a spread.
package bench

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hecate/profile/internal/kernels"
)

const (
	computeRounds = 7
	computeRound  = 25 * time.Millisecond
	// stepsPerCall keeps each call of a kernel well under a millisecond, because assembly cannot be preempted.
	stepsPerCall = 20000
)

// Compute returns the GFLOPS of each round, and the CPU time that the threads got as a share of capacity. capacity is
// in cores.
func Compute(kernel kernels.FMA, threads int, capacity float64) (rounds []float64, share float64) {
	defer withThreads(threads)()
	timeRound(kernel, threads, computeRound) // warm up the clocks and vector units
	begin, used := time.Now(), cpuTime()
	for range computeRounds {
		rounds = append(rounds, timeRound(kernel, threads, computeRound))
	}
	share = (cpuTime() - used).Seconds() / time.Since(begin).Seconds() / capacity
	if capacity < float64(threads) { // a cgroup quota throttles only some rounds, so scale the best one
		return []float64{slices.Max(rounds) * capacity / float64(threads)}, share
	}
	return rounds, share
}

// Scalar returns the GFLOPS of one thread without vectors.
func Scalar() (rounds []float64) {
	for range 5 {
		rounds = append(rounds, timeRound(kernels.Portable, 1, 5*time.Millisecond))
	}
	return rounds
}

// timeRound runs the kernel on all threads for the given time.
func timeRound(k kernels.FMA, threads int, length time.Duration) (gflops float64) {
	calls := make([]int, threads)
	begin := time.Now()
	parallel(threads, func(thread int) {
		acc := make([]float64, k.Lanes)
		n := 0
		for ; n == 0 || time.Since(begin) < length; n++ {
			k.Run(acc, 1e-3, 1e-3, stepsPerCall)
		}
		calls[thread] = n
	})
	elapsed := time.Since(begin)
	total := 0
	for _, n := range calls {
		total += n
	}
	return float64(total) * stepsPerCall * float64(2*k.Lanes) / float64(elapsed.Nanoseconds())
}

func parallel(threads int, work func(thread int)) {
	var group sync.WaitGroup
	for thread := range threads {
		group.Go(func() { work(thread) })
	}
	group.Wait()
}

// withThreads raises GOMAXPROCS to threads, if it is lower, until restore is called.
func withThreads(threads int) (restore func()) {
	before := runtime.GOMAXPROCS(0)
	if before >= threads {
		return func() {}
	}
	runtime.GOMAXPROCS(threads)
	return func() { runtime.GOMAXPROCS(before) }
}

func cpuTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
