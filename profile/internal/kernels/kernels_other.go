//go:build !amd64 && !arm64

package bench

func vectorKernels() []Kernel { return nil }

func fastestTriad() triad { return triadPortable }
