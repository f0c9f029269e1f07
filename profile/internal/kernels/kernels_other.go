//go:build !amd64 && !arm64

package kernels

func vectorKernels() []FMA { return nil }

// FastestTriad returns the fastest triad that this CPU can run.
func FastestTriad() Triad { return PortableTriad }
