package kernels

//go:noescape
func fmaNEON(acc []float64, x, y float64, steps int)

//go:noescape
func triadNEON(a, b, c []float64, s float64)

func vectorKernels() []FMA { return []FMA{{Name: "NEON", Lanes: 48, Run: fmaNEON}} }

// FastestTriad returns the fastest triad that this CPU can run.
func FastestTriad() Triad { return triadNEON }
