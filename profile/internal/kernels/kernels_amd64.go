package kernels

import "golang.org/x/sys/cpu"

//go:noescape
func fmaAVX512(acc []float64, x, y float64, steps int)

//go:noescape
func fmaAVX2(acc []float64, x, y float64, steps int)

//go:noescape
func triadAVX2(a, b, c []float64, s float64)

func vectorKernels() (kernels []FMA) {
	if cpu.X86.HasAVX512F {
		kernels = append(kernels, FMA{Name: "AVX-512", Lanes: 96, Run: fmaAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = append(kernels, FMA{Name: "AVX2", Lanes: 48, Run: fmaAVX2})
	}
	return kernels
}

// FastestTriad returns the fastest triad that this CPU can run.
func FastestTriad() Triad {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return triadAVX2
	}
	return PortableTriad
}
