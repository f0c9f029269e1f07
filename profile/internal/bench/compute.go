// Package bench holds the benchmarks. Each is bounded in time and returns the
// rate of every round, so that a figure can carry its spread.
package bench

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Kernel does fused multiply-adds as fast as one core can.
type Kernel struct {
	Name string
	// Lanes is how many values it keeps in registers; each step is 2*Lanes operations.
	Lanes int
	// run does acc[i] += x*y, steps times, for each of Lanes values. steps is positive.
	run func(acc []float64, x, y float64, steps int)
}

var portable = Kernel{Name: "portable fallback (no vector kernel for this CPU)", Lanes: 8, run: fmaPortable}

// Kernels lists those that this CPU can run, the widest first.
func Kernels() []Kernel { return append(vectorKernels(), portable) }

// Widest returns the kernel with the widest vectors that this CPU has.
func Widest() Kernel { return Kernels()[0] }

const (
	computeRounds = 7
	computeRound  = 25 * time.Millisecond
	// stepsPerCall keeps a call, which cannot be preempted, well under a millisecond.
	stepsPerCall = 20000
)

// Compute returns the GFLOPS of each round, and the share of capacity (in cores)
// that the threads were given.
func Compute(kernel Kernel, threads int, capacity float64) (rounds []float64, share float64) {
	defer withThreads(threads)()
	kernel.round(threads, computeRound) // clocks and vector units wake up
	begin, used := time.Now(), cpuTime()
	for range computeRounds {
		rounds = append(rounds, kernel.round(threads, computeRound))
	}
	share = (cpuTime() - used).Seconds() / time.Since(begin).Seconds() / capacity
	if capacity < float64(threads) { // a quota stalls some rounds and spares others
		return []float64{slices.Max(rounds) * capacity / float64(threads)}, share
	}
	return rounds, share
}

// Scalar returns the GFLOPS of one thread without vectors.
func Scalar() (rounds []float64) {
	for range 5 {
		rounds = append(rounds, portable.round(1, 5*time.Millisecond))
	}
	return rounds
}

func (k Kernel) round(threads int, length time.Duration) (gflops float64) {
	calls := make([]int, threads)
	begin := time.Now()
	parallel(threads, func(thread int) {
		acc, n := make([]float64, k.Lanes), 0
		for ; n == 0 || time.Since(begin) < length; n++ {
			k.run(acc, 1e-3, 1e-3, stepsPerCall)
		}
		calls[thread] = n
	})
	elapsed, total := time.Since(begin), 0
	for _, n := range calls {
		total += n
	}
	return float64(total) * stepsPerCall * float64(2*k.Lanes) / float64(elapsed.Nanoseconds())
}

func fmaPortable(acc []float64, x, y float64, steps int) {
	a, b, c, d, e, f, g, h := acc[0], acc[1], acc[2], acc[3], acc[4], acc[5], acc[6], acc[7]
	for range steps {
		a, b, c, d = math.FMA(x, y, a), math.FMA(x, y, b), math.FMA(x, y, c), math.FMA(x, y, d)
		e, f, g, h = math.FMA(x, y, e), math.FMA(x, y, f), math.FMA(x, y, g), math.FMA(x, y, h)
	}
	copy(acc, []float64{a, b, c, d, e, f, g, h})
}

func parallel(threads int, work func(thread int)) {
	var group sync.WaitGroup
	for thread := range threads {
		group.Go(func() { work(thread) })
	}
	group.Wait()
}

// withThreads lets that many goroutines run at once, whatever GOMAXPROCS says.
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
