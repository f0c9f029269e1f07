// Command arithmetic checks the results of every kernel that the CPU can run. It prints "ok NAME" for a correct
// kernel, and the first wrong value otherwise.
//
// It is a program instead of a test, and prints with println, because cross-compiling package testing and its
// dependencies takes several times as long.
package main

import "hecate/profile/internal/kernels"

// padding is the number of values after the end of a kernel's output. They must stay unchanged.
const padding = 8

func main() {
	for _, kernel := range kernels.Available() {
		checkFMA(kernel)
	}
	checkTriad("fastest triad", kernels.FastestTriad())
	checkTriad("portable triad", kernels.PortableTriad)
}

// checkFMA starts each lane from a different value, which exposes a lane that is skipped, swapped or computed twice.
func checkFMA(kernel kernels.FMA) {
	got, want := make([]float64, kernel.Lanes+padding), make([]float64, kernel.Lanes+padding)
	for i := range got {
		got[i], want[i] = float64(i), float64(i)
	}
	for i := range kernel.Lanes {
		want[i] += 3000
	}
	kernel.Run(got[:kernel.Lanes], 1.5, 2, 1000)
	report(kernel.Name, got, want)
}

func checkTriad(name string, triad kernels.Triad) {
	const n = 24
	got, want := make([]float64, n+padding), make([]float64, n+padding)
	b, c := make([]float64, n), make([]float64, n)
	for i := range n {
		b[i], c[i] = float64(i), float64(100*i)
		want[i] = float64(301 * i)
	}
	triad(got[:n], b, c, 3)
	report(name, got, want)
}

func report(name string, got, want []float64) {
	for i := range want {
		if got[i] != want[i] {
			println(name+": value", i, "is", got[i], "but should be", want[i])
			return
		}
	}
	println("ok", name)
}
