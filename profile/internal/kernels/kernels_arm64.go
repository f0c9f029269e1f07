package bench

//go:noescape
func fmaNEON(acc []float64, x, y float64, steps int)

//go:noescape
func triadNEON(a, b, c []float64, s float64)

func vectorKernels() []Kernel { return []Kernel{{Name: "NEON", Lanes: 48, run: fmaNEON}} }

func fastestTriad() triad { return triadNEON }
