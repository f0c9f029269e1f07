// Package kernels holds the inner loops of the compute and memory benchmarks, in assembly where available.
//
// Keep its imports few: its tests cross-compile it, to run the NEON code under an emulator.
package kernels

import "math"

// FMA is a loop of fused multiply-adds that saturates one core.
type FMA struct {
	Name string
	// Lanes is how many values the loop keeps in registers. One step is 2*Lanes floating-point operations.
	Lanes int
	// Run computes acc[i] += x*y for the first Lanes values, steps times. steps must be positive.
	Run func(acc []float64, x, y float64, steps int)
}

// Portable is the FMA loop in plain Go, without vectors.
var Portable = FMA{Name: "portable fallback (no vector kernel for this CPU)", Lanes: 8, Run: fmaPortable}

// Available lists the FMA loops that this CPU can run, the widest first.
func Available() []FMA { return append(vectorKernels(), Portable) }

// Widest returns the FMA loop with the widest vectors that this CPU has.
func Widest() FMA { return Available()[0] }

func fmaPortable(acc []float64, x, y float64, steps int) {
	a, b, c, d, e, f, g, h := acc[0], acc[1], acc[2], acc[3], acc[4], acc[5], acc[6], acc[7]
	for range steps {
		a, b, c, d = math.FMA(x, y, a), math.FMA(x, y, b), math.FMA(x, y, c), math.FMA(x, y, d)
		e, f, g, h = math.FMA(x, y, e), math.FMA(x, y, f), math.FMA(x, y, g), math.FMA(x, y, h)
	}
	copy(acc, []float64{a, b, c, d, e, f, g, h})
}

// Triad sets a[i] = b[i] + s*c[i]. The length of a must be a positive multiple of 8.
type Triad func(a, b, c []float64, s float64)

// PortableTriad is the triad in plain Go.
func PortableTriad(a, b, c []float64, s float64) {
	b, c = b[:len(a)], c[:len(a)]
	for i := range a {
		a[i] = b[i] + s*c[i]
	}
}
