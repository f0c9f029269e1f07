package kernels

import (
	"slices"
	"testing"
)

// Each lane starts from a different value, which exposes a lane that is skipped, swapped or computed twice.
func TestKernelArithmetic(t *testing.T) {
	for _, kernel := range available() {
		t.Run(kernel.Name, func(t *testing.T) {
			acc := make([]float64, kernel.Lanes+8)
			for i := range acc {
				acc[i] = float64(i)
			}
			kernel.Run(acc[:kernel.Lanes], 1.5, 2, 1000)
			for i, got := range acc {
				want := float64(i)
				if i < kernel.Lanes {
					want += 3000
				}
				if got != want {
					t.Fatalf("value %d is %g, want %g", i, got, want)
				}
			}
		})
	}
}

func TestTriadArithmetic(t *testing.T) {
	for _, run := range []Triad{FastestTriad(), triadPortable} {
		a, want := make([]float64, 32), make([]float64, 32) // the last 8 values must stay zero
		b, c := make([]float64, 24), make([]float64, 24)
		for i := range b {
			b[i], c[i], want[i] = float64(i), float64(100*i), float64(301*i)
		}
		run(a[:24], b, c, 3)
		if !slices.Equal(a, want) {
			t.Errorf("got %v", a)
		}
	}
}
